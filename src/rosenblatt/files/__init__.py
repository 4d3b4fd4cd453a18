"""Tables in files: reading them, in blocks or whole, and writing rows out."""
