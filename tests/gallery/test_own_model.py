"""A gallery goes on working with the model that made it."""

import base64
import json
import shutil
from pathlib import Path

import pytest

import tcfdnet
from tcfdnet import Gallery, Modality, TcfdnetError
from tcfdnet.gallery import kept
from tcfdnet.io import write_walk
from tcfdnet.shipped import shipped_models
from tcfdnet.workflows.sample import probe_walks


@pytest.fixture(scope="module")
def walk():
    return probe_walks(0)[Modality.CAMERA]


@pytest.fixture
def custom(tmp_path, walk):
    """A folder with two models, and a gallery that was made with the one in `plus`."""
    home = tmp_path / "home"
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "version-1.zip", home)
    Gallery(home / "site.db", tcfdnet.load(home / "plus/model")).enroll("Ada", walk)
    return home


def nearest(path, walk):
    return Gallery(path, tcfdnet.load()).identify(walk).candidates[0].name


@pytest.mark.parametrize("fingerprint", shipped_models())
def test_the_default_model_gives_way_to_any_shipped_one(fingerprint, custom, walk, tmp_path):
    Gallery(tmp_path / "old.db", tcfdnet.load(shipped_models()[fingerprint])).enroll("Ada", walk)
    later = tcfdnet.load(custom / "plus/model")
    with pytest.raises(TcfdnetError, match="made by another model"):
        Gallery(tmp_path / "old.db", later)
    later.is_default = True
    gallery = Gallery(tmp_path / "old.db", later)
    assert gallery.model.fingerprint == fingerprint
    assert gallery.identify(walk).candidates[0].name == "Ada"


def test_a_format_1_gallery_of_the_first_shipped_model_embeds_as_it_did(tmp_path):
    """That release wrote the file. Never regenerate it."""
    gallery = Gallery(shutil.copy(Path(__file__).with_name("version-1-shipped.db"), tmp_path), tcfdnet.load())
    assert [person.lidar_walks for person in gallery.people()] == [2] * 6
    stored = gallery.export("Walker 01")["walks"][-1]
    again = kept.unpack(base64.b64decode(stored["kept_npz_base64"]))
    assert gallery.embed([again])[0].embedding[0] == pytest.approx(stored["embedding"][0], abs=0.01)
    assert gallery.identify(again).candidates[0].name == "Walker 01"
    assert gallery.enroll("Walker 01", again).repeated == 1


def test_the_commands_find_a_custom_model_with_no_option(custom, walk, run_cli):
    write_walk(walk, custom / "walk.npz")
    status, out, error = run_cli("identify", custom / "site.db", custom / "walk.npz", "--json")
    assert status == 0, error
    assert json.loads(out)[0]["candidates"][0]["name"] == "Ada"
    status, _, error = run_cli("identify", custom / "site.db", custom / "walk.npz", "--model", custom / "paper/model")
    assert (status, "made by another model" in error) == (2, True)


def test_a_gallery_can_be_moved_with_its_model_or_without(custom, walk, tmp_path):
    assert nearest(shutil.copy(custom / "site.db", tmp_path), walk) == "Ada"
    assert nearest(custom.rename(tmp_path / "moved") / "site.db", walk) == "Ada"


def test_a_moved_model_is_named_once(custom, walk):
    (custom / "plus").rename(custom / "elsewhere")
    (custom / "paper").rename(custom / "plus")
    with pytest.raises(TcfdnetError, match=r"now holds another one.*--model"):
        nearest(custom / "site.db", walk)
    Gallery(custom / "site.db", tcfdnet.load(custom / "elsewhere/model"))
    assert nearest(custom / "site.db", walk) == "Ada"
