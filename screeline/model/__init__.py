"""What a run has learned, and how it meets rows. Each part has one fit, one way to meet rows, and its tables."""
