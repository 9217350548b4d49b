"""The demo's report: each probe beside its candidates."""

from dataclasses import dataclass
from pathlib import Path

from tcfdnet.gallery import Identification
from tcfdnet.preprocess import pictures_of
from tcfdnet.reports.page import write_page
from tcfdnet.reports.preview import film_strip
from tcfdnet.walk import Modality, Walk, direction

SENSORS = {Modality.CAMERA: "camera", Modality.LIDAR: "LiDAR"}
FRAMES_SHOWN = 12


@dataclass(frozen=True)
class Search:
    truth: str
    enrolled: bool
    walk: Walk
    result: Identification


@dataclass(frozen=True)
class Tally:
    enrolled: int
    ranked_first: int
    named_rightly: int
    strangers: int
    named_wrongly: int

    def __str__(self) -> str:
        return (
            f"{self.ranked_first} of {self.enrolled} ranked first, {self.named_rightly} named;"
            f" {self.named_wrongly} wrong name(s) in {self.enrolled + self.strangers} searches."
        )


@dataclass(frozen=True)
class Round:
    """Searches by one sensor, in a gallery made by the other."""

    sensor: Modality
    gallery: dict[str, Walk]  # a walk to show for each person
    searches: list[Search]

    @property
    def direction(self) -> str:
        return direction(self.sensor, self.sensor.other)

    @property
    def title(self) -> str:
        return f"Enrolled by {SENSORS[self.sensor.other]}, identified by {SENSORS[self.sensor]}"

    def tally(self) -> Tally:
        return Tally(
            enrolled=sum(search.enrolled for search in self.searches),
            ranked_first=sum(search.result.candidates[0].name == search.truth for search in self.searches),
            named_rightly=sum(search.result.match == search.truth for search in self.searches),
            strangers=sum(not search.enrolled for search in self.searches),
            named_wrongly=sum(search.result.match not in (search.truth, None) for search in self.searches),
        )


def write_report(path: Path, rounds: list[Round], *, simulated_model: bool) -> None:
    walks = [walk for one in rounds for walk in (*one.gallery.values(), *(s.walk for s in one.searches))]
    write_page(
        path,
        "demo.html",
        title="tcfdnet demo",
        rounds=rounds,
        simulated_model=simulated_model,
        frames=FRAMES_SHOWN,
        seconds=FRAMES_SHOWN / walks[0].fps,
        # Each film is a CSS class, so that a person who is often a candidate is stored once.
        classes={walk: f"w{number}" for number, walk in enumerate(walks)},
        films={walk: _film(walk) for walk in walks},
    )


def _film(walk: Walk) -> bytes:
    opening = Walk(walk.form, walk.frames[:FRAMES_SHOWN], walk.fps)
    return film_strip(pictures_of(opening), FRAMES_SHOWN)
