"""The options that say how to read a recording, which every command that takes one shares."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tcfdnet.cli.options import FpsOption, SensorAtOption, UnitsOption, UpOption
from tcfdnet.errors import TcfdnetError, needs_extra

if TYPE_CHECKING:
    from tcfdnet.io.options import ReadOptions

DETECTOR, MASKER = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"


class Segmenter(StrEnum):
    BACKGROUND = "background"
    LEARNED = "learned"


def _read_options(
    device: str,
    fps: FpsOption = None,
    units: UnitsOption = "m",
    up: UpOption = "z",
    sensor_at: SensorAtOption = None,
    topic: Annotated[list[str] | None, typer.Option(help="A bag's topic to read. Repeatable.")] = None,
    invert: Annotated[bool, typer.Option("--invert", help="The frames are masks, dark on light.")] = False,
    segmenter: Annotated[
        Segmenter, typer.Option(help="background is quick, for a fixed camera; learned downloads two models.")
    ] = Segmenter.BACKGROUND,
    detector: Annotated[str, typer.Option(help="The learned person detector: a hub name or a folder.")] = DETECTOR,
    masker: Annotated[str, typer.Option(help="The learned SAM 2 model: a hub name or a folder.")] = MASKER,
) -> "ReadOptions":
    from tcfdnet.io.options import ReadOptions

    learned = None
    if segmenter is Segmenter.LEARNED:
        from tcfdnet.extract.learned import LearnedSegmenter

        with needs_extra("segmenter", "The learned segmenter"):
            from tcfdnet.inference.hardware import choose_device
        learned = LearnedSegmenter(detector, masker, str(choose_device(device)))
    elif (detector, masker) != (DETECTOR, MASKER):
        raise TcfdnetError("--detector and --masker go with --segmenter learned.")
    return ReadOptions(fps, units, up, sensor_at, topic or (), invert, learned)


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options above in place of a command's `reading`, which it then gets as one `ReadOptions`."""
    _, *options = inspect.signature(_read_options).parameters.values()

    @wraps(command)
    def with_options(**given: Any) -> None:
        chosen = {option.name: given.pop(option.name) for option in options}
        command(**given, reading=_read_options(given["device"], **chosen))

    parameters = list(inspect.signature(command).parameters.values())
    place = [parameter.name for parameter in parameters].index("reading")
    parameters[place : place + 1] = options
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
