"""Samewise tells whether a copy of a dataset is complete and faithful."""
