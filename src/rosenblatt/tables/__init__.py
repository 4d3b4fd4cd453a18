"""Raw tables: what each column holds, its encoding, and the estimators that train on it."""
