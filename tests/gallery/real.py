"""The shipped model and simulated walkers, made once for all the tests that need the real thing."""

import sqlite3
from contextlib import closing
from functools import cache

import tcfdnet
from tcfdnet import Gallery, Modality
from tcfdnet.gallery import templates
from tcfdnet.workflows import sample

NAMES = ["Ada", "Ben", "Émile", "Иван", "José", "Zoë", "Fay", "Gus"]

model = cache(tcfdnet.load)
_pairs = cache(sample.gallery_walks)


def walk(person, take=0, sensor=Modality.LIDAR):
    return _pairs(person)[take][sensor]


@cache
def template(person, take=0, sensor=Modality.LIDAR):
    return templates(model(), [walk(person, take, sensor)])[0]


def gallery_at(path):
    """Walkers 0 to 7 under `NAMES`, each by two LiDAR walks: walker n has the walks 2n + 1 and 2n + 2."""
    gallery = Gallery(path, model())
    gallery.enroll_templates((name, template(person, take)) for person, name in enumerate(NAMES) for take in (0, 1))
    return gallery


def age(gallery, days, where="1"):
    """Date some walks back."""
    with closing(sqlite3.connect(gallery.path)) as db, db:
        db.execute(f"UPDATE walks SET enrolled_at = enrolled_at - ? WHERE {where}", [days * 86_400])


def names(gallery, containing=""):
    return [person.name for person in gallery.people(containing)]


def holds(gallery, name):
    """Whether the file has the name's bytes. In the log, a time's last bytes and "enroll" can spell one by chance."""
    return name.encode() in gallery.path.read_bytes().replace(b"enroll", b"")
