"""The rows that `ablate` runs: each is a recipe with a few settings changed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Study:
    title: str
    rows: dict[str, tuple[str, ...]]
    published: dict[str, float] = field(default_factory=dict)


_WHOLE: dict[str, tuple[str, ...]] = {"Whole model": ()}
_NO_VIT = ("model.vit=false", "model.mf=false")
_TABLE_4 = {
    "No dictionary": (("model.text=learned",), 56.2),
    "ViT alone": (("model.resnet=false", "model.mf=false", "model.sw=false"), 54.9),
    "ResNet with SW": (_NO_VIT, 58.4),
    "ResNet alone": ((*_NO_VIT, "model.sw=false"), 56.7),
    "No FSE": (("model.fse=false",), 59.8),
    "No TFD or FSE": (("model.tfd=false", "model.fse=false"), 58.9),
    "Whole model": ((), 61.7),
}
_PRINTED = {
    "MF without residuals": ("model.mf_residual=false",),
    "Random start of MF and SW": ("model.neutral_start=false",),
    "Eq. 25 not squared": ("loss.ortho_squared=false",),
    "Eq. 26 on raw features": ("loss.hsic_unit_length=false",),
}

STUDIES = {
    "table4": Study(
        "The blocks (Table 4)",
        {row: change for row, (change, _) in _TABLE_4.items()},
        {row: rank1 for row, (_, rank1) in _TABLE_4.items()},
    ),
    "controls": Study(
        "Does the text matter?",
        _WHOLE | {"Random vectors for text": ("model.text=random",), "Texts swapped": ("model.text=swapped",)},
    ),
    "top-k": Study("Texts chosen (Figure 9)", {f"k = {k}": (f"model.top_k={k}",) for k in (1, 4, 16, 64)}),
    "losses": Study(
        "Loss terms and Patch Exchange",
        _WHOLE
        | {f"No {term}": (f"loss.{term}=0",) for term in ("triplet", "cross_entropy", "align", "ortho", "hsic")}
        | {"No Patch Exchange": ("train.patch_exchange=0",)},
    ),
    "departures": Study(
        "The paper as printed",
        _WHOLE
        | _PRINTED
        | {"All four": sum(_PRINTED.values(), ()), "Eq. 22 with a softmax": ("model.fse_gate=softmax",)},
    ),
    "plus": Study(
        "Each change of plus undone",
        _WHOLE
        | {
            "Adam": ("train.optimizer=adam", "train.learning_rate=0.002"),
            "Paired batches": ("train.paired=true",),
            "Fixed stances": ("model.learned_stances=0",),
            "No rhythm": ("model.rhythm=false",),
            "Depth images": ("model.lidar_input=depth",),
            "Separate parts": ("model.merged_dim=0", "model.part_dim=64"),
            "Triplet loss": ("loss.contrastive=0", "loss.triplet=1"),
            "No mirroring": ("model.mirror=false",),
            "No shifts": ("train.shift=0",),
            "No short clips": ("train.short_clips=0",),
            "Four single frames": ("model.stance_window=0", "model.frames=4", "model.rhythm=false"),
        },
    ),
}
