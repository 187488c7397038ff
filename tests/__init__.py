"""A regular package, or the `tests` that one of the peers installs would hide it."""
