# cv.glmnet on samples that it never saw: each study in turn, or five folds of a single one.
#   Rscript left_out.R OUTCOME ALPHA FOLDER...
# OUTCOME is "label", "survival" or a column. Several studies are put on ranks, and one on logs.
suppressMessages({library(data.table); library(glmnet); library(survival)})
given <- commandArgs(TRUE)
outcome <- given[1]
wanted <- if (outcome == "survival") c("time", "event") else outcome

studies <- lapply(given[-(1:2)], function(folder) {
  values <- as.matrix(fread(cmd = paste("gzip -dc", shQuote(file.path(folder, "matrix.tsv.gz"))),
                            header = TRUE, colClasses = list(character = 1)), rownames = 1)
  sheet <- fread(file.path(folder, "samples.tsv"), na.strings = "", data.table = FALSE)[wanted]
  usable <- complete.cases(sheet) & (outcome != "survival" | sheet[[1]] > 0)
  list(values = values[rowSums(is.na(values)) == 0, usable], sheet = sheet[usable, , drop = FALSE])
})
shared <- Reduce(intersect, lapply(studies, function(study) rownames(study$values)))
values <- do.call(cbind, lapply(studies, function(study) study$values[shared, ]))
sheet <- do.call(rbind, lapply(studies, function(study) study$sheet))

set.seed(1)
if (length(studies) > 1) {
  x <- matrixStats::colRanks(values, ties.method = "average")
  part <- rep(seq_along(studies), sapply(studies, function(study) nrow(study$sheet)))
} else {
  if (max(values) > 1000) {
    counts <- edgeR::DGEList(values[matrixStats::rowQuantiles(values, probs = 0.75) > 0, ])
    values <- log2(edgeR::cpm(edgeR::calcNormFactors(counts)) + 1)
  }
  x <- t(values)
  part <- sample(rep_len(1:5, nrow(x)))
}
family <- switch(outcome, label = "binomial", survival = "cox", "gaussian")
y <- switch(family, binomial = factor(sheet[[1]]), cox = Surv(sheet$time, sheet$event), sheet[[1]])

figures <- sapply(unique(part), function(left_out) {
  tested <- part == left_out
  fit <- cv.glmnet(x[!tested, ], y[!tested], family = family, alpha = as.numeric(given[2]), nfolds = 5)
  score <- predict(fit, x[tested, ], s = "lambda.min")[, 1]
  switch(family,
         binomial = concordance(as.integer(y[tested]) ~ score)$concordance,
         cox = concordance(y[tested] ~ score, reverse = TRUE)$concordance,
         gaussian = if (sd(score) > 0) cor(y[tested], score) else 0)
})
cat("figure", mean(figures), "\n")
