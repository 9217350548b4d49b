"""Other CPU engines against ours, on the paper's network with random weights. Preprocessing is left out.

pip install openvino; python benchmarks/engines.py [ENGINE...]
"""

import os
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization

from tcfdnet import Modality
from tcfdnet.bench.embedding import simulated_walks
from tcfdnet.bench.networks import network_to_time
from tcfdnet.bench.timing import spread, take_turns
from tcfdnet.config import load_recipe
from tcfdnet.inference.engines import TorchEngine, tuned_engine
from tcfdnet.preprocess import Rendition, render

CONFIG = load_recipe("paper", ["model.neutral_start=false"]).model
FOLDER = tempfile.TemporaryDirectory()
# One batch to time, and another person's to calibrate on.
CLIPS, CALIBRATION = np.split(
    np.concatenate([render(walk, Rendition.DEPTH) for walk in simulated_walks(4)[1::2]]).reshape(8, 10, 3, 64, 64), [6]
)


class Embedder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = network_to_time(CONFIG).eval()

    def forward(self, clips):
        return self.network({Modality.LIDAR: clips.float()}).embeddings


def ours(name, compiled=False):
    engine = (tuned_engine if name == "auto" else TorchEngine)(network_to_time(CONFIG), torch.device("cpu"))
    if compiled:
        engine.network.to(memory_format=torch.channels_last).compile(options={"freezing": True})
    return partial(engine, modality=Modality.LIDAR)


@cache
def graph(int8):
    path = Path(FOLDER.name, f"{int8}.onnx")
    if not int8:
        free = [{0: torch.export.Dim.DYNAMIC}]
        torch.onnx.export(Embedder().eval(), (torch.from_numpy(CLIPS),), path, dynamic_shapes=free, verbose=False)
        return path

    class Samples(quantization.CalibrationDataReader):
        get_next = partial(next, iter([{"clips": CALIBRATION}]), None)

    quantization.quantize_static(
        graph(False),
        path,
        Samples(),
        op_types_to_quantize=["Conv", "MatMul"],
        per_channel=True,
        reduce_range=not torch.cpu._is_vnni_supported(),
        activation_type=quantization.QuantType.QUInt8,
    )
    return path


def onnx_runtime(int8):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # or it slows the next engine's turn
    session = onnxruntime.InferenceSession(graph(int8), options)
    return lambda clips: session.run(None, {"clips": clips})[0]


def open_vino(int8):
    # OpenVINO's converter reports usage. Its runtime reads ONNX without it.
    sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None
    import openvino

    model = openvino.Core().compile_model(graph(int8), "CPU")
    return lambda clips: model([clips])[0]


ENGINES = {
    "auto": partial(ours, "auto"),
    "compiled": partial(ours, "reference", compiled=True),
    "onnxruntime": partial(onnx_runtime, False),
    "onnxruntime-int8": partial(onnx_runtime, True),
    "openvino": partial(open_vino, False),
    "openvino-int8": partial(open_vino, True),
}

if __name__ == "__main__":
    engines = {"reference": ours("reference")} | {name: ENGINES[name]() for name in sys.argv[1:] or ENGINES}
    outputs = np.array([engine(CLIPS).reshape(len(CLIPS), -1) for engine in engines.values()])
    outputs /= np.linalg.norm(outputs, axis=2, keepdims=True)
    times = take_turns([partial(engine, CLIPS) for engine in engines.values()], 3)
    for name, seconds, output in zip(engines, times, outputs, strict=True):
        print(f"{name}: {spread(times[0] / seconds)}x; least cosine {np.vecdot(output, outputs[0]).min():.5f}")
