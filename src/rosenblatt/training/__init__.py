"""The loops over epochs, in plain Python. They know nothing of labels, files or scikit-learn."""
