"""Sends the gallery's outbox to one outlet, in order, for as long as it takes."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery import passes
from tcfdnet.gallery.transactions import transaction
from tcfdnet.watch.feed import log
from tcfdnet.watch.live import pauses
from tcfdnet.watch.outlets import Outlet, UndeliverableError

# Another watcher of the same gallery sends its own sensors' passes.
OURS = (
    "FROM outbox JOIN passes ON passes.id = pass WHERE destination = ? AND sensor IN (SELECT value FROM json_each(?))"
)
LAST_TRY_S = 5


class Courier:
    def __init__(self, gallery: Path, outlet: Outlet, sensors: Sequence[str]) -> None:
        self.outlet, self.sent, self.failures = outlet, 0, 0
        self.trouble: str | None = None
        self._gallery, self._ours = gallery, [outlet.key, json.dumps(list(sensors))]
        self._delivered = 0  # the outbox's latest row that went, even if it could not be deleted
        self._woken, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=outlet.kind, daemon=True)

    def start(self) -> None:
        self.outlet.open()
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def waiting(self) -> int:
        with transaction(self._gallery) as db:
            return db.execute(f"SELECT count(*) {OURS}", self._ours).fetchone()[0]

    def close(self) -> None:
        """What cannot be sent now waits for the next start."""
        self._closing.set()
        self.wake()
        self._thread.join(LAST_TRY_S)
        self.outlet.close()

    def _run(self) -> None:
        waits = pauses()
        while True:
            self._woken.clear()
            closing = self._closing.is_set()
            try:
                while self._send_next():
                    waits = pauses()
            except TcfdnetError as error:
                self.failures += 1
                if self.trouble != str(error):
                    log.warning("Passes wait for %s. %s", self.outlet.shown, error)
                self.trouble = str(error)
                self._closing.wait(next(waits))
                self.wake()
            if closing:
                return
            self._woken.wait()

    def _send_next(self) -> bool:
        with transaction(self._gallery) as db:
            row = db.execute(f"SELECT outbox.id, pass {OURS} ORDER BY outbox.id LIMIT 1", self._ours).fetchone()
            message = row and passes.numbered(db, row[1]).announcement()
        if row and row[0] != self._delivered:
            try:
                self.outlet.send(message)
                self.sent += 1
            except UndeliverableError as error:
                self.failures += 1
                log.warning("%s will not take pass %d. %s", self.outlet.shown, row[1], error)
            self._delivered = row[0]
        if row:
            with transaction(self._gallery, write=True) as db:
                db.execute("DELETE FROM outbox WHERE id = ?", [row[0]])
        self.trouble = None
        return bool(row)
