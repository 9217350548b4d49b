"""Uploaded files become walks in memory. The files are deleted as soon as they have been read."""

import logging
import secrets
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import Conflict, NotFound, TooManyRequests
from werkzeug.security import safe_join

from tcfdnet.errors import TcfdnetError
from tcfdnet.workflows.find import Found, walks_in
from tcfdnet.workflows.identify import outline

MAX_UPLOAD_BYTES = 400 * 10**6
MAX_UPLOAD_FILES = 10_000
MAX_HELD = 32
HELD_FOR_S = 30 * 60

_reading = threading.Semaphore(2)  # each recording takes a core and much memory


@dataclass
class Upload:
    source: str
    found: list[Found] = field(default_factory=list)
    state: str = "reading"
    progress: float = 0.0
    error: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    def document(self) -> dict[str, Any]:
        status = {key: getattr(self, key) for key in ("id", "source", "state", "progress", "error")}
        return status | {"people": [{"person": n, **outline(one)} for n, one in enumerate(self.found, 1)]}


class Saved:
    """One request's files in a private folder: a single file, or the frames of a walk or recording."""

    def __init__(self, files: Sequence[FileStorage]) -> None:
        # PureWindowsPath splits on both kinds of slash.
        named = [(PureWindowsPath(file.filename or "").name, file) for file in files]
        named = [(name, file) for name, file in named if name and not name.startswith(".")]
        if not named:
            raise TcfdnetError("The request holds no file.")
        self._folder = tempfile.TemporaryDirectory(prefix="tcfdnet-")
        self.source = named[0][0] if len(named) == 1 else f"{len(named)} files"
        self._path = Path(self._folder.name, named[0][0] if len(named) == 1 else "")
        for name, file in named:
            try:
                with Path(safe_join(self._folder.name, name) or "").open("xb") as copy:
                    file.save(copy)
            except (OSError, ValueError) as error:
                self._folder.cleanup()
                cause = "another file has that name" if isinstance(error, FileExistsError) else "cannot store it"
                raise TcfdnetError(f"{name}: {cause}. Send one walk or recording at a time.") from error

    def read(self, upload: Upload, options: dict[str, Any]) -> Upload:
        def note_progress(share: float) -> None:
            upload.progress = share

        with self._folder, _reading:
            try:
                upload.found = walks_in(self._path, progress=note_progress, **options)
            except TcfdnetError as error:
                message = str(error).replace(str(self._path), self.source).replace(self._folder.name, "")
                raise TcfdnetError(message) from error
        upload.progress, upload.state = 1.0, "done"
        return upload


class Uploads:
    """The latest uploads, read in the background and held for a while so that a user can choose a person."""

    def __init__(self) -> None:
        self._held: dict[str, Upload] = {}
        self._expiries: dict[str, threading.Timer] = {}
        self._lock = threading.RLock()

    def start(self, saved: Saved, options: dict[str, Any]) -> Upload:
        upload = self.hold(Upload(saved.source))
        threading.Thread(target=_read_noting_failure, args=(saved, upload, options), daemon=True).start()
        return upload

    def hold(self, upload: Upload) -> Upload:
        with self._lock:
            if len(self._held) >= MAX_HELD:
                oldest = next((held for held in self._held.values() if held.state != "reading"), None)
                if oldest is None:
                    raise TooManyRequests("Too many uploads are being read. Try again shortly.")
                self.drop(oldest.id)
            self._held[upload.id] = upload
            expiry = self._expiries[upload.id] = threading.Timer(HELD_FOR_S, self.drop, [upload.id])
            expiry.daemon = True
            expiry.start()
        return upload

    def get(self, key: str) -> Upload:
        if upload := self._held.get(key):
            return upload
        raise NotFound("That upload is no longer held. Send it again.")

    def finished(self, key: str) -> Upload:
        upload = self.get(key)
        if upload.state != "done":
            raise Conflict(upload.error or "That upload is still being read.")
        return upload

    def drop(self, key: str) -> None:
        with self._lock:
            if self._held.pop(key, None):
                self._expiries.pop(key).cancel()


def _read_noting_failure(saved: Saved, upload: Upload, options: dict[str, Any]) -> None:
    try:
        saved.read(upload, options)
    except TcfdnetError as error:
        upload.error, upload.state = str(error), "failed"
    except Exception:
        logging.getLogger(__name__).exception("Reading an upload failed")
        upload.error, upload.state = "Reading failed; the server's log has the cause.", "failed"
