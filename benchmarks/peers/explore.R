# What `bigexpr explore --label` computes, without its page and figures, as fast as R goes.
# Usage: Rscript explore.R MATRIX SHEET LABEL. A matrix with zeros is taken as log2(count + 1).
suppressPackageStartupMessages({
  library(data.table)
  library(matrixStats)
})
given <- commandArgs(trailingOnly = TRUE)
setDTthreads(2)
logged <- as.matrix(fread(given[1], showProgress = FALSE), rownames = 1)
labels <- factor(fread(given[2], colClasses = "character")[colnames(logged), on = "sample"][[given[3]]])

describe <- function(values) {
  ordered <- sort(values, method = "radix")
  half <- ceiling(length(ordered) / 2)
  start <- which.min(diff(ordered, lag = half - 1))
  c(ordered[ceiling(length(ordered) * 1:3 / 4)], mean(ordered), mean(ordered[start + 1:half - 1]))
}
print(describe(logged))
print(sapply(levels(labels), function(class) describe(logged[, labels == class])))

quartiles <- rowQuantiles(logged, probs = 1:3 / 4)
if (min(logged) == 0) {
  reads <- 2^logged[quartiles[, 3] >= 0.2, ] - 1
  features <- log2(edgeR::cpm(reads, lib.size = edgeR::calcNormFactors(reads) * colSums(reads)) + 1)
} else {
  spreads <- quartiles[, 3] - quartiles[, 1]
  features <- logged[spreads > median(spreads), ]
}

products <- crossprod((features - rowMeans(features)) / rowSds(features))
components <- eigen(products, symmetric = TRUE)
scores <- components$vectors[, 1:50] %*% diag(sqrt(components$values[1:50]))
set.seed(1)
map <- Rtsne::Rtsne(scores, pca = FALSE, max_iter = 500, check_duplicates = FALSE, num_threads = 2)

sizes <- c(table(labels))
between <- colSums(sweep(rowsum(t(features), labels) / sizes, 2, rowMeans(features))^2 * sizes)
within <- rowVars(features) * (ncol(features) - 1) - between
freedom <- c(length(sizes) - 1, ncol(features) - length(sizes))
p <- pf(between / within * freedom[2] / freedom[1], freedom[1], freedom[2], lower.tail = FALSE)
drawn <- head(sample.int(ncol(features)), 1000)
passed <- t(features[head(order(p), min(sum(p < 0.01), 2000)), drawn])
forest <- randomForest::randomForest(passed, labels[drawn], importance = TRUE)
clusters <- cutree(hclust(as.dist(1 - cor(passed, method = "spearman")^2)), 30)
cat(nrow(features), "genes kept,", ncol(passed), "ranked\n")
