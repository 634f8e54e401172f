"""`compare` and `rank`. `comparing.py` reads like its method; the rest are its steps."""
