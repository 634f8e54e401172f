"""Statistics that know nothing of recipes: moments, folds, summaries, PCA and t-SNE."""
