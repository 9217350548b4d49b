"""Which engine runs a model: ONNX Runtime, or PyTorch where it is installed and quicker."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

from tcfdnet.errors import TcfdnetError, needs_research_half
from tcfdnet.inference.batching import WIDE, Engine
from tcfdnet.inference.folder import StoredModel
from tcfdnet.inference.graphs import how_to_add_graphs, read_graphs

ENGINES = "auto", "onnx", "pytorch", "reference"
GPU_DRIVERS = "/dev/nvidiactl", "/dev/nvmap", "/dev/kfd"  # NVIDIA's cards, its Jetsons, and AMD's


def engine_for(model: StoredModel, device: str, name: str) -> Engine:
    if name not in ENGINES:
        raise TcfdnetError(f"There is no engine {name!r}. Choose from: {', '.join(ENGINES)}.")
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise TcfdnetError(f"There is no device {device!r}. Choose from: auto, cpu, cuda, cuda:N.")
    graphs, on_gpu = read_graphs(model), device.startswith("cuda")
    if name == "auto":
        quicker = model.config.dim >= WIDE or (device == "auto" and _may_have_a_gpu())
        quicker = quicker and not model.config.own_code  # its graphs run none of that code
        name = "pytorch" if on_gpu or ((quicker or not graphs) and find_spec("torch")) else "onnx"
    if name != "onnx":
        with needs_research_half(f"The device {device}" if on_gpu else f"The engine {name}"):
            from tcfdnet.inference.engines import pytorch_engine

        return pytorch_engine(model, device, tuned=name == "pytorch")
    if on_gpu:
        raise TcfdnetError("The engine onnx runs on the CPU only. For a GPU, choose the engine auto.")
    if not graphs:
        raise TcfdnetError(f"{model.folder} has no graphs to run without PyTorch. {how_to_add_graphs(model)}")
    from tcfdnet.inference.runtime import OnnxEngine

    return OnnxEngine(model, graphs)


def _may_have_a_gpu() -> bool:
    """Asking PyTorch would take longer than a whole `identify`."""
    return any(Path(driver).exists() for driver in GPU_DRIVERS) or bool(shutil.which("nvidia-smi"))
