"""Tables as plain text, which reads the same on a terminal, in a log and through a pipe."""

from collections.abc import Sequence

from rich.cells import cell_len

from tcfdnet.reports.tables import Document, Table, describe, result_tables


def printable(text: str) -> str:
    """Keep a folder's name from moving the cursor or recolouring the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def aligned(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """The first column to the left, and the others to the right."""
    rows = [[printable(cell) for cell in row] for row in [header, *body]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        figures = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + gaps[0], *figures]))
    return "\n".join(lines)


def to_text(table: Table) -> str:
    parts = printable(table.caption), aligned(table.header, table.rows), printable(table.note)
    return "\n".join(filter(None, parts))


def document_text(document: Document) -> str:
    facts = "\n".join(printable(f"{label + ':':<10}{text}") for label, text in describe(document))
    notes = "\n".join(printable(f"Note: {note}") for note in document["notes"])
    return "\n\n".join(filter(None, [facts, *map(to_text, result_tables(document)), notes]))
