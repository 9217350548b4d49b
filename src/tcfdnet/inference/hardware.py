"""What this machine can do."""

import os

import torch

from tcfdnet.errors import TcfdnetError


def choose_device(name: str) -> torch.device:
    """Under `torchrun`, a plain `cuda` is this process's own GPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name not in present:
        raise TcfdnetError(f"There is no device {name!r} here. Choose from: auto, {', '.join(present)}.")
    return torch.device(name)


def has_native_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def has_fast_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()
