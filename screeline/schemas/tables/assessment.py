"""Tables that say how good each clustering is, and what its clusters mean."""
