"""Matrices written in other tools' formats. Each module has `write(source, path, name)`."""
