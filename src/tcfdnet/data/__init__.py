"""Datasets: released layouts, the packed store, sampling and augmentation."""
