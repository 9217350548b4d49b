"""Which walks are probes, which are the gallery, and how one is ranked against the other."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.evaluation.embeddings import Embeddings

OVERALL, SAME_VIEW, OTHER_VIEWS = "Overall", "Same view", "Other views"
GALLERY_CONDITION = "00-nm"
SUSTECH1K_CONDITIONS = {
    "Normal": ("01-nm",),
    "Bag": ("bg",),
    "Clothing": ("cl",),
    "Carrying": ("cr",),
    "Umbrella": ("ub",),
    "Uniform": ("uf",),
    "Occlusion": ("oc",),
    "Night": ("nt",),
    OVERALL: ("01", "02", "03", "04"),
}


class Protocol:
    """The rules that the protocols share unless they say otherwise. Selections are boolean masks."""

    gallery_rule: str
    probe_rule: str
    ranking_rule: str
    # Each gallery view but the probe's own is searched alone, and a person missing from it is a miss.
    cross_view = False
    ranks_people = False

    def gallery(self, walks: Embeddings) -> np.ndarray:
        raise NotImplementedError

    def probes(self, walks: Embeddings) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def viewpoints(self, walks: Embeddings) -> np.ndarray:
        return walks.view

    def searched(self, probe_viewpoints: np.ndarray, gallery_viewpoints: np.ndarray, condition: str) -> np.ndarray:
        """Under a cross-view protocol, which of the galleries count for each probe: bool (probes, galleries)."""
        return (probe_viewpoints[:, None] == gallery_viewpoints) == (condition == SAME_VIEW)


class Sustech1k(Protocol):
    gallery_rule = f"walks whose condition contains {GALLERY_CONDITION}"
    probe_rule = "walks whose condition contains 01, 02, 03 or 04"
    ranking_rule = "each gallery view is searched alone; scores are means over pairs of different views"
    cross_view = True

    def gallery(self, walks: Embeddings) -> np.ndarray:
        return _containing(walks.condition, GALLERY_CONDITION)

    def probes(self, walks: Embeddings) -> dict[str, np.ndarray]:
        return {name: _containing(walks.condition, *tags) for name, tags in SUSTECH1K_CONDITIONS.items()}


@dataclass
class FreeGait(Protocol):
    probe_keys: Collection[str]
    gallery_keys: Collection[str] | None

    probe_rule = "the walks in PROBE_SET"
    ranking_rule = "walks are ranked; probes whose person is not in the gallery are left out"

    def __post_init__(self) -> None:
        self.gallery_rule = (
            "every test walk outside PROBE_SET, as in OpenGait"
            if self.gallery_keys is None
            else "only the walks in GALLERY_SET"
        )

    def gallery(self, walks: Embeddings) -> np.ndarray:
        others = ~_listed(walks, self.probe_keys)
        return others if self.gallery_keys is None else others & _listed(walks, self.gallery_keys)

    def probes(self, walks: Embeddings) -> dict[str, np.ndarray]:
        return {OVERALL: _listed(walks, self.probe_keys)}

    def viewpoints(self, walks: Embeddings) -> np.ndarray:
        return walks.condition  # the device; FreeGait's "view" only numbers the sequences


class LReid(FreeGait):
    probe_rule = "the tracklets in query_IDX.txt"

    def __post_init__(self) -> None:
        self.gallery_rule = "every other test tracklet"

    def viewpoints(self, walks: Embeddings) -> np.ndarray:
        return walks.view


class CasiaA(Protocol):
    """Ours, as the owners give none. Each pair of walks from one view is a gallery of its own."""

    gallery_rule = "walks 1-2 of one view, and then walks 3-4"
    probe_rule = "the other two walks of each view"
    ranking_rule = f"each gallery is searched alone; {OVERALL} is the mean over pairs of different views"
    cross_view = True

    def gallery(self, walks: Embeddings) -> np.ndarray:
        return np.isin(walks.condition, ["1", "2", "3", "4"])

    def probes(self, walks: Embeddings) -> dict[str, np.ndarray]:
        return dict.fromkeys((SAME_VIEW, OVERALL), self.gallery(walks))

    def viewpoints(self, walks: Embeddings) -> np.ndarray:
        return walks.view + np.where(walks.condition < "3", " 1-2", " 3-4")

    def searched(self, probe_viewpoints: np.ndarray, gallery_viewpoints: np.ndarray, condition: str) -> np.ndarray:
        probes, galleries = np.char.rpartition(probe_viewpoints, " "), np.char.rpartition(gallery_viewpoints, " ")
        return super().searched(probes[:, 0], galleries[:, 0], condition) & (probes[:, 2:] != galleries[:, 2])


class CasiaB(Protocol):
    gallery_rule = "walks nm-01 to nm-04"
    probe_rule = "walks nm-05, nm-06, bg and cl"
    ranking_rule = Sustech1k.ranking_rule
    cross_view = True

    def gallery(self, walks: Embeddings) -> np.ndarray:
        return np.isin(walks.condition, [f"nm-0{number}" for number in range(1, 5)])

    def probes(self, walks: Embeddings) -> dict[str, np.ndarray]:
        tags = {"NM": ("nm-05", "nm-06"), "BG": ("bg-",), "CL": ("cl-",)}
        conditions = {name: _containing(walks.condition, *own) for name, own in tags.items()}
        return conditions | {OVERALL: np.any(list(conditions.values()), axis=0)}


class Walks(Protocol):
    gallery_rule = f"walks whose condition is {GALLERY_CONDITION}"
    probe_rule = f"walks whose condition is not {GALLERY_CONDITION}"
    ranking_rule = (
        "people are ranked by their nearest walk, from any view; probes whose person is not in the gallery are left out"
    )
    ranks_people = True

    def gallery(self, walks: Embeddings) -> np.ndarray:
        return walks.condition == GALLERY_CONDITION

    def probes(self, walks: Embeddings) -> dict[str, np.ndarray]:
        others = ~self.gallery(walks)
        names = np.unique(walks.condition[others]).tolist()
        return {name: walks.condition == name for name in names if name not in (OVERALL, OTHER_VIEWS)} | {
            OVERALL: others
        }


def protocol_named(
    name: str, probe_keys: Collection[str] = (), gallery_keys: Collection[str] | None = None
) -> Protocol:
    plain: dict[str, Protocol] = {"sustech1k": Sustech1k(), "casia-a": CasiaA(), "casia-b": CasiaB(), "walks": Walks()}
    listed = {"freegait": FreeGait, "lreid": LReid}
    if name in plain:
        return plain[name]
    if name not in listed:
        raise TcfdnetError(f"The protocol must be one of {', '.join(sorted([*plain, *listed]))}, not {name!r}.")
    if len(probe_keys) == 0:
        raise TcfdnetError(f"The {name} protocol needs a split file with a PROBE_SET. Pass it with --split.")
    return listed[name](probe_keys, gallery_keys)


def walk_keys(walks: Embeddings) -> np.ndarray:
    """Each walk's name as FreeGait's split file spells it."""
    return walks.subject + "-" + walks.condition + "-" + walks.view


def _listed(walks: Embeddings, keys: Collection[str]) -> np.ndarray:
    return np.isin(walk_keys(walks), np.array(list(keys), str))


def _containing(labels: np.ndarray, *tags: str) -> np.ndarray:
    return np.any([np.strings.find(labels, tag) >= 0 for tag in tags], axis=0)
