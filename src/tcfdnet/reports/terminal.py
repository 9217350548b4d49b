"""Tables as plain text, which reads the same on a terminal, in a log and through a pipe."""

from collections.abc import Sequence

from rich.cells import cell_len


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
        lines.append("  ".join([row[0] + gaps[0], *figures]).rstrip())
    return "\n".join(lines)
