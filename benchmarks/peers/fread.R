# Read a matrix into memory with data.table, on all cores: Rscript fread.R MATRIX
suppressPackageStartupMessages(library(data.table))
setDTthreads(0)
table <- fread(commandArgs(TRUE)[1], showProgress = FALSE)
cat(dim(table), "\n")
