"""Steps and a learner, under a name."""
