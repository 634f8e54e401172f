"""What is done to values ahead of a learner: filters, TMM, ranks and filling in."""
