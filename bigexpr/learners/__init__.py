"""From features and an outcome to a predictor."""
