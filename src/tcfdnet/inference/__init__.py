"""Embedding walks with a trained model."""

from tcfdnet.inference.recognizer import Recognizer, load

__all__ = ["Recognizer", "load"]
