"""The steps as scikit-learn estimators. Only this package imports scikit-learn at the top."""
