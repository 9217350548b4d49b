import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import tcfdnet
from tcfdnet.data.clips import covering_clips
from tcfdnet.io import write_walk
from tcfdnet.simulate import Population, Rig, simulate_walk


@pytest.mark.parametrize("shipped", [True, False])
def test_the_export_agrees_at_other_batch_sizes_and_lengths(run_cli, tiny_model_folder, tmp_path, shipped):
    folder = None if shipped else tiny_model_folder
    assert run_cli("export", "--out", tmp_path / "exported", *([] if shipped else ["--model", folder]))[0] == 0
    model, rng = tcfdnet.load(folder, engine="reference"), np.random.default_rng(0)
    for count, seconds in (1, 0.8), (3, 4.1):
        pairs = [
            simulate_walk(Population(1).person(i), "00-nm", "045", rng, Rig(seconds=seconds)) for i in range(count)
        ]
        for walks in zip(*pairs, strict=True):
            graph, frames = tmp_path / f"exported/{walks[0].modality}.onnx", np.stack(list(map(model.frames_of, walks)))
            inputs = {"frames": frames, "clips": covering_clips(model.config, frames.shape[1], 10)}
            assert onnxruntime.InferenceSession(graph).run(None, inputs)[0] == pytest.approx(
                model.embed(walks), abs=2e-4
            )
    assert b"network.py" not in graph.read_bytes()

    write_walk(walks[0], tmp_path / "demo/walks/walker-01-lidar.npz")
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
    example = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[-1]
    script = f"import sys\nsys.modules['torch'] = None\n{example}\nprint(embeddings.ravel()[0])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert float(printed) == pytest.approx(model.embed(walks)[0, 0, 0], abs=2e-4)
