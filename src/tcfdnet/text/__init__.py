"""The Gait Modality Text Dictionary (Sec. 3.3): the shipped entries, and the means to build others."""

from tcfdnet.text.dictionary import VIEWS, Caption, Dictionary, load_dictionary

__all__ = ["VIEWS", "Caption", "Dictionary", "load_dictionary"]
