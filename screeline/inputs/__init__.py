"""Files and frames to a typed table with column roles."""
