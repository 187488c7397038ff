"""The graph that joins each row to its nearest, and what its spectrum shows."""
