"""Recipes tried on splits, and whether their scores differ."""
