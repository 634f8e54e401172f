# Writes glmnet's ridge fits on the cohorts of make.R and families.R: Rscript ridge.R
# Last run with R 4.2.2, glmnet 4.1-6 and survival 3.5-3.
suppressMessages({
  library(glmnet)
  library(survival)
})
outcomes <- read.delim("outcomes.tsv.gz")

# glmnet does not converge with strata, so the survival package fits its objective instead.
stratified <- function(lambda, x, w, truth) {
  z <- scale(x, scale = sqrt(diag(cov.wt(x, w, method = "ML")$cov)))
  free <- z[, 1:2]
  genes <- z[, -(1:2)]
  theta <- lambda * sum(w) * ncol(z) / ncol(genes)
  fit <- coxph(Surv(time, event) ~ free + ridge(genes, theta = theta, scale = FALSE) +
                 strata(stratum), truth, w, ties = "breslow", robust = FALSE)
  z[1:10, ] %*% coef(fit)
}

# The first ten samples' scores. If `adjusted`, the samples are weighted, the first two columns are
# not penalised, and survival has strata.
answer <- function(cohort, family, adjusted) {
  data <- read.delim(paste0(cohort, ".tsv.gz"))
  truth <- outcomes[outcomes$cohort == cohort, ]
  x <- as.matrix(data[-(1:3)])
  w <- if (adjusted) data$weight else rep(1, nrow(x))
  y <- switch(family, gaussian = truth$value, cox = Surv(truth$time + 1, truth$event), data$code)
  grid <- c(100, 10, 1, 0.1)
  scores <- if (family == "cox" && adjusted) {
    sapply(grid, stratified, x, w, truth)
  } else {
    predict(glmnet(x, y, family, w, alpha = 0, lambda = grid, thresh = 1e-14, maxit = 1e7,
                   penalty.factor = as.numeric(!adjusted | seq_len(ncol(x)) > 2)), x[1:10, ])
  }
  scores <- array(scores, c(10, length(scores) / 10 / length(grid), length(grid)))
  do.call(rbind, lapply(seq_along(grid), function(step) {
    data.frame(cohort, family, adjusted, lambda = grid[step],
               t(signif(matrix(scores[, , step], 10), 7)))
  }))
}

answers <- do.call(rbind, lapply(c(FALSE, TRUE), function(adjusted) rbind(
  answer("weak", "binomial", adjusted), answer("four", "multinomial", adjusted),
  answer("weak", "gaussian", adjusted), answer("tall", "gaussian", adjusted),
  answer("weak", "cox", adjusted), answer("tall", "cox", adjusted)
)))
write.table(answers, gzfile("ridge.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
