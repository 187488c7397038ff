"""The error grid: method × rank × missing fraction."""
