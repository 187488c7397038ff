"""What the clusters mean, in the user's own terms."""
