# Makes this folder's files, with R 4.2 and Bioconductor 3.16: Rscript make.R
suppressMessages({library(edgeR); library(DESeq2); library(Biobase); library(Matrix)})
genes <- sprintf("ENSG%011d", 1:12)
counts <- matrix(as.integer((1:48)^2 %% 97), 12, dimnames = list(genes, c("a", "b", "c", "Zoë")))
samples <- data.frame(dx = factor(c("tumour", "normal", NA, "normal")), age = c(61L, NA, 40L, 7L),
                      treated = c(TRUE, FALSE, NA, TRUE), row.names = colnames(counts))
about <- data.frame(symbol = paste0("ZNF", 1:12), row.names = genes)

saveRDS(counts, "matrix.rds")
saveRDS(t(counts) + 0, "samples_as_rows.rds", compress = "xz", version = 2)
saveRDS(Matrix(counts, sparse = TRUE), "sparse.rds", compress = "bzip2")
saveRDS(data.frame(gene = genes, about, counts, row.names = NULL), "frame.rds", compress = FALSE)
saveRDS(DGEList(counts, samples = samples, genes = about), "dgelist.rds")
saveRDS(list(abundance = counts / 2, counts = counts, countsFromAbundance = "no"), "tximport.rds")
assays <- list(tpm = counts / 2, counts = counts)
saveRDS(SummarizedExperiment(assays, colData = samples, rowData = about), "experiment.rds")
ranges <- GRanges("1", IRanges(setNames(1:12 * 100, genes), width = 50, names = genes), symbol = about$symbol)
ranged <- SummarizedExperiment(list(counts = counts), colData = samples, rowRanges = ranges)
saveRDS(estimateSizeFactors(DESeqDataSet(ranged, ~1)), "deseq.rds")
# As recount2 has it: before Bioconductor 3.10, the assays were a reference class.
old <- ranged
old@assays <- SummarizedExperiment:::.ShallowSimpleListAssays0$new(data = SimpleList(counts = counts))
saveRDS(old, "old_experiment.rds", compress = "xz")
saveRDS(list(counts = counts, samples = samples[4:1, ], genes = about), "list.rds")
set <- ExpressionSet(counts + 0, AnnotatedDataFrame(samples), AnnotatedDataFrame(about))
saveRDS(list(GSE1_series_matrix.txt.gz = set), "geoquery.rds")

half <- counts / 2
twice <- function(x) 2 * x
save(counts, half, samples, twice, file = "workspace.RData")
save(set, samples, file = "set.rda")
saveRDS(unname(counts), "nameless.rds")
saveRDS(lm(dist ~ speed, cars[1:4, ]), "model.rds")
saveRDS(counts, "text.rds", ascii = TRUE)
saveRDS(1:2e9, "range.rds")
