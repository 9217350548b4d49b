"""The dictionary of Eq. 12, and its file."""

import json
from pathlib import Path
from typing import Any

import msgspec

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import atomic_file, refuse_newer
from tcfdnet.walk import Modality

FORMAT_VERSION = 1
MAX_FILE_BYTES = 16 * 2**20
SHIPPED = Path(__file__).with_name("gmtd.json")
VIEWS = ("000", "045", "090", "135", "180", "225", "270", "315")


class Caption(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    modality: Modality
    view: str
    text: str

    def __post_init__(self) -> None:
        if self.view not in VIEWS:
            raise ValueError(f"The view {self.view!r} is not one of {', '.join(VIEWS)}")
        # Pasted text brings line breaks and no-break spaces.
        msgspec.structs.force_setattr(self, "text", " ".join(self.text.split()))
        if not self.text:
            raise ValueError("The text is blank")
        if not self.text.isprintable():
            raise ValueError(f"The text {self.text[:200]!a} holds an unprintable character")


class Origin(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How `dictionary build` made a file. `raw` holds each round's description before views were added."""

    model: str
    prompt: dict[str, Any]
    raw: dict[Modality, list[str]]


class Dictionary(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = FORMAT_VERSION
    origin: str = "unstated"
    provenance: Origin | None = None
    entries: tuple[Caption, ...]

    def texts(self, modality: Modality | str) -> list[str]:
        """One modality's descriptions, in the file's order. The other modality may have more or fewer."""
        return [entry.text for entry in self.entries if entry.modality == modality]


def load_dictionary(path: Path | None = None) -> Dictionary:
    """Read a dictionary file; `None` gives the shipped one."""
    path = SHIPPED if path is None else Path(path)
    dictionary = read_document(path, Dictionary)
    for modality in Modality:
        if not dictionary.texts(modality):
            raise TcfdnetError(f"{path} has no {modality} entries. A dictionary describes both sensors.")
    return dictionary


def read_document[Document](path: Path, kind: type[Document]) -> Document:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TcfdnetError(f"{path} is over the {MAX_FILE_BYTES >> 20} MiB limit for a dictionary.")
        document = json.loads(path.read_bytes())
        # Before the fields are checked, since a newer format may have others.
        if isinstance(document, dict) and isinstance(document.get("version"), int):
            refuse_newer(path, document["version"], FORMAT_VERSION)
        return msgspec.convert(document, kind)
    except OSError as error:
        raise TcfdnetError(f"Cannot read the dictionary {path}: {error.strerror}") from error
    except msgspec.ValidationError as error:
        raise TcfdnetError(f"{path} is not a finished, valid dictionary: {error}") from error
    except (ValueError, RecursionError) as error:
        raise TcfdnetError(f"{path} is not JSON in UTF-8: {error}") from error


def write_document(path: Path, document: msgspec.Struct, *, overwrite: bool = False) -> None:
    with atomic_file(path, overwrite=overwrite) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(document)) + b"\n")
