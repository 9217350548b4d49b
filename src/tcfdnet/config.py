"""Typed settings, and the TOML recipes that fill them. The defaults are the paper's, where it gives one."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from tcfdnet.errors import TcfdnetError

RECIPES = Path(__file__).parent / "recipes"

STATURE_GRADES = 32

Count = Annotated[int, Meta(ge=1, le=65_536)]
Whole = Annotated[int, Meta(ge=0, le=10**9)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]
Block = Literal[
    "adapter", "stances", "resnet", "rhythm", "measures", "mf", "sw", "texts", "tfd", "fse", "fcs", "merge",
    "encoder", "own",
]  # fmt: skip
OwnClass = Annotated[str, Meta(pattern=r"\A(\w+(\.\w+)*:\w+)?\Z")]  # module:Class, or empty
Options = dict[str, bool | int | Annotated[float, Meta(ge=-1e300, le=1e300)] | str]
OPTIONS = "model.options.", "loss.options."


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ModelConfig(Settings, frozen=True):
    # Input
    sensors: Literal["both", "camera", "lidar"] = "both"  # training sets it when the data hold only one
    portraits: bool = False  # a few seconds as one image, for both sensors, in place of frames
    lidar_input: Literal["depth", "relief"] = "depth"
    frames: Count = 10  # in a clip
    stance_window: Whole = 0  # consecutive frames to summarise as one image; 0 keeps a set of single frames
    side_crop: Annotated[int, Meta(ge=0, le=16)] = 0  # columns that the ResNet ignores on each side
    # The blocks of Table 4
    vit: bool = True
    resnet: bool = True
    mf: bool = True
    sw: bool = True
    tfd: bool = True
    fse: bool = True
    text: Literal["dictionary", "learned", "random", "swapped"] = "dictionary"
    # Sizes and sources
    tower: str = "openai/clip-vit-base-patch16"
    dictionary: str = ""  # a file; empty for the shipped one
    widths: tuple[Count, Count, Count, Count] = (64, 128, 256, 512)  # the last is the paper's d
    stem_stride: Literal[1, 2] = 1
    mf_heads: Count = 8
    mf_layers: Count = 2
    top_k: Count = 16
    parts: Count = 16
    part_dim: Count = 256
    prototypes: Whole = 0
    # Departures from the printed paper
    mf_residual: bool = True
    neutral_start: bool = True
    fse_gate: Literal["sigmoid", "softmax"] = "sigmoid"
    # Additions
    learned_stances: Annotated[int, Meta(ge=0, le=64)] = 0  # in each stance image; 0 gives three fixed ones
    rhythm: bool = False
    shared_stem: bool = False
    own_blocks: Annotated[int, Meta(ge=1, le=3)] = 1  # of the ResNet's four, how many each sensor has to itself
    merged_dim: Annotated[int, Meta(ge=0, le=65_536)] = 0  # the length of one merged vector; 0 keeps the parts
    mirror: bool = False
    stature_weight: Share = 0.0  # of a code for a gathered walk's stature, which joins its merged vector when embedding
    # A user's own parts
    network: OwnClass = ""  # in place of TCFDNet
    encoder: OwnClass = ""  # from a clip to one image, in place of frames, stances or a portrait's pictures
    encoder_channels: Annotated[int, Meta(ge=3, le=1024)] = 3
    options: Options = {}  # keyword arguments for either

    def __post_init__(self) -> None:
        if self.network and self.encoder:
            raise ValueError("encoder is a part of TCFDNet, so it cannot go with another network")
        if self.options and not self.own_code:
            raise ValueError("options are for a network or an encoder of your own")
        if self.encoder and self.stance_window not in (0, self.frames):
            raise ValueError("an encoder makes one image of a clip, so stance_window must be 0 or equal frames")
        if not (self.vit or self.resnet):
            raise ValueError("vit and resnet cannot both be off")
        if self.mf and not (self.vit and self.resnet):
            raise ValueError("mf fuses the ViT with the ResNet, so it must be off when either is")
        if self.mf and self.dim % self.mf_heads:
            raise ValueError(f"mf_heads must divide the last of the widths, {self.dim}")
        if self.grid[0] % self.parts:
            raise ValueError(f"parts must divide the feature map's height, {self.grid[0]}")
        if self.stance_window == 1 or (self.stance_window and self.frames % self.stance_window):
            raise ValueError("stance_window must be 0, or be at least 2 and divide frames")
        if self.portraits and (self.frames, self.stance_window, self.shared_stem) != (1, 0, False):
            raise ValueError("portraits needs frames=1, stance_window=0 and shared_stem=false")
        if self.stature_weight and not (self.portraits and self.merged_dim):
            raise ValueError("stature_weight needs portraits and a merged_dim")
        if self.rhythm and self.stance_window < 4:
            raise ValueError("rhythm needs a stance_window of at least 4")

    def reads(self, sensor: str) -> bool:
        return self.sensors in ("both", sensor)

    @property
    def own_code(self) -> str:
        return self.network or self.encoder

    @property
    def dim(self) -> int:
        return self.widths[-1]

    @property
    def images_per_clip(self) -> int:
        return 1 if self.encoder else self.frames // (self.stance_window or 1)

    @property
    def grid(self) -> tuple[int, int]:
        """The feature map's height and width."""
        stride = 4 * self.stem_stride
        return 64 // stride, -(-(64 - 2 * self.side_crop) // stride)

    @property
    def all_parts(self) -> int:
        return self.parts + self.prototypes + self.rhythm + self.portraits

    @property
    def embedding_shape(self) -> tuple[int, int]:
        parts, dim = self.learned_shape
        return parts, dim + STATURE_GRADES * bool(self.stature_weight)

    @property
    def learned_shape(self) -> tuple[int, int]:
        return (1, self.merged_dim) if self.merged_dim else (self.all_parts, self.part_dim)


class LossConfig(Settings, frozen=True):
    """The terms' weights in Eq. 27, and their settings."""

    triplet: Weight = 1.0
    cross_entropy: Weight = 1.0
    align: Weight = 0.5
    ortho: Weight = 0.1
    hsic: Weight = 0.1
    contrastive: Weight = 0.0
    within: Weight = 0.0  # the contrastive term again, within each sensor
    traits: Weight = 0.0
    proxies: Weight = 0.0
    distillation: Weight = 0.0
    margin: Weight = 0.2
    temperature: Annotated[float, Meta(gt=0, le=100)] = 0.1
    contrast_between: Literal["people", "walks"] = "people"
    ortho_squared: bool = True
    hsic_unit_length: bool = True
    own: OwnClass = ""  # a further term, from the user's module
    own_weight: Weight = 1.0
    options: Options = {}  # its keyword arguments

    def __post_init__(self) -> None:
        if self.options and not self.own:
            raise ValueError("options are for a loss of your own")

    def weight_of(self, term: str) -> float:
        return self.own_weight if term == "own" else getattr(self, term)


class TrainConfig(Settings, frozen=True):
    steps: Whole = 25_000
    people: Annotated[int, Meta(ge=2, le=65_536)] = 8  # in a batch, over all processes
    walks: Count = 8  # for each of them, from each sensor
    neighbours: Count = 1  # draw people in runs of consecutive ids, which simulated families make hard to tell apart
    paired: bool = True  # whether both sensors show the same walks
    short_clips: Share = 0.0  # the share of clips that see only part of their length, as a short walk does
    shift: Annotated[int, Meta(ge=0, le=16)] = 0  # the most pixels that a clip is moved sideways; half that upward
    stretch: Share = 0.0  # how far each person of a batch is reshaped into a new one, as a share of their size
    known_stature: Share = 0.25  # the share of camera portraits that keep their stature, where it was measured
    patch_exchange: Share = 0.5
    optimizer: Literal["adam", "muon"] = "adam"
    muon_blocks: tuple[Block, ...] = ("resnet", "merge")  # Adam takes the rest
    learning_rate: Weight = 3e-4
    weight_decay: Weight = 0.0
    schedule: Literal["steps", "one_cycle"] = "steps"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    compile: bool = False
    cuda_graph: bool = False  # on one GPU, replay a narrow network's step as one graph
    recompute: bool = False  # the ResNet's activations, to save memory; one process turns it on when memory runs out
    seed: Whole = 0
    validation_people: Whole = 20  # held out of the training split; at most a fifth of it
    checkpoint_every: Count = 1000  # steps; validation runs then too


class Recipe(Settings, frozen=True):
    model: ModelConfig = ModelConfig()
    loss: LossConfig = LossConfig()
    train: TrainConfig = TrainConfig()

    def __post_init__(self) -> None:
        if self.train.patch_exchange and not self.train.paired:
            raise ValueError("train.patch_exchange needs train.paired")
        if self.loss.contrast_between == "walks" and not self.train.paired:
            raise ValueError("loss.contrast_between=walks needs train.paired")
        if not (self.loss.triplet or self.loss.cross_entropy or self.loss.contrastive or self.loss.own):
            raise ValueError("one of loss.triplet, loss.cross_entropy and loss.contrastive must be above 0")


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(source: str | Path, overrides: Mapping[str, Any] | Iterable[str] = ()) -> Recipe:
    """Read a shipped recipe or a TOML file, then apply `section.key=value` overrides."""
    given = dict(overrides if isinstance(overrides, Mapping) else map(_split, overrides))
    settings = _read(source, seen=()) | given
    defaults = flatten(msgspec.to_builtins(Recipe()))
    sections: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        if key.startswith(OPTIONS):
            section, _, name = key.split(".", 2)
            options = sections.setdefault(section, {}).setdefault("options", {})
            options[name] = _as_written(value, None) if key in given else value
            continue
        if key not in defaults:
            (closest,) = difflib.get_close_matches(key, defaults, n=1, cutoff=0)
            raise TcfdnetError(f"There is no setting {key!r}. Did you mean {closest}?")
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = _as_written(value, defaults[key])
    try:
        return msgspec.convert(sections, Recipe)
    except msgspec.ValidationError as error:
        raise TcfdnetError(f"Bad setting in recipe {source}: {str(error).replace('$.', '')}") from error


def flatten(tables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in tables.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _split(override: str) -> tuple[str, str]:
    key, equals, text = override.partition("=")
    if not equals:
        raise TcfdnetError(f"Write a setting as key=value, such as train.steps=100, not {override!r}.")
    return key.strip(), text.strip()


def _as_written(value: Any, default: Any) -> Any:
    """Text from the command line is read as TOML, unless the setting itself is text."""
    if not isinstance(value, str):
        return str(value) if isinstance(value, Path) else value
    if isinstance(default, str):
        return value.strip("\"'")
    try:
        return tomllib.loads(f"value = {value.lower()}")["value"]
    except tomllib.TOMLDecodeError:
        return value


def _read(source: str | Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    folder = seen[-1].parent if seen else Path()
    path = (RECIPES / f"{source}.toml" if source in recipe_names() else folder / source).resolve()
    if not path.is_file():
        raise TcfdnetError(f"{source} is neither a file nor a shipped recipe ({', '.join(recipe_names())}).")
    if path in seen:
        raise TcfdnetError(f"The recipe {path} extends itself.")
    try:
        settings = flatten(tomllib.loads(path.read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise TcfdnetError(f"{path} is not a readable UTF-8 TOML file: {error}") from error
    if not settings:
        raise TcfdnetError(f'{path} holds no settings. A recipe starts with a line such as extends = "small".')
    base = settings.pop("extends", None)
    if base == "":
        raise TcfdnetError(f"{path} extends nothing. Name a recipe there, or remove the line.")
    return ({} if base is None else _read(str(base), (*seen, path))) | settings
