"""Principal components: how they are found, how many are real, and how sure each is."""
