"""What each column is: its type, its gaps and its role."""
