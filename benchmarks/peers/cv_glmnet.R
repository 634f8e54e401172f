# Rscript cv_glmnet.R FEATURES SAMPLES ALPHA CORES
# FEATURES holds float32 values, sample by sample; SAMPLES holds each one's class and fold, from 0.
# Prints the seconds that the fit alone took, and the positions of lambda.min and lambda.1se from 0.
suppressMessages({
  library(glmnet)
  library(doParallel)
})
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.table(arguments[2], col.names = c("class", "fold"))
values <- readBin(arguments[1], "double", n = file.size(arguments[1]) / 4, size = 4)
features <- matrix(values, nrow = nrow(samples), byrow = TRUE)
rm(values)
registerDoParallel(cores = as.integer(arguments[4]))

family <- if (max(samples$class) == 1) "binomial" else "multinomial"
timing <- system.time(
  fit <- cv.glmnet(features, samples$class, family = family, alpha = as.numeric(arguments[3]),
                   foldid = samples$fold + 1, parallel = TRUE)
)
cat("result", timing[["elapsed"]], fit$index - 1, "\n")
