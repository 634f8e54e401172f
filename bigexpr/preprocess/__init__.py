"""Steps over chunks: units, gene filters, TMM, summaries and PCA."""
