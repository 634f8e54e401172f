# Writes glmnet's answers for every family on the cohorts of make.R: Rscript families.R
# Last run with R 4.2.2, glmnet 4.1-6 and survival 3.5-3.
suppressMessages({
  library(glmnet)
  library(survival)
})
set.seed(2)

# Whole times from 0, so that there are many ties, also between events and censorings.
outcomes <- do.call(rbind, lapply(c("weak", "four", "tall"), function(cohort) {
  x <- scale(read.delim(paste0(cohort, ".tsv.gz"))[-(1:3)])
  n <- nrow(x)
  signal <- drop(x[, c(1, 4, 7, 9)] %*% c(0.5, 0.8, -0.8, 0.5))
  stratum <- sample(0:2, n, TRUE)
  death <- rexp(n, exp(signal + stratum / 2) / 20)
  seen <- runif(n, 0, 60)
  data.frame(cohort, value = round(50 + 7 * (signal + rnorm(n)), 1), stratum,
             time = floor(pmin(death, seen)), event = as.integer(death <= seen))
}))
write.table(outcomes, gzfile("outcomes.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)

# Twice the negative log partial likelihood less its least, by the survival package.
cox_deviance <- function(truth, w, risk) {
  fit <- coxph(Surv(time, event) ~ offset(risk) + strata(stratum), truth, w, ties = "breslow",
               robust = FALSE)
  tied <- with(truth, tapply(w * event, paste(time, stratum), sum))
  tied <- tied[tied > 0]
  2 * (-sum(tied * log(tied)) - fit$loglik[1])
}

# With `factors`, the first two columns are free, the third is left out, and the rest differ.
answer <- function(cohort, family, l1_ratio, weighted = FALSE, factors = FALSE, strata = FALSE) {
  message(cohort, ' ', family)
  data <- read.delim(paste0(cohort, ".tsv.gz"))
  truth <- outcomes[outcomes$cohort == cohort, ]
  truth$stratum <- truth$stratum * strata
  x <- as.matrix(data[-(1:3)])
  w <- if (weighted) data$weight else rep(1, nrow(x))
  pf <- if (factors) c(0, 0, Inf, rep_len(c(1, 2, 0.5), ncol(x) - 3)) else rep(1, ncol(x))
  # glmnet refuses a time of 0, and only the order matters.
  y <- switch(family, gaussian = truth$value, cox = Surv(truth$time + 1, truth$event), data$code)
  run <- function(rows = TRUE, ...) {
    own <- if (strata) stratifySurv(y[rows], truth$stratum[rows]) else y[rows]
    suppressWarnings(glmnet(x[rows, ], own, family, w[rows], alpha = l1_ratio,
                            penalty.factor = pf, ...))
  }
  fit <- run(thresh = 1e-10, maxit = 1e7)
  grid <- fit$lambda

  scale <- sqrt(diag(cov.wt(x, w, method = "ML")$cov))
  beta <- do.call(rbind, lapply(c(fit$beta), function(b) as.matrix(b) * scale))
  shares <- ifelse(is.finite(pf), pf, 1)
  ridge <- if (family == "gaussian") 1 / sqrt(cov.wt(cbind(y), w, method = "ML")$cov[1]) else 1
  penalty <- colSums(shares / mean(shares) *
                     (l1_ratio * abs(beta) + (1 - l1_ratio) * ridge * beta^2 / 2))
  if (family == "cox") {
    deviances <- function(fit, rows = TRUE) {
      apply(predict(fit, x[rows, ]), 2, function(risk) cox_deviance(truth[rows, ], w[rows], risk))
    }
    loss <- deviances(fit)
  } else {
    loss <- deviance(fit)
  }
  if (strata) {
    cv <- list(cvm = NA, cvsd = NA) # Each stratified path takes glmnet many seconds.
  } else if (family == "cox" && weighted) {
    # cv.glmnet rescales the weights of each side apart, so these are taken by the definition.
    added <- sapply(1:10, function(fold) {
      own <- run(data$fold != fold, lambda = grid, thresh = 1e-10, maxit = 1e7)
      (deviances(own) - deviances(own, data$fold != fold))[seq_along(grid)]
    })
    cv <- list(cvm = rowSums(added) / sum(w * truth$event), cvsd = NA)
  } else {
    cv <- suppressWarnings(cv.glmnet(x, y, w, foldid = data$fold, family = family, lambda = grid,
                                     alpha = l1_ratio, penalty.factor = pf, thresh = 1e-10,
                                     maxit = 1e7))
  }
  data.frame(cohort, family, l1_ratio, weighted, factors, strata, lambda = signif(grid, 8),
             objective = signif(loss / (2 * sum(w)) + grid * penalty, 8),
             cv_mean = signif(cv$cvm[seq_along(grid)], 6),
             cv_se = signif(cv$cvsd[seq_along(grid)], 6), row.names = NULL)
}

answers <- rbind(
  answer("weak", "binomial", 1, factors = TRUE),
  answer("four", "multinomial", 0.5, weighted = TRUE, factors = TRUE),
  answer("weak", "gaussian", 1), answer("tall", "gaussian", 1),
  answer("four", "gaussian", 0.3, weighted = TRUE, factors = TRUE),
  answer("weak", "cox", 1), answer("tall", "cox", 1), answer("four", "cox", 0.5, factors = TRUE),
  answer("weak", "cox", 0.2, weighted = TRUE, factors = TRUE),
  answer("tall", "cox", 1, weighted = TRUE, strata = TRUE)
)
write.table(answers, gzfile("families.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
