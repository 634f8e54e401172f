"""Each default that the command line and the functions share. It imports nothing, for `--help`."""

RECIPE = "auto"
QUANTILE = 0.75
MIN_EXPRESSION = 0.2
LOW_VARIANCE = 0.5
TEST_FRACTION = 0.25
FOLDS = 5
REPS = 100
