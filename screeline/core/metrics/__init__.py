"""Distances between rows, and measures of clusterings."""
