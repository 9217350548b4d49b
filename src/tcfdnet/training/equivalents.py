"""Operations that are traced in another form, which gives the same result."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode


class Equivalents(TorchFunctionMode):
    def __torch_function__(self, function: Callable, _: Any, arguments: Any = (), options: Any = None) -> Any:
        match function, arguments:
            case _ if options:
                return function(*arguments, **options)
            # TorchScript's exporter has no `mT`, and fixes the sizes in `unflatten`.
            case Tensor.mT.__get__, [tensor]:  # type: ignore[attr-defined]
                return tensor.transpose(-2, -1)
            case Tensor.unflatten, [tensor, axis, sizes]:
                axis %= tensor.ndim
                return tensor.reshape(*tensor.shape[:axis], *sizes, *tensor.shape[axis + 1 :])
            # ONNX Runtime does these a pixel at a time, which costs a small network a fifth of its speed.
            case Tensor.flip, [tensor, int(axis)] if tensor.ndim > 2 and axis in (-1, tensor.ndim - 1):
                return _mirrored(tensor)
            case F.avg_pool2d, [maps, int(side)] if maps.shape[-2] % side == maps.shape[-1] % side == 0:
                return _pooled(maps, side)
        return function(*arguments)


def _mirrored(images: Tensor) -> Tensor:
    height, width = map(int, images.shape[-2:])
    columns = images.reshape(-1, height, width).transpose(1, 2)
    return columns.index_select(1, torch.arange(width - 1, -1, -1)).transpose(1, 2).reshape(images.shape)


def _pooled(maps: Tensor, side: int) -> Tensor:
    """Each band of `side` rows is laid out as one row, and multiplied by the means of its squares."""
    height, width = map(int, maps.shape[-2:])
    means = np.tile(np.eye(width // side, dtype=np.float32).repeat(side, axis=0), (side, 1)) / side**2
    return maps.reshape(*maps.shape[:-2], height // side, side * width) @ torch.from_numpy(means)
