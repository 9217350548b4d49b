"""A gallery's sensors: everything about them that needs no model."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from typing import NamedTuple

import msgspec

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import sensors
from tcfdnet.gallery.comparison import Surveys
from tcfdnet.gallery.database import setting
from tcfdnet.gallery.records import Records
from tcfdnet.gallery.sensors import Sensor
from tcfdnet.gallery.transactions import transaction
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.linking import find_link
from tcfdnet.survey.paths import Link, Path, pair
from tcfdnet.walk import Walk

CLOCK_SLACK_S = (0, -0.15, 0.15, -0.3, 0.3)  # a stream's delay wanders


class Sighting(NamedTuple):
    """When and where a surveyed sensor saw someone, and nothing of who."""

    sensor: str
    path: Path
    dated: bool  # its times are since 1970, rather than since its recording began


@dataclass(frozen=True)
class Learned:
    """What a gallery knows of its sensors at one revision."""

    revision: str | None = None
    surveys: Surveys = field(default_factory=Surveys)
    current: dict[str, int] = field(default_factory=dict)
    links: dict[tuple[str, str], tuple[Link, bool]] = field(default_factory=dict)

    def of(self, sensor: str | None) -> tuple[int | None, Survey]:
        """A sensor's latest survey and its number. An empty one, if it has none."""
        number = self.current.get(sensor or "")
        return number, self.surveys.by_number[number] if number else Survey()


class Sensing(Records):
    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__(path)
        self._learned = Learned()

    def sensors(self) -> list[Sensor]:
        with transaction(self.path) as db:
            return sensors.listed(db)

    def forget_survey(self, sensor: str) -> None:
        with transaction(self.path, write=True) as db:
            sensors.forget(db, sensors.clean_sensor(sensor))

    def learned(self) -> Learned:
        """Read again only if the file has changed."""
        if not self.exists():
            return Learned()
        with transaction(self.path) as db:
            return self._learned_in(db)

    def _learned_in(self, db: sqlite3.Connection) -> Learned:
        if (revision := setting(db, "revision")) != (learned := self._learned).revision:
            surveys = Surveys.of(db, sensors.surveys(db))
            self._learned = learned = Learned(revision, surveys, sensors.current(db), sensors.links(db))
        return learned

    def linked(self, sensor: str) -> dict[str, float]:
        """The sensors that see the same floor, and the seconds by which each one's clock is ahead."""
        links = {names: link.offset * dated for names, (link, dated) in self.learned().links.items()}
        ahead = {second: offset for (first, second), offset in links.items() if first == sensor}
        return ahead | {first: -offset for (first, second), offset in links.items() if second == sensor}

    def sighting(self, walk: Walk, began: float | None = None) -> Sighting | None:
        """`began` is when the walk's recording did, in seconds since 1970. `None` if its sensor has no survey."""
        number, survey = self.learned().of(walk.sensor)
        path = survey.path(walk, began) if number else None
        return path and Sighting(str(walk.sensor), path, began is not None)

    def same_passes(self, sightings: Sequence[Sighting | None]) -> list[list[int]]:
        """The numbers of the sightings, in groups that are each surely one pass."""
        groups = {number: [number] for number in range(len(sightings))}
        for names, (link, dated) in self.learned().links.items():
            ours, theirs = ({n: one for n, one in enumerate(sightings) if one and one.sensor == name} for name in names)
            if not (ours and theirs):
                continue
            # An offset between two recordings' starts says nothing of the clocks, nor the reverse.
            offset = link.offset * (dated == all(one.dated for one in (*ours.values(), *theirs.values())))
            paths = [one.path for one in ours.values()], [one.path for one in theirs.values()]
            if not any(one.dated for one in ours.values()):
                with suppress(TcfdnetError):  # these recordings may have started otherwise than the survey's did
                    link = find_link(*paths).link
                    offset = link.offset
            tried = (pair(*paths, msgspec.structs.replace(link, offset=offset + slack)) for slack in CLOCK_SLACK_S)
            for first, second in min(tried, key=lambda pairs: (-len(pairs), sum(pairs.values()))):
                joined = sorted({*groups[list(ours)[first]], *groups[list(theirs)[second]]})
                groups |= dict.fromkeys(joined, joined)
        return [group for number, group in groups.items() if number == group[0]]
