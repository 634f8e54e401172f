"""The public functions, and the results that save and display themselves."""
