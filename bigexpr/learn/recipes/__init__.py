"""Recipes: from normalised features and labels to a linear classifier."""
