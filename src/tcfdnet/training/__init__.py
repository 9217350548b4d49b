"""Training: the loop, its objective, and its checkpoints."""
