# R's answers on three bootstrap draws of the B-cell ALL samples. Run in this folder.
# Each line of all_learners.tsv is a draw, a name and the values; the versions are on the first.
suppressMessages({library(ALL); library(genefilter); library(e1071); library(class)
  library(randomForest); library(Hmisc)})
data(ALL)
wanted <- grepl("^B", ALL$BT) & ALL$mol.biol %in% c("ALL1/AF4", "BCR/ABL", "E2A/PBX1", "NEG")
x <- t(exprs(ALL)[, wanted])
y <- factor(ALL$mol.biol[wanted])
SEEDS <- 1:20

sink("all_learners.tsv")
packages <- c("base", "genefilter", "e1071", "class", "randomForest", "Hmisc")
cat("#", paste(packages, sapply(packages, packageDescription, fields = "Version")), "\n")
for (draw in 1:3) {
  put <- function(name, values) cat(draw, name, paste0(paste(values, collapse = " "), "\n"), sep = "\t")
  set.seed(draw)
  rows <- sort(sample.int(nrow(x), replace = TRUE))
  truth <- droplevels(y[rows])
  p <- rowFtests(t(x[rows, ]), truth)$p.value
  genes <- order(p)[1:300]
  put("rows", rows - 1)
  put("genes", genes - 1)
  put("p", signif(p[genes[1:30]], 8))
  put("clusters", cutree(varclus(x[rows, genes])$hclust, 30) - 1)
  code <- function(calls) match(as.character(calls), levels(y)) - 1

  for (width in c(30, 300)) {
    drawn <- x[rows, genes[1:width]]
    left <- x[-rows, genes[1:width]]
    for (cost in c(1, 100)) for (gamma in c(0.01, 0.001, 0.0001))
      put(paste("svm", width, cost, gamma), code(predict(svm(drawn, truth, cost = cost, gamma = gamma), left)))
    for (scaling in c("unscaled", "standardised", "robust")) for (k in c(3, 5, 7)) {
      centre <- apply(drawn, 2, if (scaling == "robust") median else mean)
      spread <- apply(drawn, 2, switch(scaling, unscaled = function(v) 1, standardised = sd, robust = IQR))
      calls <- knn(scale(drawn, centre, spread), scale(left, centre, spread), truth, k, prob = TRUE)
      put(paste("knn", width, k, scaling), code(calls))
      put(paste("share", width, k, scaling), round(attr(calls, "prob"), 3))
    }
  }

  drawn <- x[rows, genes[1:30]]
  left <- x[-rows, genes[1:30]]
  for (mtry in c(5, 15)) {
    forests <- lapply(SEEDS, function(seed) randomForest(drawn, truth, mtry = mtry))
    put(paste("accuracy", mtry), round(sapply(forests, function(f) mean(code(predict(f, left)) == code(y[-rows]))), 4))
    put(paste("leaves", mtry), sapply(forests, function(f) mean(treesize(f))))
    shares <- sapply(forests, function(f) predict(f, left, type = "prob")[, "NEG"])
    put(paste("neg_share", mtry), round(rowMeans(shares), 4))
  }
  scores <- sapply(SEEDS, function(seed)
    importance(randomForest(x[rows, genes[1:100]], truth, importance = TRUE), type = 1))
  put("importance", round(rowMeans(scores), 3))
  put("importance_sd", round(apply(scores, 1, sd), 3))
}
sink()
