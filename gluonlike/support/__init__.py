"""Helpers that know nothing of arrays: files, imports, locks, caches and messages."""
