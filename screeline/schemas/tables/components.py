"""Tables of the principal components."""
