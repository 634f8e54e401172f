# From a log2(count + 1) TSV to TMM factors and on to a cross-validated lasso, as fast as R goes.
# Usage: Rscript lasso_pipeline.R MATRIX [SHEET]. Without a sheet it stops after TMM.
suppressPackageStartupMessages(for (name in c("data.table", "edgeR", "matrixStats")) {
  library(name, character.only = TRUE)
})
paths <- commandArgs(trailingOnly = TRUE)
setDTthreads(2)
logged <- as.matrix(fread(paths[1], showProgress = FALSE), rownames = 1)

started <- Sys.time()
reads <- 2^logged[rowQuantiles(logged, probs = 0.75) >= 0.2, ] - 1
rm(logged)
scaling <- calcNormFactors(reads)
cat("normalize", as.numeric(Sys.time() - started, units = "secs"), "\n")

if (length(paths) > 1) {
  doParallel::registerDoParallel(2)
  labels <- fread(paths[2])[colnames(reads), label, on = "sample"]
  features <- t(cpm(reads, lib.size = scaling * colSums(reads), log = TRUE))
  rm(reads)
  set.seed(1)
  tested <- sample.int(nrow(features), round(nrow(features) / 4))
  lasso <- glmnet::cv.glmnet(
    features[-tested, ], labels[-tested], family = "binomial", parallel = TRUE
  )
  cat("accuracy", mean(predict(lasso, features[tested, ], type = "class") == labels[tested]), "\n")
}
