"""Parquet run folders and DuckDB."""
