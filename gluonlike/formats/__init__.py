"""Readers and writers of MXNet's files."""
