"""The spec and every table, each declared once."""
