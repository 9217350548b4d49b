"""Running graphs with ONNX Runtime. Nothing else may import it, since its telemetry must be off beforehand."""

import os
from collections.abc import Mapping

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.inference.batching import clips_per_batch
from tcfdnet.inference.folder import StoredModel
from tcfdnet.inference.graphs import how_to_add_graphs
from tcfdnet.walk import Modality

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows has a second kind, which ignores the variable

MOST_THREADS = 8  # a batch is too small to share among more


class OnnxEngine:
    def __init__(self, model: StoredModel, graphs: Mapping[Modality, bytes]) -> None:
        self.model, self.graphs = model, graphs
        self.clips_per_batch = clips_per_batch(model.config, "cpu")
        self.sessions: dict[Modality, onnxruntime.InferenceSession] = {}  # opened when a sensor is first seen

    def __call__(self, clips: np.ndarray, modality: Modality) -> np.ndarray:
        if modality not in self.sessions:
            try:
                self.sessions[modality] = open_session(self.graphs[modality], self.model.weights)
            except Exception as error:  # ONNX Runtime's errors have no narrower base
                remedy = how_to_add_graphs(self.model)
                raise TcfdnetError(f"The model's {modality} graph cannot be run: {error} {remedy}") from error
        return self.sessions[modality].run(None, {"clips": clips})[0]


def open_session(graph: bytes, weights: Mapping[str, np.ndarray]) -> onnxruntime.InferenceSession:
    """The graph can read `weights`, each as a file of its name, and nothing else. No custom operator is loaded."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors are raised, so they need not be printed too
    options.intra_op_num_threads = _threads()
    # Threads that spin between batches would take the cores from reading and preprocessing.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    # Otherwise a tensor that is not among `weights` would be sought in the working folder.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    contents = [array.reshape(-1).view(np.uint8) for array in weights.values()]
    options.add_external_initializers_from_files_in_memory(list(weights), contents, [len(c) for c in contents])
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)


def _threads() -> int:
    """`OMP_NUM_THREADS` is obeyed, as NumPy and PyTorch obey it."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, MOST_THREADS)
