"""Tables as plain text, which reads the same on a terminal, in a log and through a pipe."""

from rich.cells import cell_len

from tcfdnet.reports.tables import Document, Table, describe, result_tables


def printable(text: str) -> str:
    """Keep a folder's name from moving the cursor or recolouring the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def to_text(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        figures = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + gaps[0], *figures]))
    return "\n".join(filter(None, [printable(table.caption), *lines, printable(table.note)]))


def document_text(document: Document) -> str:
    facts = "\n".join(printable(f"{label + ':':<10}{text}") for label, text in describe(document))
    notes = "\n".join(printable(f"Note: {note}") for note in document["notes"])
    return "\n\n".join(filter(None, [facts, *map(to_text, result_tables(document)), notes]))
