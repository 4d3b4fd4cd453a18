"""Records: models as plain values, and the checks on those that come from outside."""
