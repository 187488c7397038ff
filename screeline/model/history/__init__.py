"""One run against an earlier one: which rows and clusters are the same, and what has changed."""
