import msgspec
import pytest

from tcfdnet import TcfdnetError
from tcfdnet.config import Recipe, load_recipe, recipe_names


def test_the_paper_recipe_is_the_defaults():
    recipe = load_recipe("paper")
    assert recipe == Recipe()
    assert (recipe.model.grid, recipe.model.embedding_shape) == ((16, 16), (16, 256))


@pytest.mark.parametrize("name", recipe_names())
def test_shipped_recipes_survive_being_recorded(name):
    recipe = load_recipe(name)
    assert msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe) == recipe


def test_a_recipe_saved_on_windows_extends_another(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "paper-small"\n[train]\nseed = 3')
    (tmp_path / "mine.toml").write_bytes('\ufeffextends = "base.toml"\r\n[train]\r\nsteps = 7\r\n'.encode())
    recipe = load_recipe(tmp_path / "mine.toml", ["model.fse=False", "model.widths=[8,8,8,8]", r"model.tower=C:\m\007"])
    assert (recipe.train.steps, recipe.train.seed, recipe.model.stem_stride) == (7, 3, 2)
    assert (recipe.model.fse, recipe.model.dim, recipe.model.tower) == (False, 8, r"C:\m\007")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.stpes=3", "Did you mean train.steps"),
        ("steps", "key=value"),
        ("train.steps=many", "train.steps"),
        ("model.top_k=0", ">= 1.*model.top_k"),
        ("train.learning_rate=nan", "train.learning_rate"),
        ("model.vit=false", "mf .* must be off"),
        ("model.parts=5", "parts must divide"),
        ("model.rhythm=true", "rhythm needs a stance_window"),
        ('train.muon_blocks=["restnet"]', "restnet.*muon_blocks"),
        ("train.paired=false", "needs train.paired"),
    ],
)
def test_bad_settings_are_named(setting, message):
    with pytest.raises(TcfdnetError, match=message):
        load_recipe("paper", [setting])


def test_contrasting_walks_needs_both_sensors_to_show_the_same_ones():
    with pytest.raises(TcfdnetError, match=r"walks needs train\.paired"):
        load_recipe("plus", ["loss.contrast_between=walks"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[train", "TOML"),
        ("# nothing", "holds no settings"),
        ('extends = ""', "extends nothing"),
        ('extends = "r.toml"', "extends itself"),
        ('extends = "x"', "shipped recipe"),
        ("[trian]\nsteps=1", "train.steps"),
    ],
)
def test_bad_files_are_named(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(TcfdnetError, match=message):
        load_recipe(tmp_path / "r.toml")
