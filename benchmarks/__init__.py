"""Measurements against the two papers and against rival libraries."""
