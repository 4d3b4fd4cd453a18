"""All that Numba compiles. It checks no bounds, and knows nothing of labels or scikit-learn."""
