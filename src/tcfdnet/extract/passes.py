"""A source to its passes, by the way that its first frames call for."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import tee

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.extract.detection import Flaw, Moment
from tcfdnet.extract.found import TOO_BRIEF, Found, Missed, is_long_enough, quality_of
from tcfdnet.io.opening import scene_in
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.source import Source
from tcfdnet.io.tape import Stored, Tape
from tcfdnet.io.walks import people_in
from tcfdnet.walk import Modality, Walk
from tcfdnet.walk.checks import NoWalkerError, WholeSceneError
from tcfdnet.walk.people import People

Watch = Callable[[Iterator[Moment], Source], Iterable[Moment]]


def passes_in(source: Source, options: ReadOptions, watch: Watch) -> Iterator[Found | Missed]:
    """Ends in a `NoWalkerError` if no pass gave a walk. A scene's frames go through `watch`, to show progress."""
    if scene_in(source, options.coordinates):
        return scene_passes(source, options, watch)
    frames = source.frames(strict=True)
    if source.modality is Modality.LIDAR:
        frames, spare = tee(frames)
    try:
        people = people_in(source, frames, options.coordinates)
    except WholeSceneError:
        if source.modality is Modality.CAMERA:
            raise TcfdnetError(
                f"{source.name} begins like masks, but goes on as photos. Cut off its opening."
            ) from None
        scans = (Stored(scan.time, scan.data.nbytes, partial(np.asarray, scan.data)) for scan in spare)
        return scene_passes(_again(source, scans), options, watch)
    if people.together:
        masks, times = people.whole.frames, people.whole.elapsed.tolist()
        held = (Stored(time, 0, partial(masks.__getitem__, number)) for number, time in enumerate(times))
        return _tracked_in_masks(_again(source, held), watch)
    if len(people.parts) == 1:
        return iter([Found.whole(people.whole, source.began)])
    return _one_by_one(people, source)


def _again(source: Source, held: Iterable[Stored]) -> Source:
    """People who turn out to share the frames need a tracker, which starts from what is held of them."""
    return Source(source.name, source.modality, Tape(held), source.count, began=source.began, warnings=source.warnings)


def scene_passes(
    source: Source, options: ReadOptions, watch: Watch = lambda moments, _: moments
) -> Iterator[Found | Missed]:
    """The passes of a source that shows a whole scene, each soon after it ends. The source need have no end."""
    from tcfdnet.extract.walkers import walkers

    if source.modality is Modality.LIDAR:
        from tcfdnet.extract.lidar import detect_in_scans

        yield from walkers(source, watch(detect_in_scans(source, options.coordinates), source))
    elif options.segmenter:
        yield from walkers(source, watch(options.segmenter(source), source))
    else:
        from tcfdnet.extract.camera import detect_by_background

        with closing(detect_by_background(source, options.stills)) as moments:  # and so its reading thread
            yield from walkers(source, watch(moments, source))


def _tracked_in_masks(source: Source, watch: Watch) -> Iterator[Found | Missed]:
    from tcfdnet.extract.bodies import detect_in_masks
    from tcfdnet.extract.walkers import walkers

    return walkers(source, watch(detect_in_masks(source), source))


def _one_by_one(people: People, source: Source) -> Iterator[Found | Missed]:
    times, any_found = people.whole.elapsed, False
    for part in people.parts:
        numbers = part[_in_full_view(people.whole.take(part))]
        fps = source.rate_at(times[part], part)
        if is_long_enough(len(numbers), fps):
            first, last = int(numbers[0]), int(numbers[-1])
            walk = replace(people.whole.take(numbers), fps=fps, name=f"{source.name} at {times[first]:.1f} s")
            span = float(times[first]), float(times[last]) + 1 / fps
            any_found, quality = True, quality_of(walk, {Flaw.CUT_OFF: len(part) - len(walk)})
            yield Found(walk, first, last, *span, True, numbers.tolist(), source.began, quality)
        elif len(part) > 2:
            span = float(times[part[0]]), float(times[part[-1]]) + 1 / fps
            yield Missed.because(TOO_BRIEF, source.modality, *span, source.began)
    if not any_found:
        raise NoWalkerError(f"No walker found in {source.name}: {TOO_BRIEF}.")


def _in_full_view(walk: Walk) -> np.ndarray:
    boxes, picture = walk.boxes, walk.picture
    if boxes is None or picture is None:
        return np.ones(len(walk), bool)
    return np.asarray((boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < picture).all(axis=1))
