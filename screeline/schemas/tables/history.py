"""Tables that compare a run with the one before it."""
