"""The workflows that `compare` ranks: a gene selection, then an SVM, neighbours or a forest."""
