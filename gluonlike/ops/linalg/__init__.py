"""Linear algebra. A matrix is the last two axes of an array, and the axes before them are a batch."""
