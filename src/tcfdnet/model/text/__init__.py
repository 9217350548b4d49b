"""The Gait Modality Text Dictionary (Sec. 3.3): the shipped entries, and the means to build others."""

from tcfdnet.model.text.dictionary import VIEWS, Dictionary, Entry, load_dictionary

__all__ = ["VIEWS", "Dictionary", "Entry", "load_dictionary"]
