"""`train`. `training.py` reads like its method; the rest are its steps."""
