"""OpenGait's pickled walks, read without running anything that a file names.

NumPy's own unpickling trusts its input, so it is never called: the few names that an array's pickle uses
resolve to inert records here, and arrays are rebuilt from those with `np.frombuffer`.
"""

import io
import pickle
import pickletools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.limits import MAX_FRAMES, MAX_WALK_BYTES
from tcfdnet.walk import DEFAULT_FPS, Form, Modality, Walk
from tcfdnet.walk.checks import refuse_too_many_frames, refuse_too_short
from tcfdnet.walk.coordinates import Coordinates, xyz_of
from tcfdnet.walk.masks import grey_levels

MAX_OPCODES = 40 * MAX_FRAMES  # an array takes about 25
# A walk needs none of these, and hashing a crafted key can exhaust the stack.
_HASHING_OPCODES = {"DICT", "EMPTY_DICT", "SETITEM", "SETITEMS", "EMPTY_SET", "ADDITEMS", "FROZENSET"}
_ALIGNED, _ALIGNED_AND_CUT = (64, 64), (64, 44)
_MAX_POINT_FIELDS = 8


class _Dtype:
    def __init__(self, code: str, *_flags: object) -> None:
        self.code, self.byte_order = code, "="

    def __setstate__(self, state: tuple) -> None:
        self.byte_order = state[1]


class _Array:
    def __init__(self, *_placeholder: object) -> None:
        pass

    def __setstate__(self, state: tuple) -> None:
        _version, self.shape, self.dtype, self.fortran, self.content = state

    @classmethod
    def from_buffer(cls, content: bytes, dtype: _Dtype, shape: tuple, order: str, axes: Any = None) -> "_Array":
        array = cls()
        array.__setstate__((1, shape, dtype, order == "F", content))
        array.axes = axes
        return array

    axes: tuple[int, ...] | None = None  # protocol 5 stores a transposed array in its memory order

    def build(self) -> np.ndarray:
        if not re.fullmatch(r"[buif]\d", self.dtype.code):
            raise ValueError("its arrays do not hold plain numbers")
        content = self.content.encode("latin1") if isinstance(self.content, str) else self.content
        flat = np.frombuffer(content, np.dtype(self.dtype.code).newbyteorder(self.dtype.byte_order))
        array = flat.reshape(self.shape, order="F" if self.fortran else "C")
        return array if self.axes is None else array.transpose(self.axes)


_STAND_INS = {
    "numpy.ndarray": _Array,
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.numeric._frombuffer": _Array.from_buffer,
    "_codecs.encode": lambda text, _encoding: text,  # protocol 2 stores bytes as Latin-1 text
    "__builtin__.bytes": lambda: b"",
    "builtins.bytes": lambda: b"",
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        wanted = f"{module}.{name}".replace("numpy._core.", "numpy.core.")
        if wanted not in _STAND_INS:
            raise ValueError(f"it would run code ({wanted[:80]!r}), and only plain arrays are loaded")
        return _STAND_INS[wanted]


def _check_opcodes(content: bytes) -> None:
    """Read through once, so that no length or index in the file can make the unpickler allocate."""
    stream = io.BytesIO(content)
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
            if opcode.name in _HASHING_OPCODES:
                raise TypeError("it holds a dictionary, set or object, and only plain arrays are loaded")
            size = argument if isinstance(argument, int) else 0
            too_far = opcode.name.endswith("PUT") or opcode.name == "FRAME"
            if count > MAX_OPCODES:
                raise TypeError(f"it holds more than the limit of {MAX_FRAMES:,} frames")
            if too_far and size > len(content):
                raise ValueError
    except ValueError:
        raise ValueError("it is cut off, damaged or not a pickle") from None


def _build(loaded: object) -> np.ndarray | list[np.ndarray]:
    if isinstance(loaded, _Array):
        if not isinstance(loaded.content, list):
            return loaded.build()
        loaded = loaded.content  # an array of objects, as NumPy makes from clouds of unequal size
    if not isinstance(loaded, list | tuple) or not all(isinstance(frame, _Array) for frame in loaded):
        raise ValueError("it holds neither an array nor a list of arrays")
    # A pickle can name one array many times over.
    if sum(len(frame.content) for frame in loaded) > MAX_WALK_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MAX_WALK_BYTES >> 30} GiB")
    return [frame.build() for frame in loaded]


def read_pickled_arrays(path: Path) -> np.ndarray | list[np.ndarray]:
    """The array, or list of arrays, that a pickle holds."""
    try:
        size = path.stat().st_size
        if size == 0:
            raise ValueError("the file is empty")
        if size > MAX_WALK_BYTES:
            raise ValueError(f"it is over the limit of {MAX_WALK_BYTES >> 30} GiB")
        content = path.read_bytes()
        _check_opcodes(content)
        return _build(_Unpickler(io.BytesIO(content), encoding="latin1").load())
    except OSError as error:
        raise TcfdnetError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise TcfdnetError(f"Cannot read {path}: {error}.") from error


def read_pickled_walk(
    path: Path, fps: float | None = None, *, units: str = "m", up: str = "z", sensor_at: Sequence[float] | None = None
) -> Walk:
    """Read silhouettes, depth images or clouds, told apart by shape and type, and checked like any walk."""
    form, frames, fps = _read_frames(Path(path), fps)
    if form is Form.CLOUDS:
        return Walk.from_points(frames, fps, str(path), units=units, up=up, sensor_at=sensor_at)
    if form is not Form.DEPTH_IMAGES and "Sils_aligned" not in Path(path).name:
        return Walk.from_masks(frames, fps, str(path))
    # RGB crops have the shape of depth images, but not their black background.
    if np.mean([np.count_nonzero(frame) / frame.size for frame in frames]) > 0.85:
        raise _not_a_walk(path, frames[0], "images with no black background, such as photographs, of ")
    refuse_too_short(sum(bool(frame.any()) for frame in frames), len(frames), str(path))
    return Walk(form, frames, fps, str(path))


def read_released_walk(path: Path, fps: float | None = None, **coordinates: Any) -> Walk:
    """Read a benchmark's file as it is. Its protocol counts every walk, however short or oddly shaped."""
    form, frames, fps = _read_frames(path, fps)
    if form is Form.CLOUDS:
        standardise = Coordinates(**coordinates).standardise
        frames = [standardise(xyz_of(frame, str(path))) for frame in frames]
    return Walk(form, frames, fps, str(path))


def _read_frames(path: Path, fps: float | None) -> tuple[Form, list[np.ndarray], float]:
    arrays = read_pickled_arrays(path)
    if isinstance(arrays, np.ndarray) and arrays.ndim < 3 and arrays.size:
        raise _not_a_walk(path, arrays)
    refuse_too_many_frames(len(arrays), str(path))
    form, frames = _recognise(path, list(arrays))
    if fps is None:
        # SUSTech1K's synchronised files keep one camera frame for each scan.
        fps = DEFAULT_FPS[Modality.LIDAR if "-sync-" in path.name else form.modality]
    return form, frames, fps


def _recognise(path: Path, frames: list[np.ndarray]) -> tuple[Form, list[np.ndarray]]:
    filled = [frame for frame in frames if frame.size]
    if not filled:
        raise TcfdnetError(f"{path} is empty: it has no frames.")
    if all(f.ndim == 2 and f.dtype.kind == "f" and 3 <= f.shape[1] <= _MAX_POINT_FIELDS for f in filled):
        return Form.CLOUDS, frames
    if all(frame.ndim == 3 for frame in filled):
        images = [np.moveaxis(frame, 0, -1) if len(frame) in (1, 3) else frame for frame in filled]
        if all(image.shape[2] in (1, 3) and (image == image[..., :1]).all() for image in images):
            return _silhouettes(path, [image[..., 0] for image in images])
        if all(image.shape == (*_ALIGNED, 3) and image.dtype == np.uint8 for image in images):
            return Form.DEPTH_IMAGES, images
    if all(frame.ndim == 2 and min(frame.shape) > _MAX_POINT_FIELDS for frame in filled):
        return _silhouettes(path, filled)
    raise _not_a_walk(path, filled[0], f"{len(frames):,} frames like ")


def _silhouettes(path: Path, frames: list[np.ndarray]) -> tuple[Form, list[np.ndarray]]:
    masks = [grey_levels(frame, str(path)) for frame in frames]
    if max(mask.max() for mask in masks) == 1:
        masks = [mask * np.uint8(255) for mask in masks]
    shapes = {mask.shape for mask in masks}
    if shapes == {_ALIGNED_AND_CUT}:
        return Form.SILHOUETTES, [np.pad(mask, ((0, 0), (10, 10))) for mask in masks]
    return Form.SILHOUETTES if shapes == {_ALIGNED} else Form.MASKS, masks


def _not_a_walk(path: Path, example: np.ndarray, found: str = "") -> TcfdnetError:
    return TcfdnetError(
        f"{path} holds {found}{example.dtype} {example.shape}. A walk is masks (T, H, W), "
        "uint8 depth images (T, 3, 64, 64), or a list of floating-point clouds (N, 3)."
    )
