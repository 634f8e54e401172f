"""Labels, donors, splits, resampling, metrics and significance tests."""
