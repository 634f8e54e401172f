# Write a matrix with data.table::fwrite on two cores, and print the seconds of the writing alone.
# usage: export.R TABLE FILE   (TABLE is a .rds, or a .tsv that is then saved as FILE, a .rds)
suppressMessages(library(data.table))
arguments <- commandArgs(trailingOnly = TRUE)
setDTthreads(2)
if (endsWith(arguments[2], ".rds")) {
  saveRDS(fread(arguments[1]), arguments[2], compress = FALSE)
} else {
  table <- readRDS(arguments[1])
  cat(system.time(fwrite(table, arguments[2], sep = "\t", showProgress = FALSE))[["elapsed"]])
}
