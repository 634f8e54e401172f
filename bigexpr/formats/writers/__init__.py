"""Matrices written in other tools' formats."""
