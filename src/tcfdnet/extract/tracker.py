"""One tracker for both sensors. In doubt it starts a new track: a split walk does less harm than a mixed one.

Distances are in statures and times in seconds, so that nothing depends on the sensor or its frame rate.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from statistics import median

import numpy as np
from scipy.optimize import linear_sum_assignment

from tcfdnet.extract.detection import Detection, Flaw, Moment
from tcfdnet.extract.missed import Presence
from tcfdnet.extract.selection import PATIENCE_S, TICK_S, flaws_of

MEMORY_S = 0.8  # of the past, from which a track's course is fitted
EDGE_PATIENCE_S = 0.7  # after which someone who was last seen at the picture's edge has left
MERGED_PATIENCE_S = 4.0  # in sight, but merged with someone else
TOP_SPEED = 1.4  # statures a second: a jog
CLEAR_MARGIN = 0.25  # by which a track that was out of sight must beat its rivals
LONGEST_WALK_S = 60
LONGEST_FRAME_S = 0.25  # that one frame stands for
PAUSE_S = 0.6  # between frames, after which people must be told again by their look
NEVER = 1e6


class Track:
    """One person's detections. Only the frames worth keeping are held for long."""

    def __init__(self, first: Detection) -> None:
        self.kept: list[Detection] = []
        self.presence = Presence(first, first)
        self.left_out = self.presence.left_out
        self.sequel: Presence | None = None  # once it has ended: of the track that seems to take its person up
        self.recent: deque[Detection] = deque()
        self.host: Detection | None = None  # the crowd that this person is in, while they have merged with one
        self._unjudged: list[Detection] = []
        self._look = first.look
        self._whole_frames = 0
        self._recent_s = self._kept_s = 0.0
        self.add(first)

    @property
    def last(self) -> Detection:
        return self.recent[-1]

    @property
    def established(self) -> bool:
        return len(self.recent) >= 2 and self._recent_s > 0.2 - TICK_S

    @property
    def patience(self) -> float:
        if not self.established:
            return 0.2
        return EDGE_PATIENCE_S if self.last.picture and self.last.flaw is Flaw.CUT_OFF else PATIENCE_S

    def add(self, detection: Detection) -> None:
        self.recent.append(detection)
        self._recent_s += detection.lasts
        while len(self.recent) > 3 and self._recent_s > MEMORY_S + TICK_S:
            self._recent_s -= self.recent.popleft().lasts
        self._unjudged.append(detection)
        self.host = None
        if detection.flaw is None:
            self._whole_frames += 1
            self._look = self._look + (detection.look - self._look) / min(self._whole_frames, 1 / detection.lasts + 1)
        elif not self._whole_frames:
            self._look = detection.look
        times = np.array([seen.time for seen in self.recent])
        centres = np.array([seen.centre for seen in self.recent])
        self._when, self._where = times.mean(), centres.mean(axis=0)
        times -= self._when
        self._velocity = times @ (centres - self._where) / max(times @ times, 5e-5)
        self.stature = median(seen.stature for seen in self.recent)
        self.presence.add(detection)
        if detection.time - self._unjudged[0].time > 20:
            self.judge()

    def expected_at(self, detection: Detection) -> np.ndarray:
        """Where this person should be when `detection` was seen."""
        place = self._where + self._velocity * (detection.time - self._when)
        return place if self.host is None or detection.tick > self.host.tick + 1 else place.clip(*self.host.box)

    def unlike(self, detection: Detection) -> float:
        return math.dist(detection.look, self._look)

    def cost(self, detection: Detection) -> float:
        """How unlike this track `detection` is, or NEVER."""
        absence = detection.time - self.last.time
        stature = max(self.stature, detection.stature)
        reach = 0.25 + (0.4 if self.established else TOP_SPEED) * min(absence, PATIENCE_S)
        distance = math.dist(detection.centre, self.expected_at(detection)) / stature / reach
        unlike = self.unlike(detection)
        growth = abs(math.log(detection.stature / self.stature))
        returning = detection.tick - self.last.tick > 1 or absence > PAUSE_S
        # Part of a person looks unlike the whole, so an unbroken track may go on through a change of look.
        if distance > 1 or (returning and (unlike > 1 or growth > 0.3)):
            return NEVER
        return distance + min(unlike, 1.5) + min(growth, 0.5)

    def judge(self) -> None:
        for detection, flaw in zip(self._unjudged, flaws_of(self._unjudged), strict=True):
            if flaw:
                self.left_out[flaw] += 1
            elif self._kept_s < LONGEST_WALK_S - TICK_S:
                self.kept.append(detection)
                self._kept_s += detection.lasts
        self._unjudged = []

    def disown(self) -> None:
        """Leave out the latest unbroken run of frames, which turned out to show two people."""
        for earlier, detection in enumerate(reversed(self._unjudged)):
            if (self.last.tick - detection.tick - earlier) * detection.lasts > 0.2 + TICK_S:
                break
            detection.flaw = Flaw.OVERLAPPED


def follow(moments: Iterable[Moment], fps: float) -> Iterator[Track]:
    """Link each frame's detections into tracks, and yield each track as it ends. The first frame came at `fps`."""
    tracks: list[Track] = []
    before = -1 / fps
    for tick, moment in enumerate(moments):
        passed, before = moment.time - before, moment.time
        for detection in moment.detections:
            detection.frame, detection.tick, detection.time = moment.frame, tick, moment.time
            detection.lasts = min(passed, LONGEST_FRAME_S)
        if moment.cut or passed > PATIENCE_S:
            yield from _judged(tracks, [])
            tracks = []
        tracks, ended = _step(tracks, moment.detections, tick, moment.time)
        yield from _judged(ended, tracks)
    yield from _judged(tracks, [])


def _judged(ended: list[Track], going: list[Track]) -> Iterator[Track]:
    for place, track in enumerate(ended, start=1):
        track.judge()
        nearest = min((other.presence for other in going + ended[place:]), key=track.presence.gap_to, default=None)
        if nearest and track.presence.gap_to(nearest) < 1:
            track.sequel = nearest
        yield track


def _step(tracks: list[Track], seen: list[Detection], tick: int, time: float) -> tuple[list[Track], list[Track]]:
    if not (tracks or seen):
        return [], []
    costs = np.array([[track.cost(detection) for detection in seen] for track in tracks])
    costs = costs.reshape(len(tracks), len(seen))
    # A speck of a track must not take a detection from a person's.
    costs += np.array([0 if track.established else 1.0 for track in tracks])[:, None]
    pairs = {int(t): int(d) for t, d in zip(*linear_sum_assignment(costs.clip(max=5)), strict=True)}
    pairs = {t: d for t, d in pairs.items() if costs[t, d] < NEVER}

    taken: set[int] = set()
    for d, detection in enumerate(seen):
        inside = [t for t, track in enumerate(tracks) if _is_in(track, detection, pairs.get(t), d)]
        if len(inside) > 1:
            owner = next((t for t in inside if pairs.get(t) == d), None)
            if owner is not None and _in_front(tracks[owner], [tracks[t] for t in inside if t != owner], detection):
                inside.remove(owner)
            else:
                taken.add(d)
                if owner is not None:
                    tracks[owner].presence.add(detection)
            for t in inside:
                tracks[t].host = detection
                tracks[t].left_out[Flaw.OVERLAPPED] += 1
    pairs = {t: d for t, d in pairs.items() if d not in taken}
    hidden = {t for t, track in enumerate(tracks) if tick - track.last.tick > 1}
    # A rival whose person may be the one who reappeared ends too, or it would go on to take someone else.
    doubtful = hidden & {each for t in hidden & set(pairs) for rival in _rivals(costs, pairs, t) for each in (t, rival)}
    pairs = {t: d for t, d in pairs.items() if t not in doubtful}
    newcomers = [detection for d, detection in enumerate(seen) if d not in taken | set(pairs.values())]

    closed = set(doubtful)
    for t, d in pairs.items():
        if any(_splits(tracks[t], seen[d], newcomer) for newcomer in newcomers):
            tracks[t].disown()
            closed.add(t)
            newcomers.append(seen[d])
        else:
            tracks[t].add(seen[d])
    for t, track in enumerate(tracks):
        unseen, merged = time - (track.host or track.last).time, time - track.last.time
        if unseen > track.patience + TICK_S or merged > MERGED_PATIENCE_S + TICK_S:
            closed.add(t)
    going = [track for t, track in enumerate(tracks) if t not in closed]
    return going + [Track(detection) for detection in newcomers], [tracks[t] for t in sorted(closed)]


def _is_in(track: Track, detection: Detection, own: int | None, index: int) -> bool:
    """Whether `track`'s person is in this detection, number `index`, rather than in one of their own."""
    if not track.established or own not in (None, index):
        return False
    if own == index:
        return True
    latest = track.host or track.last
    if detection.tick - latest.tick > 1 and detection.time - latest.time > 0.3 + TICK_S:
        return False  # they vanished before this came along
    sizeable = track.stature > 0.4 * detection.stature and any(seen.flaw is None for seen in track.recent)
    return sizeable and detection.covers(track.expected_at(detection), 0.08)


def _in_front(track: Track, others: list[Track], detection: Detection) -> bool:
    """Whether a mask of one person, who has hidden the `others`, is clearly that of `track`'s."""
    unlike = track.unlike(detection)
    return detection.doubt > 0 and all(other.unlike(detection) > 2 * unlike + CLEAR_MARGIN for other in others)


def _rivals(costs: np.ndarray, pairs: dict[int, int], track: int) -> Iterator[int]:
    """The other tracks to which this track's detection could go without being clearly worse."""
    detection, cost = pairs[track], costs[track, pairs[track]]
    for rival in set(range(len(costs))) - {track}:
        worse_by = costs[rival, detection] - cost
        if rival in pairs:
            worse_by += costs[track, pairs[rival]] - costs[rival, pairs[rival]]
        if worse_by < CLEAR_MARGIN:
            yield rival


def _splits(track: Track, heir: Detection, newcomer: Detection) -> bool:
    """Whether two whole people now stand where `track` had one."""
    whole = heir.flaw is None and newcomer.flaw is None
    alike = min(heir.height, newcomer.height) > 0.6 * track.last.height
    one, other, both = (seen.bulk * seen.height**2 for seen in (heir, newcomer, track.last))
    # Two people show more of themselves as they part; one behind a pole shows less.
    parted = one < 0.85 * both and one + other > both
    return whole and alike and parted and track.last.covers(newcomer.centre, 0.08)
