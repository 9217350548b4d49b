"""Where training takes its frames from: the disk, or a copy in a GPU's memory."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from tcfdnet.data.store import Entry, Store
from tcfdnet.preprocess.rendition import SIZE, Rendition

GPU_SHARE = 0.25  # of its free memory, for each sensor; the rest is the network's


class Frames(Protocol):
    def take(self, walks: np.ndarray, numbers: np.ndarray) -> Tensor:
        """The frames `numbers` (rows, length) of `walks` (rows,), as uint8 (rows, length, channels, 64, 64)."""


class FramesOnDisk:
    def __init__(self, store: Store, entries: list[Entry], kind: Rendition, pinned: bool = False) -> None:
        self.store, self.entries, self.kind, self.pinned = store, entries, kind, pinned

    def take(self, walks: np.ndarray, numbers: np.ndarray) -> Tensor:
        clips = torch.empty(*numbers.shape, self.kind.channels, SIZE, SIZE, dtype=torch.uint8, pin_memory=self.pinned)
        for clip, walk, own in zip(clips.numpy(), walks, numbers, strict=True):
            first = int(own.min())
            clip[:] = self.store.frames(self.entries[walk], self.kind, first, int(own.max()) + 1)[own - first]
        return clips


class FramesOnDevice:
    """Every walk end to end in one tensor, so that a step sends the device only frame numbers."""

    def __init__(self, store: Store, entries: list[Entry], kind: Rendition, device: torch.device) -> None:
        self.starts = np.cumsum([0, *_lengths(entries, kind)])
        self.frames = torch.empty(self.starts[-1], kind.channels, SIZE, SIZE, dtype=torch.uint8, device=device)
        for entry, start, stop in zip(entries, self.starts, self.starts[1:], strict=False):
            if stop > start:
                self.frames[start:stop] = torch.from_numpy(store.frames(entry, kind))

    def take(self, walks: np.ndarray, numbers: np.ndarray) -> Tensor:
        rows = torch.from_numpy(self.starts[walks, None] + numbers)
        return self.frames[rows.to(self.frames.device, non_blocking=True)]


def frames_for(store: Store, entries: list[Entry], kind: Rendition, device: torch.device) -> Frames:
    """A GPU holds the frames if they fit. A CPU gains nothing by it, as the system caches the files."""
    if device.type != "cuda":
        return FramesOnDisk(store, entries, kind)
    free, _ = torch.cuda.mem_get_info(device)
    if sum(_lengths(entries, kind)) * kind.channels * SIZE * SIZE > GPU_SHARE * free:
        return FramesOnDisk(store, entries, kind, pinned=True)
    return FramesOnDevice(store, entries, kind, device)


def _lengths(entries: list[Entry], kind: Rendition) -> list[int]:
    return [entry.spans[kind].frames if kind in entry.spans else 0 for entry in entries]
