import pytest

from tcfdnet import TcfdnetError
from tcfdnet.data.splits import read_split
from tcfdnet.data.store import Split


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_split_reads_the_same_however_windows_saved_it(tmp_path, encoding):
    path = tmp_path / "split.json"
    path.write_bytes('{\r\n"TRAIN_SET": ["b", "Zoë ", "b"],\r\n"TEST_SET": ["007"]}\r\n'.encode(encoding))
    assert read_split(path) == Split(["Zoë", "b"], ["007"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1"),
        ('{"TRAIN_SET": [7], "TEST_SET": []}', r"Expected `str`, got `int`.*TRAIN_SET"),
        ('{"TRAIN_SET": []}', "missing required field `TEST_SET`"),
        ('{"TRAIN_SET": ["a"], "TEST_SET": ["a"]}', "both TRAIN_SET and TEST_SET: 'a'"),
        ('{"TRAIN_SET": [], "TEST_SET": ["a"], "TEST_SET": []}', "key twice"),
        ('{"TRAIN_SET": ["\\ud800"], "TEST_SET": []}', "surrogate"),
        pytest.param("[" * 100_000, "Stack overflow", id="deep"),
    ],
)
def test_a_bad_split_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "split.json").write_text(text)
    with pytest.raises(TcfdnetError, match=rf"split\.json.*{cause}"):
        read_split(tmp_path / "split.json")


@pytest.mark.shared
@pytest.mark.parametrize(("name", "sizes"), [("SUSTech1K", [250, 800, 0, 0]), ("FreeGait", [500, 695, 3571, 691])])
def test_the_official_splits_are_read(shared, name, sizes):
    split = read_split(shared / "splits" / f"{name}.json")
    assert list(map(len, (split.train, split.test, split.probe_keys, split.gallery_keys))) == sizes
