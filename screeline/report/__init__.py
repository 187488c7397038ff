"""Stored tables to HTML."""
