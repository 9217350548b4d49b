"""Who a pass was, by its own sensor and by any linked one that has just seen them too."""

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.extract.found import Found, Missed
from tcfdnet.gallery import Gallery, Template, kept
from tcfdnet.gallery.passes import Pass
from tcfdnet.gallery.sensing import Sighting
from tcfdnet.walk import Walk
from tcfdnet.watch.feed import log
from tcfdnet.watch.ledger import ErasedMeanwhileError, Ledger, Seen
from tcfdnet.watch.settings import Settings

REMEMBERED_S = 60  # for which a pass stays in memory, for another sensor's to join
REMEMBERED = 200


class _Recent(NamedTuple):
    noted: float
    number: int
    template: Template
    sighting: Sighting


class Answers:
    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        self._gallery, self._settings = gallery, settings
        self._recent: deque[_Recent] = deque(maxlen=REMEMBERED)
        self._warned: set[str] = set()
        self._lock = threading.Lock()  # two sensors' passes of one person tend to end together

    def record(self, passed: Found | Missed, seen: Seen, sensor: str, ledger: Ledger) -> tuple[Pass, bool]:
        if isinstance(passed, Missed):
            return ledger.record(replace(seen, reason=passed.reason))
        try:
            (template,) = self._gallery.embed([passed.walk], sensor=sensor)
        except TcfdnetError as error:
            self._gallery.require()  # the gallery's own trouble is worth another try
            return ledger.record(replace(seen, reason=str(error)))
        sighting = self._gallery.sighting(passed.walk.seen_by(sensor), seen.at - passed.start_s)
        with self._lock:
            partner = self._partner(sighting)
            while True:
                try:
                    recorded, news = ledger.record(self._answered(passed, seen, template, partner))
                    break
                except ErasedMeanwhileError:
                    continue
            if sighting is not None and self._gallery.linked(sensor):
                self._recent.append(_Recent(time.monotonic(), recorded.id, template, sighting))
        return recorded, news

    def warm_up(self) -> None:
        """The first embedding loads, and at first compiles, the kernels. Live frames would not wait for that."""
        self._gallery.site()
        mask, rng = np.zeros((120, 160), np.uint8), np.random.default_rng(0)
        mask[10:110, 20:45] = 1
        body = rng.random((300, 3)) * (0.3, 0.4, 1.7) + (5, 0, -1.5)
        for make, frames in (
            (Walk.from_masks, [np.roll(mask, 5 * step, axis=1) for step in range(20)]),
            (Walk.from_points, [body + np.array([0, 0.13 * step, 0]) for step in range(20)]),
        ):
            with suppress(TcfdnetError):  # a model may read one sensor alone
                self._gallery.rank(make(frames, fps=10), 1, note=False)

    def forget_old(self) -> None:
        with self._lock:
            while self._recent and self._recent[0].noted < time.monotonic() - REMEMBERED_S:
                self._recent.popleft()

    def _partner(self, sighting: Sighting | None) -> _Recent | None:
        if sighting is None or not self._recent:
            return None
        groups = self._gallery.same_passes([*(each.sighting for each in self._recent), sighting])
        ours = next(group for group in groups if len(self._recent) in group)
        return self._recent[min(ours)] if len(ours) > 1 else None

    def _answered(self, found: Found, seen: Seen, template: Template, partner: _Recent | None) -> Seen:
        ranking = self._gallery.rank(template, 1, fpir=self._settings.fpir, note=not seen.replayed)
        if partner:
            ranking = self._gallery.rank([partner.template, template], 1, fpir=self._settings.fpir, note=False)
            seen = replace(seen, same_as=partner.number)
        for warning in set(ranking.warnings) - self._warned:
            self._warned.add(warning)
            log.warning("%s", warning)
        seen = replace(seen, reason=ranking.reason, person=ranking.named, chance=ranking.chance)
        if ranking.named or not self._settings.keep_unknown or template.fault:
            return seen
        nearest, keep_s = next(iter(ranking.scores), None), 3_600 * self._settings.keep_unknown
        return replace(seen, nearest=nearest, frames=kept.pack(found.walk), keep_s=keep_s)
