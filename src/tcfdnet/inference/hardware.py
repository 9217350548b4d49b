"""What this machine can do."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tcfdnet.errors import TcfdnetError

log = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    """Under `torchrun`, a plain `cuda` is this process's own GPU."""
    if automatic := name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name not in present:
        raise TcfdnetError(f"There is no device {name!r} here. Choose from: auto, {', '.join(present)}.")
    if name == "cpu" or not (trouble := _lack_of_kernels(name)):
        return torch.device(name)
    if not automatic:
        raise TcfdnetError(f"{trouble} Or choose --device cpu.")
    log.warning("%s Until then, the CPU is used.", trouble)
    return torch.device("cpu")


def _lack_of_kernels(name: str) -> str:
    """A binary runs on later cards of its own generation, and PTX on all later ones."""
    major, minor = torch.cuda.get_device_capability(name)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built or any(  # AMD's cards are listed in another way
        (int(large), int(small)) <= (major, minor) and (kind == "compute" or int(large) == major)
        for kind, large, small in built
    ):
        return ""
    return (
        f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(name)}, whose compute "
        f"capability is {major}.{minor}. Install a build that has, from https://pytorch.org/get-started/locally/."
    )


@contextmanager
def memory_advice(remedy: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # CUDA itself reports it, when another program has left no room even to start.
        if not (isinstance(error, torch.OutOfMemoryError) or "CUDA error: out of memory" in str(error)):
            raise
        raise TcfdnetError(f"The GPU ran out of memory. {remedy}") from error


def has_native_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def has_fast_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()
