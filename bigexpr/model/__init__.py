"""A trained model: what it freezes, how it calls samples, and its file."""
