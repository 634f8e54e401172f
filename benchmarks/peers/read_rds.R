# Reads an .rds, or with a table before it, makes one: Rscript read_rds.R [TABLE] FILE
files <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(SummarizedExperiment))
if (length(files) == 2) {
  counts <- as.matrix(data.table::fread(files[1]), rownames = 1)
  saveRDS(SummarizedExperiment(list(counts = counts)), files[2])
} else {
  invisible(assay(readRDS(files[1])))
}
