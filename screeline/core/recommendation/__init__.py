"""Which clusters are real, and which clustering to use."""
