"""A recorder's files as footage: in order of time, joined where one follows another, and each read once."""

import heapq
import math
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from natsort import natsort_key

from tcfdnet.errors import TcfdnetError
from tcfdnet.gallery.database import DAY_S
from tcfdnet.io.options import ReadOptions
from tcfdnet.io.tape import Stored
from tcfdnet.watch.clips import Bookmark, Clip, View, decode_clips, hashed, head_of
from tcfdnet.watch.feed import Health, Interrupted, Stretch, log
from tcfdnet.watch.folder import Folder

JOIN_S = 2.0  # dates in names are whole seconds
REPLAY_S = 30.0  # read again after a restart, so that someone who was in view is seen whole
LONGEST_WAIT_S, GRACE_S = 15.0, 5.0  # for a file's sequel, where the recorder moves each in once it is finished
FORGET_AFTER_S = 30 * DAY_S
UNRECORDED, UNREADABLE = "No recording covers it.", "A recording could not be read."


@dataclass(order=True)
class _File:
    order: tuple[float, Any]
    path: Path = field(compare=False)
    bookmark: Bookmark = field(compare=False)
    date: float | None = field(compare=False)
    clock: str = field(compare=False)
    view: View = field(init=False, compare=False)
    shift: float = field(default=0.0, compare=False)  # from its own seconds to its stretch's
    seconds: float = field(default=math.inf, compare=False)


class RecordingsFeed:
    def __init__(
        self, folder: Folder, options: ReadOptions, bookmarks: list[Bookmark], health: Health, stop: threading.Event
    ) -> None:
        self._folder, self._options, self._health, self._stop = folder, options, health, stop
        self._bookmarks = {bookmark.path_hash: bookmark for bookmark in bookmarks}
        self._ready: list[_File] = []  # a heap
        self._reading: list[tuple[_File, Stretch]] = []  # until every pass in them is recorded
        self._unsaved: dict[bytes, Bookmark | None] = {}
        self._lock = threading.Lock()
        self._read, self._failure, self._forget_at = 0, "", 0.0

    def stretches(self) -> Iterator[Stretch]:
        while opened := self._open_next(None):
            stretch = Stretch(opened[1].source.modality, decode_clips)
            stretch.stored, opened = self._stored(*opened, stretch), None
            yield stretch
            if self._stop.is_set():
                return
            self._note_progress(finished=True)
        if self._failure and not self._stop.is_set():
            raise TcfdnetError(self._failure)
        if not (self._read or self._stop.is_set()):
            log.info("%s has no recording that was not read before.", self._health.sensor)

    def progress(self) -> dict[bytes, Bookmark | None]:
        """The bookmarks that have changed since the last call. None is one to forget."""
        self._note_progress(finished=False)
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def _note_progress(self, finished: bool) -> None:
        with self._lock:
            for file, stretch in self._reading:
                if (reached := stretch.reached - file.shift) > 0 or finished:
                    done = finished or reached > file.seconds + REPLAY_S
                    reached = max(file.bookmark.reached, min(reached, file.seconds))
                    file.bookmark = self._keep(file.bookmark._replace(reached=reached, done=done))
            self._reading = [each for each in self._reading if not each[0].bookmark.done]

    def _keep(self, bookmark: Bookmark) -> Bookmark:
        if self._bookmarks.get(bookmark.path_hash) != bookmark:
            self._bookmarks[bookmark.path_hash] = self._unsaved[bookmark.path_hash] = bookmark
        return bookmark

    def _stored(self, file: _File, clip: Clip, stretch: Stretch) -> Iterator[Stored]:
        start = file.bookmark.reached - REPLAY_S
        while True:
            with self._lock:
                self._reading.append((file, stretch))
            self._read += 1
            stretch.mark(file.shift, file.bookmark.began - file.shift, file.clock)
            if file.bookmark.reached:
                stretch.seen_until = file.shift + file.bookmark.reached
            for stored in clip.stored(file.shift, start):
                if self._stop.is_set():
                    raise Interrupted
                self._health.frames += 1
                yield stored
            file.seconds, last, failure = clip.seconds, file, self._failure
            opened = self._open_next(last)
            if self._stop.is_set():
                raise Interrupted
            if opened is None:
                stretch.ended = UNREADABLE if self._failure != failure else UNRECORDED
                return
            file, clip = opened
            if file.path == last.path and file.bookmark.head_hash == last.bookmark.head_hash:  # it has grown
                file.shift, start, file.bookmark = last.shift, last.seconds, file.bookmark._replace(reached=0)
                with self._lock:
                    self._reading = [each for each in self._reading if each[0] is not last]
            else:
                file.shift, start = last.shift + last.seconds, 0

    def _open_next(self, last: _File | None) -> tuple[_File, Clip] | None:
        """The earliest complete file. After `last`, only one that continues it, and for that only a short wait."""
        deadline = math.inf
        if last:
            deadline = min(_arrived(last.path), time.time()) + min(last.seconds, LONGEST_WAIT_S) + GRACE_S
        while not self._stop.is_set():
            for path in self._folder.take_complete():
                self._queue(path)
            if time.monotonic() > self._forget_at:
                self._forget_deleted()
            if not self._ready:
                if not self._folder.waiting and (self._folder.once or time.time() > deadline):
                    return None
                gone = not self._folder.root.is_dir()
                self._health.set(*(("offline", "Its folder is gone.") if gone else ("waiting", None)))
                self._folder.look()
                continue
            file = heapq.heappop(self._ready)
            try:
                if not self._refresh(file):
                    continue
                if not self._follows(file, last):
                    heapq.heappush(self._ready, file)
                    return None
                return file, Clip(file.path, self._options)
            except TcfdnetError as error:
                self._skip(error)
        return None

    def _queue(self, path: Path) -> None:
        key = hashed(os.fsencode(path.relative_to(self._folder.root)))
        version, known = self._folder.known[path], self._bookmarks.get(key)
        if not version.size or (known and known.done and (known.size, known.modified) == version):
            return
        try:
            bookmark = Bookmark(key, head_of(path), *version)
            date, clock = Clip(path, self._options).date()
        except TcfdnetError as error:
            self._skip(error)
        else:
            heapq.heappush(
                self._ready, _File((date or version.modified, natsort_key(str(path))), path, bookmark, date, clock)
            )

    def _refresh(self, file: _File) -> bool:
        """Date it, as any earlier reading did. False if it changed while it waited, and so will come again."""
        if self._folder.known.get(file.path) != (file.bookmark.size, file.bookmark.modified):
            return False
        file.view = Clip(file.path, self._options).view()
        self._note_progress(finished=False)
        known = self._bookmarks.get(file.bookmark.path_hash)
        if known and known.reached and known.head_hash == file.bookmark.head_hash:
            file.bookmark = file.bookmark._replace(began=known.began, reached=known.reached)
        else:
            began = file.date or file.bookmark.modified - Clip(file.path, self._options).length()
            file.bookmark = file.bookmark._replace(began=began)
        return True

    def _follows(self, file: _File, last: _File | None) -> bool:
        if last is None:
            return True
        if file.path == last.path and file.bookmark.head_hash == last.bookmark.head_hash:
            file.bookmark = file.bookmark._replace(began=last.bookmark.began)
            return True
        end = last.bookmark.began + last.seconds
        # Files that were copied together, or cut from one recording with its tags, have one date between them.
        in_turn = file.date == last.date and (file.date or file.bookmark.modified >= last.bookmark.modified)
        if in_turn and not file.bookmark.reached and file.bookmark.began < end:
            if not file.view.has_scene_of(last.view):
                return False
            file.bookmark = file.bookmark._replace(began=end)
        return file.view.has_form_of(last.view) and abs(file.bookmark.began - end) <= JOIN_S

    def _skip(self, error: TcfdnetError) -> None:
        """It is tried again if it changes, and after a restart."""
        self._failure = str(error)
        log.warning("%s skipped a file. %s", self._health.sensor, error)

    def _forget_deleted(self) -> None:
        """Only long after, since a folder can be missing for a while."""
        self._forget_at = time.monotonic() + DAY_S
        root, oldest = self._folder.root, time.time() - FORGET_AFTER_S
        if self._folder.known and not self._folder.once:
            there = {hashed(os.fsencode(path.relative_to(root))) for path in self._folder.known}
            with self._lock:
                for key in [
                    key for key, mark in self._bookmarks.items() if key not in there and mark.modified < oldest
                ]:
                    del self._bookmarks[key]
                    self._unsaved[key] = None


def _arrived(path: Path) -> float:
    try:
        return path.stat().st_ctime
    except OSError:
        return time.time()
