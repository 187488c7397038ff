"""How good each clustering is, and which to recommend."""
