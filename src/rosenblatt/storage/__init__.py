"""Files that hold records: models and checkpoints."""
