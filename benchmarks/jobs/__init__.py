"""Each module has `run(bench)`, which yields the rows of its part of the table."""
