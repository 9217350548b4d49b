"""Point clouds as delimited text."""

import csv
import re
import unicodedata
from array import array
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tcfdnet.errors import TcfdnetError
from tcfdnet.walk.checks import refuse_too_many_points

MAX_PREAMBLE_LINES = 100
MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
PANDAS_HEADER = re.compile(r"[,;\t]?0[,;\t]1[,;\t]2([,;\t]\d+)*\s*")  # of a table whose columns had no names
# x, X (m), //X, pos.x, x_mm, x_coord, Ouster's X1 (m), and ParaView's Points:0 or VeloView's Points_m_XYZ:0
PLACE = r"(pos|position|points?|coord|coordinate|field|location|cartesian)"
UNIT = r"([\W_]+([cm]?m|ft|feet|(centi|milli)?met(er|re)s?))?"
AXIS_NAMES = [
    re.compile(rf"\W*({PLACE}\W?_?)?{axis}(_?1|\W?_?{PLACE})?{UNIT}\W*|points\w*[:_]{index}|{surveyed}{UNIT}\W*")
    for index, (axis, surveyed) in enumerate([("x", "easting"), ("y", "northing"), ("z", "(elevation|height)")])
]
NOT_AN_AXIS = re.compile(r"time|stamp|intensity|reflect|signal|range|distance|azimuth|\b(row|column|ring|laser.?id)\b")


def read_table(path: Path) -> np.ndarray:
    """(N, 3) from the columns headed x, y and z, or else from the first three that are not row numbers."""
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        file = map(partial(unicodedata.normalize, "NFKC"), text)  # full-width digits and marks become plain
        head = list(islice(file, MAX_PREAMBLE_LINES))
        if any("\0" in line for line in head):
            raise TcfdnetError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, as CSV UTF-8).")
        delimiter, start, columns = _find_layout(head, path)
        values = array("d")
        for number, row in enumerate(_rows(chain(head[start:], file), delimiter), start + 1):
            if not any(map(str.strip, row)) or (row[0].startswith("#") and row[0].lower() not in MISSING):
                continue
            try:
                values.extend([_number(row[column]) for column in columns])
            except (ValueError, IndexError):
                found = delimiter.join(row)[:80]
                raise TcfdnetError(f"{path}, line {number}: expected x, y and z, but found {found!r}.") from None
            if number % 100_000 == 0:
                refuse_too_many_points(len(values) // 3, str(path))
    return np.array(values).reshape(-1, 3)


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return map(str.split, lines) if delimiter == " " else csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        if cell.strip().lower() in MISSING:
            return np.nan
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _numbers_in(row: list[str]) -> list[int]:
    """The positions of the cells that are numbers."""
    positions = []
    for position, cell in enumerate(row):
        try:
            _number(cell)
        except ValueError:
            continue
        if cell.strip().lower() not in MISSING:
            positions.append(position)
    return positions


def _named_columns(row: list[str]) -> list[int] | None:
    names = [cell.strip().lower() for cell in row if cell != "#"]
    found = [next((i for i, name in enumerate(names) if axis.fullmatch(name)), -1) for axis in AXIS_NAMES]
    return None if -1 in found else found


def _find_layout(head: list[str], path: Path) -> tuple[str, int, list[int]]:
    """The delimiter, the first line of points, and the columns of x, y and z."""
    for start, line in enumerate(head):
        # Commas come last but one, as they may be decimal marks between the other delimiters.
        for delimiter in (";", "\t", "|", " ", ",") if ", " not in line else ";\t|,":
            numbers = _numbers_in(next(_rows(iter([line]), delimiter), []))
            if len(numbers) < 3 or line.startswith("#"):
                continue
            rows = list(_rows(iter(head), delimiter))
            if PANDAS_HEADER.fullmatch(line) and "." in "".join(head[start + 1 : start + 2]):
                return delimiter, start + 1, numbers[:3]
            for header in reversed(range(start)):
                if named := _named_columns(rows[header]):  # any rows of numbers beneath it are points, however spoilt
                    return delimiter, next(n for n in range(header + 1, start + 1) if _numbers_in(rows[n])), named
            above = rows[start - 1] if start and len(rows[start - 1]) == len(rows[start]) else []
            if len(_numbers_in(above)) >= 2 and not above[0].startswith("#"):  # points, spoilt, and no title
                start -= 1
            first = [row[numbers[0]].strip() for row in rows[start : start + 3] if len(row) > numbers[0]]
            numbered = len(numbers) > 3 and first in (["0", "1", "2"], ["1", "2", "3"])
            columns = numbers[numbered : numbered + 3]
            if above and any(NOT_AN_AXIS.search(above[column].lower()) for column in columns):
                raise TcfdnetError(
                    f"{path} has no columns headed x, y and z, and its first are {delimiter.join(above)[:80]!r}. "
                    "Head the three that hold the place x, y and z."
                )
            return delimiter, start, columns
    if sum(bool(line.strip(" ,;\t\n")) for line in head) > 1:
        raise TcfdnetError(f"{path} is not a point cloud: no line holds three numbers for x, y and z.")
    return ",", len(head), [0, 1, 2]  # a scan with no returns
