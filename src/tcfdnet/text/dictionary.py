"""The dictionary of Eq. 12, and its file."""

from pathlib import Path

import msgspec

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import refuse_newer
from tcfdnet.walk import Modality

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("gmtd.json")
VIEWS = ("000", "045", "090", "135", "180", "225", "270", "315")


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    modality: Modality
    view: str
    text: str


class Dictionary(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = FORMAT_VERSION
    origin: str = "unstated"
    entries: tuple[Entry, ...]

    def texts(self, modality: Modality | str) -> list[str]:
        return [entry.text for entry in self.entries if entry.modality == modality]


def load_dictionary(path: Path | None = None) -> Dictionary:
    """Read a dictionary file; `None` gives the shipped one."""
    path = Path(path or SHIPPED)
    try:
        dictionary = msgspec.json.decode(path.read_text("utf-8-sig"), type=Dictionary)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise TcfdnetError(f"Cannot read the dictionary {path}: {error}") from error
    refuse_newer(path, dictionary.version, FORMAT_VERSION)
    return dictionary
