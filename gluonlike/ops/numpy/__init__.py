"""What NumPy mode needs beyond the other families: results without axes, booleans, and contractions."""
