"""The blend of models that fills gaps by default, and states its error."""
