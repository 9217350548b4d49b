"""Enrolment, search and the care of what is stored."""

from tcfdnet.gallery.audit import Event
from tcfdnet.gallery.enrolment import Enrolment
from tcfdnet.gallery.gallery import Candidate, Gallery, Identification
from tcfdnet.gallery.misfits import Misfit
from tcfdnet.gallery.people import Person, StoredWalk
from tcfdnet.gallery.records import Records
from tcfdnet.gallery.refusals import NeedsConfirming, Stale
from tcfdnet.gallery.sensors import Sensor
from tcfdnet.gallery.template import Template, templates
from tcfdnet.gallery.verification import Verification, verify

__all__ = [
    "Candidate",
    "Enrolment",
    "Event",
    "Gallery",
    "Identification",
    "Misfit",
    "NeedsConfirming",
    "Person",
    "Records",
    "Sensor",
    "Stale",
    "StoredWalk",
    "Template",
    "Verification",
    "templates",
    "verify",
]
