"""Erasure and copies under real conditions: other processes, signals and a full disk."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from gallery.real import names, walk

import tcfdnet
from tcfdnet import Gallery
from tcfdnet.gallery import Records, copies, erasure
from tcfdnet.gallery.database import connect, setting
from tcfdnet.gallery.transactions import transaction

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and processes")
COMMAND = [sys.executable, "-m", "tcfdnet", "gallery"]


@posix
def test_erasure_writes_nothing_in_the_temporary_folder(gallery, tmp_path):
    with transaction(gallery.path, write=True) as db:  # more than SQLite keeps in its cache
        db.execute("INSERT INTO kept SELECT id, randomblob(500000) FROM walks")
    (elsewhere := tmp_path / "temporary").mkdir()
    os.utime(elsewhere, (0, 0))  # SQLite unlinks its files at once, which leaves only this trace
    environment = os.environ | {"SQLITE_TMPDIR": str(elsewhere), "TMPDIR": str(elsewhere)}
    subprocess.run([*COMMAND, "remove", gallery.path, "Ada"], env=environment, check=True)
    assert elsewhere.stat().st_mtime == 0
    assert list(gallery.path.parent.iterdir()) == [gallery.path]
    assert gallery.path.stat().st_size < 15 * 500_000


def test_on_a_full_disk_erasure_is_refused_or_done_and_reading_goes_on(gallery, tmp_path):
    (tmp_path / "disk").mkdir()
    own_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m tmpfs disk"
    if not shutil.which("unshare") or subprocess.run([*own_disk, mount], cwd=tmp_path).returncode:
        pytest.skip("cannot mount a small disk here")
    old = Path(__file__).with_name("version-1.db")
    script = f"""
        {mount}; cp "$1" "$2" disk; cat /dev/zero > disk/filler
        gallery() {{ "$0" -m tcfdnet gallery "$@"; echo "status $?"; }}
        gallery backup disk/site.db copy.db
        gallery list disk/version-1.db
        truncate -s -80k disk/filler; gallery remove disk/site.db Ada
        gallery list disk/site.db --containing Ada
        rm disk/filler; gallery remove disk/site.db Ada; ls -A disk
    """
    run = subprocess.run([*own_disk, script, sys.executable, gallery.path, old], cwd=tmp_path, capture_output=True)
    lines = run.stdout.decode().splitlines()
    assert [line[7:] for line in lines if line.startswith("status")] == ["0", "0", "2", "0", "0"], run.stderr
    assert b"Free some space first" in run.stderr
    assert sum(line.startswith("Ada ") for line in lines) == 2
    assert lines[-2:] == ["site.db", "version-1.db"]
    assert len(names(Records(tmp_path / "copy.db"))) == 8


def test_an_erasure_whose_rewrite_fails_is_reported_as_done_and_finished_later(gallery, monkeypatch, tmp_path):
    def over_quota(db, path):
        if path == gallery.path:
            raise sqlite3.OperationalError("database or disk is full")
        rewrite(db, path)

    rewrite = erasure._rewrite
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "_rewrite", over_quota)
        assert gallery.remove("Ada") == 2
        assert gallery.summary()["warnings"] == [erasure.UNFINISHED]
        gallery.backup(tmp_path / "copy.db")
        with connect(tmp_path / "copy.db") as copy:
            assert not setting(copy, "needs_scrub")
    assert (len(names(gallery)), gallery.summary()["warnings"]) == (7, [])


@posix
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_migration_leaves_no_copy(gallery, tmp_path, stop):
    gallery.enroll("Ada", walk(0), keep_walks=True)
    with transaction(gallery.path, write=True) as db:  # enough work to be caught at it
        columns = "person, modality, enrolled_at, embedding"
        for _ in range(3):
            db.execute(f"INSERT INTO walks ({columns}) SELECT {columns} FROM walks")
        db.execute("INSERT OR IGNORE INTO kept SELECT id, frames FROM walks, kept")
    out = tmp_path / "elsewhere"
    with subprocess.Popen([*COMMAND, "migrate", gallery.path, out / "new.db"]) as command:
        while not list(out.glob(".*/new.db-journal")):
            assert command.poll() is None
            time.sleep(0.005)
        gallery.people()
        assert list(out.glob(".*/new.db")), "a use of the gallery deleted a copy that was being written"
        command.send_signal(getattr(signal, stop))
    assert bool(list(out.iterdir())) == (stop == "SIGKILL")
    gallery.people()
    assert not list(out.iterdir())
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


def test_erasure_reaches_the_unfinished_copies_beside_the_gallery(gallery):
    for folder in ".partial-abcd", f"{copies.PREFIX}abcd", ".partial-other":
        (gallery.path.parent / folder).mkdir()
        shutil.copy(__file__ if "other" in folder else gallery.path, gallery.path.parent / folder)
    gallery.remove("Ada")
    assert {path.name for path in gallery.path.parent.iterdir()} == {"site.db", ".partial-other"}


@posix
def test_kills_and_signals_lose_nothing_and_leave_no_copy():
    script = Path(__file__).parents[2] / "benchmarks" / "gallery_interruptions.py"
    run = subprocess.run([sys.executable, script, "8"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_erasure_says_what_else_holds_the_person(gallery, run_json, tmp_path):
    assert len(gallery.held_elsewhere("Ada")) == 1
    gallery.backup(tmp_path / "copy.db")
    gallery.export("Ben")
    gallery.enroll("Hal", walk(8), confirm=True)
    assert len(gallery.held_elsewhere("Hal")) == 1
    backup, recordings = run_json("gallery", "remove", gallery.path, "Ada")["held_elsewhere"]
    assert (backup[:11], "training run" in recordings) == ("1 backup(s)", True)


def test_erasure_points_to_the_run_of_a_fine_tuned_model(tmp_path, run_cli):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "version-1.zip", tmp_path)
    name = json.loads((tmp_path / "plus/run.json").read_text())["training_subjects"][0]
    Gallery(tmp_path / "site.db", tcfdnet.load(tmp_path / "plus/model")).enroll(name, walk(0))
    said = run_cli("gallery", "remove", tmp_path / "site.db", name)[1]
    assert f"model in {tmp_path / 'plus/model'}" in said
    assert "run folder" in said
