"""Detections to walks, or to the likely reason that there are none."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.extract.detection import Detection, Flaw
from tcfdnet.extract.found import Found, NoWalkerError
from tcfdnet.extract.tracker import Track, follow
from tcfdnet.io.source import Source
from tcfdnet.walk import Modality, Walk
from tcfdnet.walk.checks import MIN_FRAMES

SHORTEST_WALK_S = 0.8
SHORTEST_PATH = 0.3  # statures

CAUSES = {
    Flaw.CUT_OFF: "what moves is never wholly in view. The sensor must see people from head to foot",
    Flaw.OVERLAPPED: "the people in it overlap, or are hidden, for most of the time",
    Flaw.STILL: "the people in it stand still. If they do walk, check --fps",
    Flaw.TOO_SMALL: "what moves is under 40 pixels tall. Move the camera nearer",
    Flaw.MISSHAPEN: "what moves is not shaped like one upright person",
}
ADVICE = {
    Modality.CAMERA: "For hard scenes, `tcfdnet extract` has --segmenter learned.",
    Modality.LIDAR: "Check that --units and --up are right.",
}


def walkers(source: Source, fps: float, detections: Iterable[list[Detection]]) -> Iterator[Found]:
    """Each walk as its person leaves."""
    left_out: Counter[Flaw] = Counter()
    found = longest = 0
    for track in follow(detections, fps):
        left_out += track.left_out
        longest = max(longest, len(track.kept))
        if len(track.kept) < max(MIN_FRAMES, round(SHORTEST_WALK_S * fps)):
            continue
        if not _travels(track):
            left_out[Flaw.STILL] += len(track.kept)
            continue
        try:
            walk = _as_walk(track, source)
        except TcfdnetError:
            left_out[Flaw.MISSHAPEN] += len(track.kept)
        else:
            found += 1
            yield walk
    if not found:
        if longest > left_out.total() / 4:
            cause = f"nobody walks in full view for {SHORTEST_WALK_S} s and {MIN_FRAMES} frames"
        else:
            cause = CAUSES[left_out.most_common(1)[0][0]] if left_out else "nothing of a person's size moves in it"
        advice = source.damage or [ADVICE[source.modality]]
        raise NoWalkerError(" ".join([f"No walker found in {source.name}: {cause}.", *advice]))
    source.warn_of_damage()


def _travels(track: Track) -> bool:
    """Swaying, like a tree's or a waiting person's, has speed but goes nowhere."""
    if track.kept[0].pose is not None:
        return True
    statures = np.array([seen.stature for seen in track.kept])
    path = np.hypot(*np.ptp([seen.centre for seen in track.kept], axis=0)) / np.median(statures)
    small, large = np.quantile(statures, [0.1, 0.9])
    return bool(path > SHORTEST_PATH or large > 1.08 * small)


def _as_walk(track: Track, source: Source) -> Found:
    numbers, fps = [seen.frame for seen in track.kept], track.fps
    if source.times is None:
        start, end, began = numbers[0] / fps, numbers[-1] / fps, None
    else:
        began = float(source.times[0])
        start, end = (float(source.times[number]) - began for number in (numbers[0], numbers[-1]))
    build = Walk.from_masks if source.modality is Modality.CAMERA else Walk.from_points
    walk = build([seen.data for seen in track.kept], fps, f"{source.name} at {start:.1f} s")
    quality: dict[str, Any] = {"seconds": round(walk.seconds, 2)}
    height = float(np.median([seen.height for seen in track.kept]))
    if source.modality is Modality.CAMERA:
        quality["height_px"] = round(height)
    else:
        quality["height_m"] = round(height, 2)
        quality["points"] = round(np.median([len(points) for points in walk.frames]))
        quality["range_m"] = round(float(np.median([np.hypot(*seen.centre) for seen in track.kept])), 1)
    quality["left_out"] = {str(flaw): count for flaw, count in track.left_out.items()}
    places = [seen.centre for seen in track.kept]
    return Found(walk, numbers[0], numbers[-1], start, end + 1 / fps, True, numbers, began, quality, places)
