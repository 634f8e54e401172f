# Writes the simulated cohorts in this folder and glmnet's answers for them: Rscript make.R
# Last run with R 4.2.2 and glmnet 4.1-6.
suppressMessages(library(glmnet))
set.seed(1)

save_table <- function(table, name) {
  file <- gzfile(paste0(name, ".tsv.gz"), "w")
  write.table(table, file, sep = "\t", quote = FALSE, row.names = FALSE)
  close(file)
}

# Genes share three latent factors, and the first ten differ between classes.
simulate <- function(name, n, p, classes, effect) {
  code <- sample(rep_len(seq_len(classes), n))
  x <- matrix(rnorm(n * p), n) + matrix(rnorm(n * 3), n) %*% matrix(rnorm(3 * p, sd = 0.6), 3)
  x[, 1:10] <- x[, 1:10] + matrix(rnorm(classes * 10, sd = effect), classes)[code, ]
  x <- round(t(t(x) * runif(p, 0.5, 2) + runif(p, 2, 9)), 1)
  fold <- integer(n)
  fold[order(code)] <- rep_len(1:10, n)
  cohort <- data.frame(code = code - 1, fold = fold, weight = sample(1:4, n, TRUE), x)
  save_table(cohort, name)
  cohort
}

cohorts <- list(
  weak = simulate("weak", 73, 200, 2, 0.6),
  separable = simulate("separable", 50, 120, 2, 3),
  four = simulate("four", 84, 150, 4, 1),
  tall = simulate("tall", 150, 12, 2, 0.5),
  tall_three = simulate("tall_three", 150, 12, 3, 0.5),
  tall_separable = simulate("tall_separable", 80, 12, 2, 4),
  few = simulate("few", 24, 60, 2, 1.5)
)

answer <- function(cohort, l1_ratio, weighted = FALSE) {
  data <- cohorts[[cohort]]
  x <- as.matrix(data[-(1:3)])
  w <- if (weighted) data$weight else rep(1, nrow(x))
  family <- if (max(data$code) == 1) "binomial" else "multinomial"
  run <- function(...) {
    suppressWarnings(cv.glmnet(x, data$code, weights = w, foldid = data$fold, family = family,
                               alpha = l1_ratio, ...))
  }
  usual <- run()
  # By default each fold has its own grid and is interpolated; `exact` solves on the common one.
  grid <- run(thresh = 1e-13, maxit = 1e7)$lambda
  exact <- run(lambda = grid, thresh = 1e-13, maxit = 1e7)

  fit <- usual$glmnet.fit
  scale <- sqrt(diag(cov.wt(x, w, method = "ML")$cov))
  beta <- do.call(rbind, lapply(c(fit$beta), function(b) as.matrix(b) * scale))
  penalty <- colSums(l1_ratio * abs(beta) + (1 - l1_ratio) * beta^2 / 2)
  objective <- deviance(fit) / (2 * sum(w)) + fit$lambda * penalty
  data.frame(cohort, l1_ratio, weighted,
             lambda = signif(grid, 8), objective = signif(objective[seq_along(grid)], 8),
             index_min = usual$index[1] - 1, index_1se = usual$index[2] - 1,
             cv_mean = signif(exact$cvm, 6), cv_se = signif(exact$cvsd, 6), row.names = NULL)
}

save_table(rbind(
  answer("weak", 1), answer("weak", 0.5), answer("weak", 0.1),
  answer("weak", 1, weighted = TRUE),
  answer("separable", 1), answer("few", 1),
  answer("four", 1), answer("four", 0.1), answer("four", 0.5, weighted = TRUE),
  answer("tall", 1), answer("tall_three", 1), answer("tall_separable", 1)
), "answers")
