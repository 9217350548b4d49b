import os
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st
from prepare.released import rendered, simulated

from tcfdnet import TcfdnetError
from tcfdnet.io.pickles import read_pickled_arrays, read_pickled_walk
from tcfdnet.walk import Form


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pickles")

    def save(value, name="walk.pkl", protocol=4):
        (folder / name).write_bytes(value if isinstance(value, bytes) else pickle.dumps(value, protocol))
        return folder / name

    return save


@given(
    numpy_st.arrays(
        st.sampled_from(["u1", "<i4", ">f8", "f2", "?"]), numpy_st.array_shapes(min_dims=3, max_dims=3, min_side=0)
    ),
    st.permutations(range(3)),
    st.integers(0, 5),
)
def test_arrays_come_back_as_pickle_itself_gives_them(saved, array, axes, protocol):
    array = array.transpose(axes)
    np.testing.assert_array_equal(read_pickled_arrays(saved(array, protocol=protocol)), array)


def test_numpy_1_spelling_and_object_arrays_are_read(saved):
    ragged = np.array([np.ones((2, 3)), np.zeros((1, 3))], object)
    old = pickle.dumps(ragged, 2).replace(b"numpy._core", b"numpy.core")
    assert [cloud.tolist() for cloud in read_pickled_arrays(saved(old))] == [[[1] * 3] * 2, [[0] * 3]]


def test_each_kind_is_told_by_its_content(saved):
    (camera, lidar), (silhouettes, depths) = simulated("0000", 0), rendered("0000", 0)
    last = depths.transpose(0, 2, 3, 1)
    cases = [
        (silhouettes, Form.SILHOUETTES, 30, silhouettes[0] > 127),
        (np.array(camera.frames) > 0, Form.MASKS, 30, camera.frames[0] > 127),
        (depths, Form.DEPTH_IMAGES, 10, last[0] > 127),
        (last, Form.DEPTH_IMAGES, 10, last[0] > 127),
        (list(lidar.frames), Form.CLOUDS, 10, lidar.frames[0] > 127),
    ]
    for value, form, fps, bright in cases:
        walk = read_pickled_walk(saved(value))
        assert (walk.form, walk.fps, len(walk)) == (form, fps, len(value))
        np.testing.assert_array_equal(walk.frames[0] > 127, bright)


def test_cut_silhouettes_are_padded_and_synchronised_ones_run_at_the_lidars_rate(saved):
    silhouettes = rendered("0000", 0)[0]
    walk = read_pickled_walk(saved(silhouettes[:, :, 10:-10], "14-sync-000-Camera-Sils_aligned.pkl"))
    np.testing.assert_array_equal(walk.frames, silhouettes)
    assert walk.fps == 10


def test_units_apply_to_pickled_clouds(saved):
    clouds = simulated("0000", 0)[1].frames
    walk = read_pickled_walk(saved([1000 * cloud for cloud in clouds]), units="mm")
    np.testing.assert_allclose(walk.frames[0], clouds[0], atol=1e-5)


def test_a_pickle_that_carries_code_is_refused_unrun(saved, tmp_path):
    class Carrier:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(TcfdnetError, match=r"walk\.pkl: it would run code .*mkdir"):
        read_pickled_walk(saved(Carrier()))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "file is empty"),
        (pickle.dumps(np.zeros((9, 64, 64)))[:-500], "cut off"),
        (b"PK\x03\x04", "not a pickle"),
        (b"\x80\x04]r" + struct.pack("<I", 2**31) + b".", "damaged"),
        (b"\x80\x04\x8e" + struct.pack("<Q", 2**40) + b".", "cut off"),
        ({"frames": 1}, "dictionary"),
        ([], "no frames"),
        (np.zeros((0, 64, 64), np.uint8), "no frames"),
        (np.array(["text"]), "plain numbers"),
        (np.ones((9, 2), int), r"int64 \(9, 2\)"),
        (np.random.default_rng(0).integers(1, 255, (9, 64, 64, 3), np.uint8), "photographs"),
        ([np.zeros(2**18)] * 5000, "limit of 8 GiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pickle_is_named_with_its_cause(saved, content, cause):
    with pytest.raises(TcfdnetError, match=rf"walk\.pkl.*{cause}"):
        read_pickled_walk(saved(content))


@given(st.integers(0, 5), st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_corrupted_pickle_gives_numbers_or_a_refusal(saved, protocol, changes):
    content = bytearray(pickle.dumps([np.ones((2, 3)), np.ones((1, 3))], protocol))
    for position, value in changes:
        content[position % len(content)] = value
    try:
        arrays = read_pickled_arrays(saved(bytes(content)))
    except TcfdnetError as error:
        arrays, message = [], str(error)
        assert "walk.pkl" in message
    assert all(array.dtype.kind in "buif" for array in arrays)
