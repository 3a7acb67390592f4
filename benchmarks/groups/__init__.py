"""A module for each table of the report. Each has a function `run` that measures and prints it."""
