"""Tables for spreadsheets, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable
from dataclasses import fields
from typing import Any


def to_csv(kind: type, rows: Iterable[Any]) -> bytes:
    """Dataclasses of one `kind` as CSV in which no cell is a formula."""
    table = io.StringIO()
    # Quoting all text keeps a name whole where the spreadsheet splits on semicolons too.
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(field.name for field in fields(kind))
    writer.writerows(map(_inert, vars(row).values()) for row in rows)
    return table.getvalue().encode("utf-8-sig")  # Excel reads accents rightly only after this mark


def as_cell(value: Any) -> Any:
    """A list in one cell, with a dash for what is missing from it."""
    return "; ".join(item or "-" for item in value) if isinstance(value, list) else value


def _inert(value: Any) -> Any:
    cell = as_cell(value)
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
