"""Bundled and simulated data."""
