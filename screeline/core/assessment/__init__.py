"""Which components and clusters are real, and how far each can be trusted."""
