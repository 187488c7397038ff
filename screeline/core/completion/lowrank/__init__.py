"""The published low-rank methods: hard, soft and regularized."""
