"""Where to point the segmenter: at the people of the last frame, and now and then at whatever else has changed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from tcfdnet.extract.background import Scene
from tcfdnet.extract.bodies import LARGEST_MASK, SMALLEST_PERSON, SMALLEST_THING, describe
from tcfdnet.extract.crops import HEIGHT, WIDTH, Window, overlap, shared_area
from tcfdnet.extract.detection import Detection, Flaw
from tcfdnet.extract.segmenter import View, look

SEARCH_EVERY_S = 0.25
MOST_SEARCHES, MOST_PEOPLE = 4, 24  # crops a frame, so that leaves or a crowd cost no more than this
SURE = 0.9  # the chance of a person at which someone new is taken up; half is enough to keep them
CLEAR = 0.36  # the most doubt in a mask that counts toward someone having passed
IN_VIEW, IN_VIEW_IN_COMPANY = 0.85, 0.93  # the share of a person that must be visible
FAINT_FRAMES = 10  # for which someone may look like the scene, as they do when it has just been learnt again
LONGEST_STAND_S = 60  # after which someone, or something that looks like them, is left to become scenery


@dataclass
class Lead:
    """Where someone probably is."""

    box: np.ndarray
    since: float  # they have been at `spot`
    spot: np.ndarray | None = None  # unset until they have been seen
    speed: np.ndarray = field(default_factory=lambda: np.zeros(2))
    faint: int = 0  # frames since they stood out


@dataclass(eq=False)
class Sighting:
    lead: Lead
    view: View
    box: np.ndarray


class Finder:
    def __init__(self) -> None:
        self.leads: list[Lead] = []
        self._time = self._searched = -math.inf
        self._tried = np.full((16, 16), -1.0)  # when each part of the picture was last searched

    def people_in(self, picture: np.ndarray, scene: Scene, time: float) -> list[Detection]:
        passed, self._time = min(time - self._time, 0.5), time
        for lead in self.leads:
            lead.box = lead.box + np.tile(lead.speed * passed, 2)
        seen = self._confirmed(self.leads, [], picture, scene)
        lost = len(seen) < len(self.leads)
        if lost or not seen or time - self._searched >= SEARCH_EVERY_S:
            windows = self._searches(scene, seen, time, rest=0 if lost else SEARCH_EVERY_S / 2)
            views = [each.view for each in seen] + look(windows, picture, scene.picture, scene.gain)
            seen = self._confirmed(_new_leads(views, seen, scene, time), seen, picture, scene)
            self._searched = time if views else self._searched
        self.leads = [lead for each in seen if (lead := _moved_on(each, passed, time)).since > time - LONGEST_STAND_S]
        size = picture.shape[1], picture.shape[0]
        return [detection for each in seen if (detection := _detection(each, seen, size))]

    def _confirmed(self, leads: list[Lead], seen: list[Sighting], picture: np.ndarray, scene: Scene) -> list[Sighting]:
        """`seen`, and whoever else `leads` point to. A crop that turns out to fit badly is cut again."""
        fresh, aims = [], [(lead, lead.box) for lead in leads]
        for last in False, False, True:
            views = look([Window.fitting(box) for _, box in aims], picture, scene.picture, scene.gain)
            found = [Sighting(lead, v, v.box) for (lead, _), v in zip(aims, views, strict=True) if v.box is not None]
            fresh += [each for each in found if _fits(each) or (last and each.lead.spot is not None)]
            aims = [(each.lead, each.box) for each in found if not _fits(each)]
        seen = list(seen)
        for each in sorted(fresh, key=lambda each: -each.view.present * each.view.visible):
            if _credible(each) and not any(_same(each, other) for other in seen):
                seen.append(each)
        return [each for each in seen if not any(_within(each.box, other.box) for other in seen)]

    def _searches(self, scene: Scene, seen: list[Sighting], time: float, rest: float) -> list[Window]:
        """Windows on the changes that nobody explains. None is searched again within `rest` seconds."""
        changed = scene.changed.copy()
        for each in seen:
            changed[scene.places_of(each.box)] = 0

        def part(window: Window) -> tuple[int, ...]:
            middle = window.in_picture(np.array([WIDTH, HEIGHT] * 2) / 2)[:2] / scene.picture.shape[1::-1]
            return tuple((middle * len(self._tried)).astype(int).clip(0, len(self._tried) - 1))

        most = MOST_PEOPLE if self._searched < scene.began else MOST_SEARCHES
        due = (each for each in _windows(changed, scene.shrink) if self._tried[part(each)] <= time - rest)
        windows = sorted(due, key=lambda each: (self._tried[part(each)], -each.scale))[:most]
        for window in windows:
            self._tried[part(window)] = time
        return windows


def _windows(changed: np.ndarray, shrink: np.ndarray) -> Iterator[Window]:
    """Each cluster of change, in as many windows side by side as its shape needs."""
    solid = cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((3, 2), np.uint8))
    if not cv2.countNonZero(solid):
        return
    stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((11, 3), np.uint8)))[2]
    for left, top, width, height in (stats[1:, :4] * shrink).tolist():
        if height >= 0.6 * SMALLEST_THING:
            tall = max(1.4 * height, 0.5 * width, 3 * SMALLEST_THING)
            count = math.ceil(width / (0.6 * tall))
            yield from (Window.around(left + (n + 0.5) * width / count, top + height / 2, tall) for n in range(count))


def _new_leads(views: list[View], seen: list[Sighting], scene: Scene, time: float) -> list[Lead]:
    boxes = [each.box for each in seen]
    for box in (box for view in views for box in view.everyone()):
        if box[3] - box[1] < SMALLEST_THING or any(overlap(box, each) > 0.5 or _within(box, each) for each in boxes):
            continue
        changed = scene.changed[scene.places_of(box)]
        if np.count_nonzero(changed) > 0.04 * changed.size:
            boxes.append(box)
    return [Lead(box, time) for box in boxes[len(seen) : MOST_PEOPLE]]


def _credible(sighting: Sighting) -> bool:
    lead, view = sighting.lead, sighting.view
    if lead.spot is None:
        return view.present > SURE and view.stands_out
    return view.stands_out or lead.faint < FAINT_FRAMES


def _within(box: np.ndarray, other: np.ndarray) -> bool:
    """As a head or an arm is."""
    return bool(
        box[3] - box[1] < 0.65 * (other[3] - other[1]) and shared_area(box, other) > 0.75 * shared_area(box, box)
    )


def _fits(sighting: Sighting) -> bool:
    """Whether the crop was cut about as well as those that the network was trained on."""
    cut, ideal = sighting.view.window, Window.fitting(sighting.box)
    aimed = cut.in_picture(np.array([WIDTH, HEIGHT] * 2) / 2)[:2]
    astray = np.abs(aimed - sighting.box.reshape(2, 2).mean(axis=0)).max() / (HEIGHT * ideal.scale)
    return bool(astray < 0.07 and 0.9 < cut.scale / ideal.scale < 1.2)


def _same(one: Sighting, other: Sighting) -> bool:
    """Whether two crops have found one person. A part of someone is not the same, so that the whole can replace it."""
    if not shared_area(one.box, other.box) or _within(other.box, one.box):
        return False
    here, there = one.view.window, other.view.window
    zoom = there.scale / here.scale
    move = np.array([[zoom, 0, (there.left - here.left) / here.scale], [0, zoom, (there.top - here.top) / here.scale]])
    mine, theirs = one.view.logits > 0, cv2.warpAffine((other.view.logits > 0).view(np.uint8), move, (WIDTH, HEIGHT))
    least = min(np.count_nonzero(mine), zoom**2 * np.count_nonzero(other.view.logits > 0))
    return bool(np.count_nonzero(theirs[mine]) > 0.4 * least)


def _moved_on(sighting: Sighting, passed: float, time: float) -> Lead:
    lead, box = sighting.lead, sighting.box
    middle, expected = (each.reshape(2, 2).mean(axis=0) for each in (box, lead.box))
    if lead.spot is None:
        return Lead(box, time, middle)
    speed = lead.speed + 0.5 * (middle - expected) / passed
    stayed = math.dist(middle, lead.spot) < 0.15 * (box[3] - box[1])
    since, spot = (lead.since, lead.spot) if stayed else (time, middle)
    return Lead(box, since, spot, speed, 0 if sighting.view.stands_out else lead.faint + 1)


def _detection(sighting: Sighting, everyone: list[Sighting], picture: tuple[int, int]) -> Detection | None:
    view, box = sighting.view, sighting.box
    zoom = min(view.window.scale, LARGEST_MASK / HEIGHT * 1.1)
    size = max(round(WIDTH * zoom), 1), max(round(HEIGHT * zoom), 1)
    mask = _without_specks(view.mask(size))
    if not cv2.countNonZero(mask):
        return None
    window = view.window._replace(scale=view.window.scale * HEIGHT / size[1])
    seen = describe(mask, cv2.resize(view.pixels, size), window, picture)
    seen.upright, seen.doubt = view.present > SURE and view.stands_out and view.doubt < CLEAR, view.doubt
    between_the_sides = seen.box[0, 0] > 1 and seen.box[1, 0] < picture[0] - 1
    if seen.flaw is Flaw.CUT_OFF and between_the_sides and view.uncut > 0.8 and seen.height >= SMALLEST_PERSON:
        seen.flaw = None  # a sole or the crown only grazes the edge
    crowded = any(shared_area(box, other.box) for other in everyone if other is not sighting)
    if seen.flaw is None and view.visible < (IN_VIEW_IN_COMPANY if crowded else IN_VIEW):
        seen.flaw = Flaw.OVERLAPPED if crowded else Flaw.HIDDEN
        # The tracker follows the whole person, not the part that shows.
        seen.centre, seen.stature = box.reshape(2, 2).mean(axis=0), max(float(box[3] - box[1]), seen.stature)
    return seen


def _without_specks(mask: np.ndarray) -> np.ndarray:
    pieces = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    least = 0.04 * max(map(cv2.contourArea, pieces), default=0)
    return cv2.drawContours(mask, [piece for piece in pieces if cv2.contourArea(piece) < least], -1, 0, cv2.FILLED)
