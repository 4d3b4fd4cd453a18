"""The scikit-learn estimators: settings, input checks, labels and fitted attributes."""
