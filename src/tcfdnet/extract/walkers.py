"""Tracks to passes: each a walk, or the likely reason that it is none."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.extract.detection import HEAVY_SEGMENTER, Detection, Flaw, Moment
from tcfdnet.extract.found import SHORTEST_WALK_S, TOO_BRIEF, Found, Missed, is_long_enough, quality_of
from tcfdnet.extract.missed import SHORTEST_PASS_S
from tcfdnet.extract.tracker import EDGE_PATIENCE_S, Track, follow
from tcfdnet.io.source import Source
from tcfdnet.walk import Modality, Walk
from tcfdnet.walk.checks import MIN_FRAMES, NoWalkerError
from tcfdnet.walk.coordinates import Coordinates
from tcfdnet.walk.cutouts import Masks, Placement
from tcfdnet.walk.jumps import Course
from tcfdnet.walk.people import People

LEAST_CLEAR = 0.25  # the share of a walk's frames that must clearly show a person
SHORTEST_PATH = 0.35  # statures

NOBODY = "nothing of a person's size moves in it, or what does is not a person, or is too hidden to tell"
# Of a whole recording, and of one pass.
CAUSES = {
    Flaw.CUT_OFF: (
        "what moves is never wholly in view. The sensor must see people from head to foot",
        "they are not wholly in view for long enough",
    ),
    Flaw.OVERLAPPED: (
        "the people in it overlap for most of the time",
        "they overlap someone for most of the time",
    ),
    Flaw.HIDDEN: (
        "something hides part of the people in it for most of the time",
        "something hides part of them for most of the time",
    ),
    Flaw.UNCLEAR: ("people are hard to tell from the scene in it", "they are hard to tell from the scene"),
    Flaw.STILL: (
        "the people in it stand still. If they do walk, check --fps",
        "they stand still for most of the time that they are in full view",
    ),
    Flaw.TOO_SMALL: ("what moves is under 40 pixels tall. Move the camera nearer", "they are under 40 pixels tall"),
    Flaw.MISSHAPEN: ("what moves is not shaped like one upright person", "their outline is not one upright person's"),
}
ADVICE = {
    Modality.CAMERA: f"For hard scenes, {HEAVY_SEGMENTER}",
    Modality.LIDAR: "Check that --units and --up are right.",
}


def walkers(source: Source, moments: Iterable[Moment]) -> Iterator[Found | Missed]:
    """Each pass as its person leaves. Without any walk, ends in an error."""
    left_out: Counter[Flaw] = Counter()
    found = longest = 0
    for track in follow(moments, source.fps):
        for passed in _passes_of(track, source):
            found += isinstance(passed, Found)
            longest = max(longest, len(track.kept))
            left_out += track.left_out
            yield passed
    if not found:
        if longest > left_out.total() / 4:
            cause = f"nobody walks in full view for {SHORTEST_WALK_S} s and {MIN_FRAMES} frames"
        else:
            cause = CAUSES[left_out.most_common(1)[0][0]][0] if left_out else NOBODY
        raise NoWalkerError(f"No walker found in {source.name}: {cause}. {ADVICE[source.modality]}")


def _passes_of(track: Track, source: Source) -> Iterator[Found | Missed]:
    """One, unless the track jumps from one person to another, or is no pass, or is left for its sequel to report."""
    parts, presence = _unbroken(track.kept), track.presence
    # A few frames before or after a jump are more likely a poor mask than another person.
    parts = [kept for kept in parts if sum(seen.lasts for seen in kept) > SHORTEST_PASS_S] or [max(parts, key=len)]
    outcomes = [_judged(kept, track, source) for kept in parts]
    if not any(isinstance(outcome, Found) for outcome in outcomes) and len(parts) == 1:
        if track.sequel:
            track.sequel.continues(presence)
        if track.sequel or not presence.is_a_pass:
            return
    elif track.sequel:
        track.sequel.after_a_walk = True
    for kept, outcome in zip(parts, outcomes, strict=True):
        first = presence.first if kept is parts[0] else kept[0]
        last = presence.last if kept is parts[-1] else kept[-1]
        course = (first.place, last.place)
        if isinstance(outcome, Found):
            yield replace(outcome, start_s=first.time, end_s=last.time + 1 / outcome.walk.fps, course=course)
        else:
            missed = Missed.because(outcome, source.modality, first.time, last.time + last.lasts, source.began)
            yield replace(missed, course=course)


def _unbroken(kept: list[Detection]) -> list[list[Detection]]:
    """A recording that skips the time between events can put someone new where the last person was."""
    if not kept or kept[0].pose is not None:  # a moving camera makes jumps of its own
        return [kept]
    times = np.array([seen.time for seen in kept])
    if kept[0].picture is None:
        course = Course.of_clouds([seen.data for seen in kept], times)
    else:
        places, ends, looks = zip(*((seen.centre[:1], seen.box[:, 1], seen.look) for seen in kept), strict=True)
        areas = np.array([seen.bulk * seen.height**2 for seen in kept])
        course = Course(times, np.array(places), np.array(ends, float), areas, np.array(looks))
    return [kept[start:stop] for start, stop in pairwise(sorted({0, *course.jumps(), *_returns(kept), len(kept)}))]


def _returns(kept: list[Detection]) -> Iterator[int]:
    """Where someone comes back in at the side that they went out by. A trace of them may have shown all along."""
    for at in range(3, len(kept) - 2):
        before, leaving, entering, after = kept[at - 3], kept[at - 1], kept[at], kept[at + 2]
        if leaving.picture and entering.time - leaving.time > EDGE_PATIENCE_S:
            left, right = leaving.box[:, 0]
            turned = (leaving.centre[0] - before.centre[0]) * (after.centre[0] - entering.centre[0]) < 0
            if turned and min(left, leaving.picture[0] - right) < 0.3 * leaving.stature:
                yield at


def _judged(kept: list[Detection], track: Track, source: Source) -> Found | str:
    """The walk, or why there is none."""
    fps = source.rate_at(np.array([seen.time for seen in kept]), np.array([seen.tick for seen in kept]))
    if not is_long_enough(len(kept), fps):
        return CAUSES[track.left_out.most_common(1)[0][0]][1] if track.left_out.total() > len(kept) else TOO_BRIEF
    clear = np.mean([seen.upright for seen in kept]) > LEAST_CLEAR
    flaw = Flaw.STILL if clear else Flaw.UNCLEAR
    if clear and _travels(kept, track):
        try:
            return _found(kept, _as_walk(kept, fps, source), track, source)
        except TcfdnetError:
            flaw = Flaw.MISSHAPEN
    track.left_out[flaw] += len(kept)
    return CAUSES[flaw][1]


def _travels(kept: list[Detection], track: Track) -> bool:
    """Swaying, like a tree's or a waiting person's, has speed but goes nowhere."""
    if kept[0].pose is not None:
        return True
    statures = np.array([seen.stature for seen in kept])
    path = np.hypot(*np.ptp([seen.centre for seen in kept], axis=0)) / np.median(statures)
    small, large = np.quantile(statures, [0.1, 0.9])
    # Poor masks change in size too.
    steady = track.left_out[Flaw.UNCLEAR] + track.left_out[Flaw.HIDDEN] < len(kept) / 2
    return bool(path > SHORTEST_PATH or (steady and large > 1.08 * small))


def _as_walk(kept: list[Detection], fps: float, source: Source) -> Walk:
    frames, name = [seen.data for seen in kept], f"{source.name} at {kept[0].time:.1f} s"
    picture = kept[0].picture
    people = People.in_masks(frames, fps, name) if picture else People.in_clouds(frames, fps, name, Coordinates())
    walk = replace(replace(people, followed=True).only_walk(), times=np.array([seen.time for seen in kept]))
    if picture and isinstance(walk.frames, Masks):
        placement = Placement(np.array([seen.box.ravel() for seen in kept]), picture)
        return replace(walk, frames=replace(walk.frames, cut_from=placement))
    return walk


def _found(kept: list[Detection], walk: Walk, track: Track, source: Source) -> Found:
    numbers, places = [seen.frame for seen in kept], [seen.centre for seen in kept]
    span = numbers[0], numbers[-1], kept[0].time, kept[-1].time + 1 / walk.fps
    found = Found(walk, *span, True, numbers, source.began, quality_of(walk, track.left_out), places)
    if pictured := [seen for seen in kept if seen.still is not None]:
        middle = pictured[len(pictured) // 2]
        return replace(found, still=middle.still, box=tuple((middle.box / middle.picture).ravel().tolist()))
    return found
