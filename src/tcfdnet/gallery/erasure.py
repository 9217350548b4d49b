"""Erasure that leaves no bytes behind, and puts none outside the gallery's folder."""

import shutil
import sqlite3
from pathlib import Path
from typing import Any

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.database import beside, connect, log, mark_corrected, set_setting, setting

UNFINISHED = "Scraps of erased data may remain in the file, which could not be rewritten. Each use tries again."


def erase_walks(db: sqlite3.Connection, where: str, values: list[Any], why: str) -> int:
    """Erase the walks that match the SQL condition `where`, and anyone left without a walk."""
    counts = db.execute(f"SELECT person, count(*) FROM walks WHERE {where} GROUP BY person", values).fetchall()
    db.execute(f"DELETE FROM walks WHERE {where}", values)
    for person, count in counts:
        erase_if_walkless(db, person)
        log(db, "erase", person, f"{count} walk(s), {why}")
    if counts:
        request_scrub(db)
    return sum(count for _, count in counts)


def erase_if_walkless(db: sqlite3.Connection, person: int) -> bool:
    query = "DELETE FROM people WHERE id = ? AND NOT EXISTS (SELECT 1 FROM walks WHERE person = ?)"
    return db.execute(query, [person, person]).rowcount > 0


def request_scrub(db: sqlite3.Connection) -> None:
    """The request is stored with the erasure, so that the next use finishes a scrub that was interrupted."""
    mark_corrected(db)
    set_setting(db, "needs_scrub", True)


def require_room(path: Path) -> None:
    """For the clean copy, and for the journal that guards its way back."""
    needed, free = 2.1 * path.stat().st_size + 1e5, shutil.disk_usage(path).free
    if free < needed:
        raise TcfdnetError(
            f"Erasing rewrites the gallery, which needs {needed / 1e6:,.1f} MB free on its disk, and there is"
            f" {free / 1e6:,.1f} MB. Free some space first."
        )


def scrub(db: sqlite3.Connection, path: Path) -> None:
    """Rewrite the file after an erasure: `secure_delete` misses the stale copies that page splits leave."""
    # One lock over several transactions. The journal then outlives each commit, so it is to be left empty.
    db.executescript("PRAGMA journal_size_limit = 0; BEGIN EXCLUSIVE; PRAGMA main.locking_mode = EXCLUSIVE; COMMIT")
    try:
        if setting(db, "needs_scrub"):  # another process may have done it while we waited
            _rewrite(db, path)
            set_setting(db, "needs_scrub", None)
    finally:
        db.executescript("PRAGMA main.locking_mode = NORMAL; PRAGMA user_version")  # the next read lets go


def _rewrite(db: sqlite3.Connection, path: Path) -> None:
    """What VACUUM does, but by way of the gallery's own folder rather than the temporary one."""
    draft = beside(path, "rewrite")

    def discard() -> None:
        for file in draft, beside(draft, "journal"):
            file.unlink(missing_ok=True)

    discard()
    require_room(path)
    try:
        draft.touch(0o600)
        db.execute("VACUUM INTO ?", [draft.as_uri()])
        with connect(draft) as clean:
            clean.backup(db)
    finally:
        discard()
