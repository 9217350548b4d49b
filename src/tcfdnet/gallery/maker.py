"""The model that made a gallery: noting where it is, and finding it again."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.database import mark_changed, set_setting, setting
from tcfdnet.gallery.transactions import transaction
from tcfdnet.shipped import find_shipped

if TYPE_CHECKING:
    from tcfdnet.inference import Recognizer

PLACES_KEPT = 6


def adopt(db: sqlite3.Connection, gallery: Path, model: "Recognizer") -> None:
    set_setting(db, "model", model.fingerprint)
    set_setting(db, "shape", model.shape)
    set_setting(db, "model_folders", _places_of(model, gallery))
    set_setting(db, "calibration", {})
    mark_changed(db)


def own_model(gallery: Path, offered: "Recognizer") -> "Recognizer":
    """The gallery's own model. The default one gives way to it; one that the user chose has to be it."""
    with transaction(gallery) as db:
        maker, known = setting(db, "model"), setting(db, "model_folders", [])
    if maker == offered.fingerprint:
        if new := [place for place in _places_of(offered, gallery) if place not in known]:
            # A gallery on a read-only disk can still be used with the model named.
            with suppress(TcfdnetError), transaction(gallery, write=True) as db:
                set_setting(db, "model_folders", (new + known)[:PLACES_KEPT])
        return offered
    if not offered.is_default:
        raise _another_model(gallery, maker, offered)
    if shipped := find_shipped(maker):
        return offered.load_another(shipped)
    troubles = []
    for folder in folders(gallery, known):
        try:
            if (found := offered.load_another(folder)).fingerprint == maker:
                return found
            troubles.append(f"{folder} now holds another one.")
        except TcfdnetError as error:
            troubles.append(str(error))
    raise TcfdnetError(
        f"{gallery} was made by another model ({maker!s:.12}), which cannot be found. {' '.join([*troubles, ''])}"
        "Name its folder once with --model, and the gallery will remember it. If it is lost, move kept walks with"
        " tcfdnet gallery migrate, or enrol everyone in a new gallery."
    )


def require(db: sqlite3.Connection, gallery: Path, model: "Recognizer") -> None:
    if (maker := setting(db, "model")) != model.fingerprint:
        raise _another_model(gallery, maker, model)


def folders(gallery: Path, places: list[str]) -> list[Path]:
    return list(dict.fromkeys((gallery.resolve().parent / place).resolve() for place in places))


def _places_of(model: "Recognizer", gallery: Path) -> list[str]:
    """In full, and as seen from the gallery, so that either can be moved alone or both together."""
    if model.folder is None or find_shipped(model.fingerprint):
        return []
    places = [str(model.folder)]
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        places.append(os.path.relpath(model.folder, gallery.resolve().parent))
    return places


def _another_model(gallery: Path, maker: str, model: "Recognizer") -> TcfdnetError:
    return TcfdnetError(
        f"{gallery} was made by another model ({maker!s:.12}, not {model.fingerprint:.12}), and their embeddings"
        " cannot be compared. Leave out --model to use the gallery's own, move kept walks with"
        " tcfdnet gallery migrate, or enrol everyone in a new gallery."
    )
