"""Times each job beside its peer, on generated data. Run `python -m benchmarks --help`."""
