# Workflows of `bigexpr compare` on the B-cell ALL samples, with genefilter, randomForest, Hmisc,
# e1071 and class. As under a resampling package, each workflow is a function that runs on its own.
# Rscript compare.R LOW_VARIANCE REPS CORES WORKFLOW...
suppressMessages(for (name in c("ALL", "genefilter", "randomForest", "Hmisc", "e1071", "class"))
  library(name, character.only = TRUE))
arguments <- commandArgs(trailingOnly = TRUE)
low_variance <- as.numeric(arguments[1])
reps <- as.integer(arguments[2])
cores <- as.integer(arguments[3])
workflows <- arguments[-(1:3)]

data(ALL)
wanted <- grepl("^B", ALL$BT) & ALL$mol.biol %in% c("ALL1/AF4", "BCR/ABL", "E2A/PBX1", "NEG")
labels <- as.character(ALL$mol.biol[wanted])
probes <- exprs(ALL)[!grepl("^AFFX", featureNames(ALL)), wanted]
spread <- rowQ(probes, ceiling(0.75 * ncol(probes))) - rowQ(probes, floor(0.25 * ncol(probes)))
probes <- probes[spread > quantile(spread, low_variance), ]

# "svm-cost1-gamma0.01" and the like, fitted to `drawn` and applied to `left`.
call_samples <- function(learner, drawn, truth, left) {
  words <- strsplit(learner, "-")[[1]]
  number <- function(at) as.numeric(sub("^[a-z]+", "", words[at]))
  if (words[3] == "standardised") {
    centre <- colMeans(drawn)
    deviation <- apply(drawn, 2, sd)
    drawn <- scale(drawn, centre, deviation)
    left <- scale(left, centre, deviation)
  }
  if (words[1] == "knn") return(as.character(knn(drawn, left, truth, k = number(2))))
  model <- if (words[1] == "svm") svm(drawn, truth, cost = number(2), gamma = number(3))
           else randomForest(drawn, truth, ntree = number(2), mtry = number(3))
  as.character(predict(model, left))
}

gene_sets <- function(steps, drawn, truth) {
  if ("forest30" %in% steps) {
    falls <- importance(randomForest(drawn, truth, importance = TRUE))[, "MeanDecreaseAccuracy"]
    return(list(head(order(falls, decreasing = TRUE), 30)))
  }
  if (!"clusters30" %in% steps) return(list(seq_len(ncol(drawn))))
  cluster <- cutree(varclus(drawn)$hclust, k = 30)
  lapply(1:50, function(member) {
    shuffled <- sample(ncol(drawn))
    shuffled[!duplicated(cluster[shuffled])]
  })
}

accuracy <- function(workflow, rows) {
  steps <- strsplit(workflow, "+", fixed = TRUE)[[1]]
  truth <- factor(labels[rows])
  passed <- t(probes[which(rowFtests(probes[, rows], truth)$p.value < 0.01), ])
  drawn <- passed[rows, ]
  left <- passed[-rows, ]
  ballots <- sapply(gene_sets(steps, drawn, truth), function(genes)
    call_samples(tail(steps, 1), drawn[, genes], truth, left[, genes]))
  votes <- sapply(levels(truth), function(class) rowSums(ballots == class))
  mean(levels(truth)[max.col(votes, "first")] == labels[-rows])
}

started <- Sys.time()
scores <- parallel::mclapply(seq_len(reps), mc.cores = cores, function(rep) {
  set.seed(rep)
  rows <- sample.int(length(labels), replace = TRUE)
  vapply(workflows, accuracy, numeric(1), rows = rows)
})
print(sort(Reduce(`+`, scores) / reps, decreasing = TRUE))
cat("seconds", as.numeric(Sys.time() - started, units = "secs"), "\n")
