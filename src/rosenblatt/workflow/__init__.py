"""What the commands do, for Python too: from a table to a scored model, and back to answers."""
