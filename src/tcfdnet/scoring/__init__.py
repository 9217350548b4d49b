"""Distances between embeddings, and the scores and decisions made from them."""
