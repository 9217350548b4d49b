"""Uploaded files become walks in memory. The files are deleted as soon as they have been read."""

import logging
import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import Conflict, NotFound, ServiceUnavailable, TooManyRequests

from tcfdnet.errors import TcfdnetError
from tcfdnet.web.received import Saved, recordings_among
from tcfdnet.web.scene import has_scene
from tcfdnet.workflows.identify import outline
from tcfdnet.workflows.walks import Findings, ReadOptions, find

MAX_UPLOAD_BYTES = 400 * 10**6
MAX_UPLOAD_FILES = 10_000
MAX_HELD = 100
MAX_HELD_BYTES = 10**9  # for all uploads together: the files that wait, and the walks found
HELD_FOR_S = 30 * 60
READERS = 2  # each recording takes a core and much memory


@dataclass
class Upload:
    source: str
    findings: Findings = field(default_factory=Findings)
    state: str = "reading"
    progress: float = 0.0
    error: str | None = None
    simulated: bool = False
    files: Sequence[int] = ()  # its places among the request's files
    size: int = 0
    is_dropped: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    def document(self) -> dict[str, Any]:
        keys = "id", "source", "state", "progress", "error", "simulated", "files"
        return {key: getattr(self, key) for key in keys} | {
            "people": [
                outline(one)
                | {"person": number, "fps": one.walk.fps, "scene": has_scene(one), "warnings": list(one.warnings)}
                for number, one in enumerate(self.findings.walks, 1)
            ],
            "missed": [one.outline() for one in self.findings.missed],
            "warnings": self.findings.warnings,
        }


class Uploads:
    """The latest uploads, read in the background and held for a while so that a user can choose a person."""

    def __init__(self) -> None:
        self._held: dict[str, Upload] = {}
        self._expiries: dict[str, threading.Timer] = {}
        self._lock = threading.RLock()
        self._turns = threading.Semaphore(READERS)
        self._background = ThreadPoolExecutor(READERS)
        self._is_closed = False

    def start(self, files: Sequence[FileStorage], options: ReadOptions) -> list[Upload]:
        """Hold an upload for each walk or recording among `files`, or none."""
        recordings, started = recordings_among(files), []
        if len(recordings) > MAX_HELD:
            raise TcfdnetError(f"These files are {len(recordings):,} walks or recordings. Send up to {MAX_HELD}.")
        try:
            for places in recordings:
                started.append(self._start(Saved(files, places), options))
        except Exception:
            for upload in started:
                self.drop(upload.id)
            raise
        return started

    def read(self, files: Sequence[FileStorage], options: ReadOptions) -> list[Upload]:
        """Read each walk or recording among `files` now, and hold none."""
        saved = (Saved(files, places) for places in recordings_among(files))
        return [self._read(one, Upload(one.source), options) for one in saved]

    def hold(self, upload: Upload) -> Upload:
        with self._lock:
            if not self._make_room(upload.size, MAX_HELD - 1, upload):
                raise TooManyRequests("Too many uploads are being read. Try again shortly.")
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
        if upload.state == "reading":
            raise Conflict("That upload is still being read.")
        if upload.state == "failed":
            raise Conflict(upload.error)
        return upload

    def drop(self, key: str) -> None:
        with self._lock:
            if upload := self._held.pop(key, None):
                upload.is_dropped = True
                self._expiries.pop(key).cancel()

    def close(self) -> None:
        """Stop reading and wait for it: a decoder that still runs when Python exits aborts the process."""
        with self._lock:
            self._is_closed = True
        self._background.shutdown()

    def _start(self, saved: Saved, options: ReadOptions) -> Upload:
        try:
            with self._lock:
                if self._is_closed:
                    raise ServiceUnavailable("The server is stopping.")
                upload = self.hold(Upload(saved.source, files=saved.places, size=saved.size))
                self._background.submit(self._read_held, saved, upload, replace(options, stills=True))
        except Exception:
            saved.close()
            raise
        return upload

    def _make_room(self, size: int, most: int, but: Upload) -> bool:
        """Drop the oldest finished uploads until `size` more bytes fit beside `most` others, if that can be done."""
        others = [held for held in self._held.values() if held is not but]

        def fits(beside: list[Upload]) -> bool:
            return len(beside) <= most and size + sum(held.size for held in beside) <= MAX_HELD_BYTES

        if not fits([held for held in others if held.state == "reading"]):
            return False
        for oldest in [held for held in others if held.state != "reading"]:
            if not fits(others):
                others = [held for held in others if held is not oldest]
                self.drop(oldest.id)
        return True

    def _read_held(self, saved: Saved, upload: Upload, options: ReadOptions) -> None:
        try:
            findings = self._find(saved, upload, options)
            size = sum(one.walk.nbytes + (0 if one.still is None else one.still.nbytes) for one in findings.walks)
            with self._lock:
                if not (upload.is_dropped or self._make_room(size, MAX_HELD, upload)):
                    raise TcfdnetError(
                        f"The walks in {upload.source} take {size / 1e6:,.0f} MB, and all uploads share"
                        f" {MAX_HELD_BYTES / 1e6:,.0f} MB. Send it alone, or use the command line."
                    )
                upload.size = size
            _finish(upload, findings)
        except (TcfdnetError, ServiceUnavailable) as error:
            upload.size, upload.error, upload.state = 0, str(error), "failed"
        except Exception:
            logging.getLogger(__name__).exception("Reading an upload failed")
            upload.size, upload.error, upload.state = 0, "Reading failed; the server's log has the cause.", "failed"

    def _read(self, saved: Saved, upload: Upload, options: ReadOptions) -> Upload:
        try:
            _finish(upload, self._find(saved, upload, options))
        except TcfdnetError as error:
            upload.error, upload.state = str(error), "failed"
        return upload

    def _find(self, saved: Saved, upload: Upload, options: ReadOptions) -> Findings:
        def note_progress(share: float) -> None:
            if self._is_closed or upload.is_dropped:
                raise CancelledError
            upload.progress = share

        with closing(saved), self._turns:
            try:
                note_progress(0)
                findings = find(saved.path, options, progress=note_progress)
            except CancelledError:
                raise ServiceUnavailable("Reading was stopped.") from None
            except TcfdnetError as error:
                raise TcfdnetError(saved.as_sent(str(error))) from error
        return _reworded(findings, saved.as_sent)


def _reworded(findings: Findings, reword: Callable[[str], str]) -> Findings:
    walks = [
        replace(one, walk=replace(one.walk, name=reword(one.walk.name)), warnings=list(map(reword, one.warnings)))
        for one in findings.walks
    ]
    missed = [replace(one, reason=reword(one.reason)) for one in findings.missed]
    warnings, nobody = list(map(reword, findings.warnings)), findings.nobody and reword(findings.nobody)
    return replace(findings, walks=walks, missed=missed, warnings=warnings, nobody=nobody)


def _finish(upload: Upload, findings: Findings) -> None:
    upload.findings, upload.error, upload.progress, upload.state = findings, findings.nobody, 1.0, "done"
