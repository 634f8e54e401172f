# Rscript cv_glmnet.R FAMILY FEATURES SAMPLES ALPHA CORES
# FEATURES holds float32 values, sample by sample. SAMPLES holds each one's fold, from 0, and then
# its class, its value, or its time and event.
# Prints the seconds that the fit alone took, and the positions of lambda.min and lambda.1se from 0.
suppressMessages({
  library(glmnet)
  library(doParallel)
})
arguments <- commandArgs(trailingOnly = TRUE)
family <- arguments[1]
samples <- read.table(arguments[3])
values <- readBin(arguments[2], "double", n = file.size(arguments[2]) / 4, size = 4)
features <- matrix(values, nrow = nrow(samples), byrow = TRUE)
rm(values)
registerDoParallel(cores = as.integer(arguments[5]))

y <- if (family == "cox") survival::Surv(samples[[2]], samples[[3]]) else samples[[2]]
timing <- system.time(
  fit <- cv.glmnet(features, y, family = family, alpha = as.numeric(arguments[4]),
                   foldid = samples[[1]] + 1, parallel = TRUE)
)
cat("result", timing[["elapsed"]], fit$index - 1, "\n")
