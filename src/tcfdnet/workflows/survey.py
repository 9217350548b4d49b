"""Surveying a site's sensors from their unnamed passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, repeat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import Gallery
from tcfdnet.gallery.comparison import Scale
from tcfdnet.gallery.sensors import clean_sensor
from tcfdnet.gallery.surveying import survey_mounting, survey_of, to_scale, to_scale_of_lidar
from tcfdnet.survey.figures import Figure
from tcfdnet.survey.learned import Survey
from tcfdnet.survey.optics import Optics
from tcfdnet.survey.picture import grid_png
from tcfdnet.walk import Modality, Walk
from tcfdnet.walk.checks import checked_stature
from tcfdnet.workflows.passers import Paired, Passers, pair_passers, read_passers
from tcfdnet.workflows.walks import ReadOptions

MOST_SCATTER_M = 0.04
SCATTERED = (
    "Its statures vary more than expected, so each counts for less. The passes may be from several cameras, the floor "
    "may not be flat, or children and adults may mix here."
)
SCALES = {
    "lidar": "Its metres come from a LiDAR that saw the same passes.",
    "given": "Its metres come from the measure that you gave.",
    "passers": "Its metres come from giving its passers the average stature that the other sensors measured.",
    "enrolled": "Its metres come from giving its passers the average stature of the people enrolled by LiDAR.",
    "assumed": "Its metres assume adults. Survey a LiDAR too, or pass --height or --stature, to make them true.",
}


@dataclass
class Surveyed:
    sensors: list[dict[str, Any]] = field(default_factory=list)
    links: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def survey_site(
    gallery: Gallery, seen: Sequence[Passers], *, height: float | None = None, stature: float | None = None
) -> Surveyed:
    """Survey each sensor, and link those that saw the same passes. All are stored, or none.

    The first camera's `height` over the floor, or its passers' average `stature`, gives it true metres.
    """
    names, done = [clean_sensor(passers.name) for passers in seen], Surveyed()
    if len(set(names)) < len(names):
        raise TcfdnetError("Give each sensor a name of its own.")
    check_measures(height, stature)
    surveys = [survey_of(gallery.model, passers.walks, passers.name) for passers in seen]
    if height or stature:
        if (optics := surveys[0].optics) and surveys[0].stature:
            factor = height / optics.camera.height if height else (stature or 0) / surveys[0].stature
            surveys[0] = to_scale(surveys[0], factor, "given")
        else:
            done.warnings.append(f"{names[0]} is no camera whose mounting is known, so the measure given is not used.")

    links = _linked(seen, surveys, done.warnings)
    if _rescaled(surveys, links, seen):
        links = _linked(seen, surveys, [])

    gallery.set_surveys(
        {name: (passers.modality, survey) for name, passers, survey in zip(names, seen, surveys, strict=True)},
        {(names[one], names[other]): (paired.linked.link, paired.dated) for (one, other), paired in links.items()},
    )
    done.sensors = [_outline(gallery, name, passers) for name, passers in zip(names, seen, strict=True)]
    done.links = [link_outline(names[one], names[other], paired) for (one, other), paired in links.items()]
    done.warnings += [warning for passers in seen for warning in passers.warnings]
    return done


@dataclass
class PairedPasses:
    passes: list[list[Walk]] = field(default_factory=list)  # each with a walk from every sensor that surely saw it
    links: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def paired_passes(named: Mapping[str, Sequence[Path]], options: ReadOptions) -> PairedPasses:
    """Needs no gallery and no model. Of a recording with both kinds of sensor, the first name takes the camera."""
    if len(named) < 2:
        raise TcfdnetError("Name two sensors or more that saw the same passes, such as door=a.mp4 hall=b.bag.")
    kinds = chain([Modality.CAMERA], repeat(Modality.LIDAR))
    return passes_of([read_passers(name, named[name], options, kind) for name, kind in zip(named, kinds, strict=False)])


def passes_of(seen: Sequence[Passers]) -> PairedPasses:
    surveys, found, groups = [survey_mounting(passers.walks) for passers in seen], PairedPasses(), dict[Walk, tuple]()
    links = _linked(seen, surveys, found.warnings)
    if not links:
        raise TcfdnetError(" ".join([*found.warnings, *(doubt for survey in surveys for doubt in survey.doubts)]))
    for (one, other), paired in links.items():
        found.links.append(link_outline(seen[one].name, seen[other].name, paired))
        for pair in paired.pairs:
            joined = tuple(dict.fromkeys(member for walk in pair for member in groups.get(walk, (walk,))))
            groups |= dict.fromkeys(joined, joined)
    found.passes = [list(group) for group in dict.fromkeys(groups.values())]
    found.warnings += [warning for passers in seen for warning in passers.warnings]
    found.unreadable = [error for passers in seen for error in passers.unreadable]
    return found


def _linked(seen: Sequence[Passers], surveys: list[Survey], warnings: list[str]) -> dict[tuple[int, int], Paired]:
    links = {}
    for one, other in combinations(range(len(seen)), 2):
        try:
            links[one, other] = pair_passers(seen[one], seen[other], [surveys[one], surveys[other]])
        except TcfdnetError as error:
            warnings.append(f"{seen[one].name} and {seen[other].name} are not linked. {error}")
    return links


def check_measures(height: float | None, stature: float | None) -> None:
    checked_stature(stature, "--stature")
    if height is not None and (stature is not None or not 0.2 <= height <= 100):
        raise TcfdnetError("--height is the camera's over the floor, from 0.2 to 100 metres, in place of --stature.")


def _rescaled(surveys: list[Survey], links: dict[tuple[int, int], Paired], seen: Sequence[Passers]) -> bool:
    """Give each camera the metres of a LiDAR that saw its passes. They outrank a tape, since the two must agree."""
    before = list(surveys)
    for ends, paired in links.items():
        for way in 1, -1:
            camera, lidar = ends[::way]
            if surveys[camera].optics and seen[lidar].modality is Modality.LIDAR:
                pairs = [(pair[::way][0], pair[::way][1]) for pair in paired.pairs]
                surveys[camera] = to_scale_of_lidar(surveys[camera], surveys[lidar], pairs)
    return surveys != before


def _in_site_metres(gallery: Gallery, name: str) -> tuple[Survey, Scale]:
    learned = gallery.learned()
    number, survey = learned.of(name)
    scale = learned.surveys.scale(number)
    if scale.scatter > MOST_SCATTER_M:
        survey = msgspec.structs.replace(survey, doubts=[*survey.doubts, SCATTERED])
    return to_scale(survey, scale.factor, survey.optics.basis) if survey.optics else survey, scale


def _outline(gallery: Gallery, name: str, passers: Passers) -> dict[str, Any]:
    survey, scale = _in_site_metres(gallery, name)
    facts: dict[str, Any] = {"stature_m": survey.stature, "stature_spread_m": survey.stature and survey.stature_spread}
    if survey.optics:
        facts |= _camera_outline(survey.optics, passers) | {"scale": scale.basis}
        facts["stature_error_m"] = np.hypot(facts["stature_error_m"], scale.scatter)
    if floor := survey.floor:
        facts |= {"height_m": floor.height, "tilt_deg": np.degrees(floor.tilt), "floor_scatter_m": floor.scatter}
    facts = {key: round(float(value), 3) if isinstance(value, float) else value for key, value in facts.items()}
    verdict = {"passes": survey.passes, "sure": not survey.doubts, "doubts": survey.doubts}
    return {"sensor": name, "modality": passers.modality.value, **verdict, **facts}


def _figures(optics: Optics, passers: Passers) -> list[Figure]:
    figures = filter(None, map(Figure.of, passers.walks))
    return [figure for figure in figures if optics.camera.at_size(figure.picture)]


def _camera_outline(optics: Optics, passers: Passers) -> dict[str, float]:
    camera, (pitch, roll, zoom, _) = optics.camera, optics.errors
    reading = optics.read(_figures(optics, passers))
    return {
        "pitch_deg": np.degrees(camera.pitch),
        "pitch_error_deg": np.degrees(pitch),
        "roll_deg": np.degrees(camera.roll),
        "roll_error_deg": np.degrees(roll),
        "focal_px": camera.focal,
        "focal_error_px": camera.focal * zoom,
        "distortion": camera.distortion + 0.0,
        "height_m": camera.height,
        "stature_error_m": float(np.median(reading.errors)),
        "pace_m_s": float(np.median(reading.paces)),
    }


def link_outline(first: str, second: str, paired: Paired) -> dict[str, Any]:
    link = paired.linked.link
    return {
        "sensors": [first, second],
        "pairs": len(paired.pairs),
        "offset_s": round(link.offset, 2),
        "turn_deg": round(float(np.degrees(link.turn)), 1),
        "place_m": [round(metres, 2) for metres in link.shift],
        "apart_m": round(float(np.median(list(paired.linked.pairs.values()))), 2),
    }


def floor_picture(gallery: Gallery, passers: Passers) -> bytes | None:
    """A PNG of a surveyed camera's floor grid, if its mounting is known."""
    survey, _ = _in_site_metres(gallery, clean_sensor(passers.name))
    if not (optics := survey.optics):
        return None
    camera, walked = optics.camera, np.concatenate([optics.places(figure) for figure in _figures(optics, passers)])
    caption = (
        f"{'Unsure' if survey.doubts else 'Sure'}: {camera.height:.2f} m up, {np.degrees(camera.pitch):.1f} degrees "
        f"down, from {survey.passes} passes."
    )
    return grid_png(camera, walked, passers.stills, caption)


def describe(done: Surveyed) -> str:
    lines = []
    for sensor in done.sensors:
        lines.append("{sensor}: a {modality}, surveyed from {passes} passes. ".format(**sensor))
        lines[-1] += " ".join(["The survey is unsure.", *sensor["doubts"]]) if sensor["doubts"] else "It is sure."
        if "pitch_deg" in sensor:
            lines += [
                "  {height_m:.2f} m up, pitch {pitch_deg:.1f} ± {pitch_error_deg:.1f}°, roll {roll_deg:.1f} ± "
                "{roll_error_deg:.1f}°, focal length {focal_px:.0f} ± {focal_error_px:.0f} pixels, distortion "
                "{distortion:.2f}.".format(**sensor),
                "  Statures are good to {:.1f} cm. {}".format(100 * sensor["stature_error_m"], SCALES[sensor["scale"]]),
            ]
        if "tilt_deg" in sensor:
            lines.append("  {height_m:.2f} m over the floor, and tilted {tilt_deg:.1f}°.".format(**sensor))
        if sensor["stature_m"]:
            lines.append("  Its passers are {stature_m:.2f} ± {stature_spread_m:.2f} m tall.".format(**sensor))
        if sensor.get("picture"):
            lines.append("  Check the floor grid in {picture}.".format(**sensor))
    return "\n".join([*lines, *map(describe_link, done.links)])


def describe_link(link: dict[str, Any]) -> str:
    return (
        "{0} and {1} share {pairs} passes, whose paths agree to {apart_m} m. The clock of {1} is {offset_s:+} s from "
        "that of {0}, which stands at ({2}, {3}) m on its floor, turned {turn_deg}°."
    ).format(*link["sensors"], *link["place_m"], **link)
