import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tcfdnet
from tcfdnet import TcfdnetError, Walk
from tcfdnet.config import ModelConfig
from tcfdnet.data.clips import covering_clips
from tcfdnet.data.store import Store
from tcfdnet.simulate import Population, Rig, simulate_walk
from tcfdnet.simulate.scene import turned


@pytest.fixture(scope="module")
def walks():
    rng = np.random.default_rng(0)
    sites = Rig(seconds=1), Rig(seconds=3, camera_fps=30), Rig(seconds=1.7, beams=(32,))
    return [
        w for i, site in enumerate(sites) for w in simulate_walk(Population(5).person(i), "00-nm", "045", rng, site)
    ]


@pytest.fixture(params=["shipped", "paper's method"])
def folder(request, tiny_model_folder):
    return None if request.param == "shipped" else tiny_model_folder


def cosines(a, b):
    return (a * b).sum(axis=(1, 2)) / np.sqrt((a * a).sum(axis=(1, 2)) * (b * b).sum(axis=(1, 2)))


def test_a_walk_embeds_the_same_alone_or_in_a_mixed_batch(folder, walks):
    model = tcfdnet.load(folder)
    together = model.embed(walks)
    assert (together.dtype, together.shape) == (np.float32, (6, *model.shape))
    assert cosines(together, np.concatenate([model.embed([walk]) for walk in walks])).min() > 0.9999
    assert model.embed([]).shape == (0, *model.shape)


@pytest.mark.parametrize("engine", ["onnx", "pytorch"])
def test_each_engine_agrees_with_the_reference(folder, walks, engine):
    tuned, reference = (tcfdnet.load(folder, "cpu", name).embed(walks) for name in (engine, "reference"))
    assert cosines(tuned, reference).min() > 0.9999


def test_bearing_and_point_order_do_not_change_the_embedding(folder, walks):
    moved = Walk.from_points([turned(cloud, 2.5)[::-1] for cloud in walks[3].frames])
    assert cosines(*tcfdnet.load(folder).embed([walks[3], moved])[:, None]) > 0.9995


def test_packed_and_raw_walks_embed_alike(tiny_model, simulated):
    store = Store(simulated)
    packed = tiny_model.embed_packed(store, store.entries[:3], tcfdnet.Modality.LIDAR)
    assert np.array_equal(packed, tiny_model.embed([store.clouds(entry) for entry in store.entries[:3]]))


def test_the_shipped_model_knows_unseen_people_across_sensors():
    model, rng, people = tcfdnet.load(), np.random.default_rng(0), map(Population(987).person, range(20))
    pairs = [(simulate_walk(p, "00-nm", "045", rng)[0], simulate_walk(p, "01-nm", "270", rng)[1]) for p in people]
    camera, lidar = (model.embed(side) for side in zip(*pairs, strict=True))
    assert (model.distance(camera, lidar).argmin(axis=1) == np.arange(20)).mean() >= 0.7


@given(st.integers(1, 400), st.sampled_from([8, 10, 25, 30, 60]))
def test_clips_of_single_frames_cover_the_walk_and_each_spans_most_of_a_stride(frames, fps):
    clips = covering_clips(ModelConfig(), frames, fps)
    assert set(clips.ravel()) == set(range(frames))
    assert (np.ptp(clips, axis=1) >= 0.8 * min(frames, 1.2 * fps) - 1).all()


@given(st.integers(60, 400), st.sampled_from([10, 30, 60]))
def test_stance_clips_run_at_ten_frames_a_second_from_end_to_end(frames, fps):
    clips = covering_clips(ModelConfig(stance_window=10), frames, fps)
    assert (clips.min(), clips.max()) == (0, frames - 1)
    assert (np.diff(clips) == fps // 10).all()


@given(st.integers(5, 40), st.sampled_from([2, 3, 6]))
def test_rhythm_sees_the_same_moments_of_a_short_walk_at_any_frame_rate(last, factor):
    config = ModelConfig(frames=12, stance_window=12, rhythm=True)
    slow, fast = (covering_clips(config, last * times + 1, 10 * times)[0] for times in (1, factor))
    assert np.array_equal(fast, factor * slow)


def test_one_second_and_eight_frames_is_enough(tiny_model, walks):
    assert (
        len(tiny_model.embed([Walk.from_masks(walks[0].frames[:8], fps=8), Walk.from_masks(walks[2].frames[:30])])) == 2
    )


def test_short_blank_and_empty_walks_are_refused(tiny_model, walks):
    masks = np.array(walks[0].frames)
    for frames, message in (masks[:4], "too short"), (0 * masks, "blank"), (masks[:0], "empty"):
        with pytest.raises(TcfdnetError, match=message):
            tiny_model.embed([Walk.from_masks(frames, fps=10)])


@pytest.mark.parametrize(("options", "message"), [({"device": "tpu"}, "no device"), ({"engine": "x"}, "no engine")])
def test_bad_options_are_refused(tiny_model_folder, options, message):
    with pytest.raises(TcfdnetError, match=message):
        tcfdnet.load(tiny_model_folder, **options)


def test_damaged_and_newer_models_are_refused(tiny_model_folder, tmp_path):
    with pytest.raises(TcfdnetError, match="Did you mean"):
        tcfdnet.load(tiny_model_folder.parent)
    copy = shutil.copytree(tiny_model_folder, tmp_path / "model")
    (copy / "weights.safetensors").write_bytes((copy / "weights.safetensors").read_bytes()[:9000])
    with pytest.raises(TcfdnetError, match="damaged"):
        tcfdnet.load(copy)
    (copy / "model.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(TcfdnetError, match="Upgrade"):
        tcfdnet.load(copy)


def test_importing_the_commands_loads_neither_numpy_nor_pytorch():
    probe = "import sys, tcfdnet.cli; print({'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"
