# Writes the counts and edgeR's answers that tests/preprocess/test_normalization.py reads.
# Run in this folder: Rscript make.R. Made with R 4.2.2 and edgeR 3.40.2.
library(edgeR)
set.seed(1)
simulate <- function(genes, samples, depth, fractional = FALSE) {
  level <- 2^rnorm(genes, depth, 3)
  mean <- outer(level, 2^rnorm(samples, 0, 0.6))
  mean[1:20, 1:4] <- mean[1:20, 1:4] * 30
  counts <- matrix(rnbinom(length(mean), mu = mean, size = 5), genes)
  if (fractional) counts <- round(counts * runif(length(counts), 0.9, 1), 2)
  dimnames(counts) <- list(paste0("g", 1:genes), paste0("s", 1:samples))
  counts
}
cases <- list(
  deep = simulate(600, 12, 5), fractional = simulate(600, 12, 5, TRUE),
  shallow = simulate(600, 12, -1), sparse = simulate(600, 12, -6)
)
for (name in names(cases)) {
  counts <- cases[[name]]
  # The sparse case skips the filter, so that most upper quartiles are zero.
  if (name == "sparse") counts[cbind(1:600, rep(1:12, 50))] <- 1
  kept <- apply(log2(counts + 1), 1, quantile, 0.75) >= ifelse(name == "sparse", 0, 0.2)
  factors <- calcNormFactors(counts[kept, ], method = "TMM")
  write.csv(counts, gzfile(paste0(name, "-counts.csv.gz")))
  write.csv(data.frame(factor = factors, n_kept = sum(kept)), paste0(name, "-factors.csv"))
}
