"""All that is compiled. It checks no bounds, and knows nothing of labels or scikit-learn."""
