"""Users' text on its way into the gallery."""

import unicodedata

from tcfdnet.errors import TcfdnetError

MAX_NAME_CHARACTERS = 200
MAX_BASIS_CHARACTERS = 2_000


def clean_name(name: str) -> str:
    if cleaned := _clean(name, "A name", MAX_NAME_CHARACTERS):
        return cleaned
    raise TcfdnetError("A name cannot be empty.")


def clean_basis(basis: str | None) -> str | None:
    return _clean(basis or "", "The legal basis", MAX_BASIS_CHARACTERS) or None


def _clean(text: str, what: str, limit: int) -> str:
    """One spelling for text that looks the same, so that a name typed again finds its person."""
    if len(text) > limit:
        raise TcfdnetError(f"{what} can have up to {limit:,} characters, not {len(text):,}.")
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise TcfdnetError(f"{what} cannot hold control characters or undecodable bytes: {text!a}.")
    return text
