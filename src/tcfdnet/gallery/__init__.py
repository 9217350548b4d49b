"""Enrolment, search and the care of what is stored."""

from tcfdnet.gallery.gallery import Candidate, Gallery, Identification
from tcfdnet.gallery.records import Event, Person, Records
from tcfdnet.gallery.template import Template, templates
from tcfdnet.gallery.verification import Verification, verify

__all__ = [
    "Candidate",
    "Event",
    "Gallery",
    "Identification",
    "Person",
    "Records",
    "Template",
    "Verification",
    "templates",
    "verify",
]
