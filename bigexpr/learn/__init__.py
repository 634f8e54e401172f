"""Estimators, gene selectors, recipes and the model file."""
