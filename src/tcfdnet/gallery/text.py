"""Users' text on its way into the gallery."""

import unicodedata

from tcfdnet.errors import TcfdnetError

MAX_NAME_CHARACTERS = 200
MAX_BASIS_CHARACTERS = 2_000

JOINERS = "\u200c\u200d"
# A joiner stays where it is part of the spelling: within Arabic script, and after an Indic virama.
INVISIBLE = (
    rf"(?!(?<=\p{{Arabic}})[{JOINERS}]\p{{Arabic}}|(?<=\p{{ccc=9}})[{JOINERS}])"
    r"[\p{Default_Ignorable_Code_Point}\p{Format}\N{BRAILLE PATTERN BLANK}]"
)
ACCENTS = rf"(?V1)[\p{{Diacritic}}&&\p{{Mark}}]|[{JOINERS}]"
# Letters that Unicode does not split into a plain one and an accent, and marks that keyboards swap.
PLAIN = str.maketrans("øłđðħıŧς‘’ʼ‐–", "olddhitσ'''--") | str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"})  # noqa: RUF001


def clean_name(name: str) -> str:
    if fold(cleaned := _clean(name, "A name", MAX_NAME_CHARACTERS)):
        return cleaned
    raise TcfdnetError("A name cannot be empty, or invisible.")


def clean_basis(basis: str | None) -> str | None:
    return _clean(basis or "", "The legal basis", MAX_BASIS_CHARACTERS) or None


def tidy(text: str) -> str:
    """One spelling for text that looks the same, so that a name typed again finds its person."""
    return " ".join(unicodedata.normalize("NFC", _without(INVISIBLE, text)).split())


def same_name(first: str, second: str) -> bool:
    return _without(f"[{JOINERS}]", first) == _without(f"[{JOINERS}]", second)


def fold(text: str) -> str:
    """Text as it is searched and sorted: without case or accents. It is stored, so a change needs a new format."""
    if text.isascii():
        return " ".join(text.lower().split())
    letters = unicodedata.normalize("NFKD", tidy(text)).casefold()
    return tidy(_without(ACCENTS, letters).translate(PLAIN))


def _clean(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise TcfdnetError(f"{what} can have up to {limit:,} characters, not {len(text):,}.")
    text = tidy(text)
    if not text.isprintable() and any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise TcfdnetError(f"{what} cannot hold control characters or undecodable bytes: {text!a}.")
    return text


def _without(pattern: str, text: str) -> str:
    if text.isascii():
        return text
    import regex  # for its Unicode properties; slow to import, and most names need none

    return regex.sub(pattern, "", text)
