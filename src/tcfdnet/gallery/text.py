"""Users' text on its way into the gallery, and out to spreadsheets."""

import csv
import io
import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, fields
from typing import Any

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


def to_csv(kind: type, rows: Iterable[Any]) -> bytes:
    """Dataclasses of one `kind` as CSV in which no cell is a formula."""
    table = io.StringIO()
    # Quoting all text keeps a name whole where the spreadsheet splits on semicolons too.
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(field.name for field in fields(kind))
    writer.writerows(map(_inert, astuple(row)) for row in rows)
    return table.getvalue().encode("utf-8-sig")  # Excel reads accents rightly only after this mark


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell
