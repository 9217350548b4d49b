"""Where training takes its frames from: the disk, or a copy in a GPU's memory."""

import numpy as np
import torch
from torch import Tensor

from tcfdnet.data.store import Entry, Store
from tcfdnet.preprocess.rendition import SIZE, Rendition

GPU_SHARE = 0.25  # of its free memory, for each sensor; the rest is the network's


class Frames:
    """One rendition of some walks, read from the disk as it is needed."""

    def __init__(self, store: Store, entries: list[Entry], kind: Rendition, pinned: bool = False) -> None:
        self.store, self.entries, self.kind, self.pinned = store, entries, kind, pinned

    def length(self, walk: int) -> tuple[int, float]:
        """A walk's number of frames, and their rate."""
        if span := self.entries[walk].spans.get(self.kind):
            return span.frames, span.fps
        frames, fps = self.store.rendered(self.entries[walk], self.kind)
        return len(frames), fps

    def take(self, walks: np.ndarray, numbers: np.ndarray) -> Tensor:
        """The frames `numbers` (rows, length) of `walks` (rows,), as uint8 (rows, length, channels, 64, 64)."""
        clips = torch.empty(*numbers.shape, self.kind.channels, SIZE, SIZE, dtype=torch.uint8, pin_memory=self.pinned)
        for clip, walk, own in zip(clips.numpy(), walks, numbers, strict=True):
            entry, first = self.entries[walk], int(own.min())
            if self.kind in entry.spans:
                clip[:] = self.store.frames(entry, self.kind, first, int(own.max()) + 1)[own - first]
            else:
                clip[:] = self.store.rendered(entry, self.kind)[0][own]
        return clips


class FramesOnDevice(Frames):
    """Every walk end to end in one tensor, so that a step sends the device only frame numbers."""

    def __init__(self, store: Store, entries: list[Entry], kind: Rendition, device: torch.device) -> None:
        super().__init__(store, entries, kind)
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
        return Frames(store, entries, kind)
    free, _ = torch.cuda.mem_get_info(device)
    unpacked = any(entry.offers(kind) and kind not in entry.spans for entry in entries)
    if unpacked or sum(_lengths(entries, kind)) * kind.channels * SIZE * SIZE > GPU_SHARE * free:
        return Frames(store, entries, kind, pinned=True)
    return FramesOnDevice(store, entries, kind, device)


def _lengths(entries: list[Entry], kind: Rendition) -> list[int]:
    return [entry.spans[kind].frames if kind in entry.spans else 0 for entry in entries]
