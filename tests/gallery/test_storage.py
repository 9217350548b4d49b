import csv
import io
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gallery.fakes import FakeModel, masks_of, scans_of, unit
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet import Gallery, Modality, TcfdnetError
from tcfdnet.gallery import Person, Records, Template, database, erasure
from tcfdnet.gallery.text import clean_name
from tcfdnet.gallery.transactions import transaction
from tcfdnet.spreadsheet import to_csv

AWKWARD = "<b>=1+1'; --"


def all_bytes(gallery):
    return b"".join(file.read_bytes() for file in gallery.path.parent.iterdir())


def names(gallery):
    return [person.name for person in gallery.people()]


def test_a_person_can_have_walks_of_both_sensors(site):
    site.enroll(" Ada ", [masks_of(0), masks_of(30)], basis="consent form 12", keep_walks=True)
    ada = Records(site.path).people()[0]
    assert (ada.name, ada.camera_walks, ada.lidar_walks, ada.kept_walks) == ("Ada", 2, 1, 2)
    assert ada.basis == "consent form 12"
    assert (site.summary()["people"], site.summary()["walks"]) == (8, 10)
    assert [person.name for person in site.people("A", limit=2)] == ["Ada", "Fay"]


def test_a_name_is_found_however_its_accents_were_typed(site):
    assert site.remove("Chloe\u0301") == 1
    assert "Chloé" not in names(site)


@pytest.mark.parametrize("name", ["", " \t", "a\0b", "\x1b[2J", "\udcff", "x" * 201])
def test_a_failed_first_enrolment_leaves_no_file(tmp_path, model, name):
    with pytest.raises(TcfdnetError, match="A name"):
        Gallery(tmp_path / "new.db", model).enroll(name, scans_of(0))
    assert not list(tmp_path.iterdir())


def test_an_enrolment_is_all_or_nothing(site, tmp_path, model):
    good = Template(model.vector(20, "lidar"), Modality.LIDAR)
    walks = [("New", good), ("New", Template(good.embedding * np.nan, Modality.LIDAR))]
    for gallery in site, Gallery(tmp_path / "new.db", model):
        with pytest.raises(TcfdnetError, match="finite"):
            gallery.enroll_templates(walks)
    assert "New" not in names(site)
    assert not (tmp_path / "new.db").exists()


def test_a_first_enrolment_killed_half_way_leaves_room_for_the_next(tmp_path, model):
    path, left = tmp_path / "site.db", tmp_path / "left"
    with transaction(path, write=True, create=True) as db:
        database.log(db, "enroll", note="more than SQLite holds in memory " * 200_000)
        shutil.copytree(tmp_path, left, ignore=shutil.ignore_patterns("left"))
    assert (left / "site.db").stat().st_size > 0
    gallery = Gallery(left / "site.db", model)
    gallery.enroll("Ada", scans_of(0))
    assert [event.name for event in gallery.events()] == ["Ada"]


def test_identify_never_creates_a_gallery(tmp_path, model):
    with pytest.raises(TcfdnetError, match="no gallery at"):
        Gallery(tmp_path / "typo.db", model).identify(masks_of(0))
    assert not list(tmp_path.iterdir())


def test_other_files_are_refused_and_left_as_they_are(tmp_path, model):
    (tmp_path / "notes.txt").write_text("not a database, " * 20)
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE theirs (x)")
    before = [file.read_bytes() for file in sorted(tmp_path.iterdir())]
    for path in tmp_path / "notes.txt", tmp_path / "other.db", tmp_path:
        with pytest.raises(TcfdnetError, match="not a tcfdnet gallery"):
            Gallery(path, model).enroll("Ada", scans_of(0))
    assert [file.read_bytes() for file in sorted(tmp_path.iterdir())] == before


def test_a_cut_off_gallery_is_refused(site):
    site.path.write_bytes(site.path.read_bytes()[:9000])
    with pytest.raises(TcfdnetError, match="malformed"):
        site.people()


def test_another_model_is_refused(site):
    with pytest.raises(TcfdnetError, match="made by another model"):
        Gallery(site.path, FakeModel("other"))


def test_a_newer_format_is_refused(site):
    with closing(sqlite3.connect(site.path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(TcfdnetError, match="Upgrade tcfdnet"):
        site.people()


def test_a_version_1_gallery_still_opens(tmp_path, model):
    gallery = Gallery(shutil.copy(Path(__file__).with_name("version-1.db"), tmp_path), model)
    assert [(p.name, p.camera_walks, p.lidar_walks, p.basis) for p in gallery.people()] == [
        ("Ada", 1, 0, "consent"),
        ("Ben", 0, 1, None),
    ]
    assert gallery.identify(masks_of(1)).match == "Ben"  # by its calibration
    assert Gallery.migrate(gallery.path, tmp_path / "new.db", FakeModel("newer")) == 1


def test_erasure_leaves_no_byte_of_the_person(tmp_path, model):
    """Enough people, in no order, that SQLite has split its pages and left stale copies behind."""

    def traces(stored):
        return Counter(re.findall(rb"person-[0-9a-f]{16}", stored))

    rng = np.random.default_rng(0)
    keys = rng.integers(2**60, size=2000).tolist()
    people = {f"person-{key:016x}{'x' * (key % 150)}": unit(rng.normal(size=model.shape)) for key in keys}
    gallery = Gallery(tmp_path / "site.db", model)
    gallery.enroll_templates((name, Template(vector, Modality.LIDAR)) for name, vector in people.items())
    stored = all_bytes(gallery)
    trace, copies = traces(stored).most_common(1)[0]
    assert copies > 4, "only the table and its indexes hold the name: there is no stale copy to find"
    name = next(name for name in people if name.encode().startswith(trace))
    assert people[name].tobytes() in stored
    assert gallery.identify(Template(people[name], Modality.CAMERA)).match == name

    gallery.remove(name)
    stored = all_bytes(gallery)
    assert trace not in stored
    assert set(traces(stored).values()) == {4}  # as given and as folded, each in the table and in an index
    assert not any(piece.tobytes() in stored for piece in people[name].reshape(-1, 2))
    assert name not in [c.name for c in gallery.identify(Template(people[name], Modality.CAMERA)).candidates]


def test_erasure_covers_old_names_the_basis_kept_walks_and_the_log(site):
    site.enroll("Zebedee", masks_of(20), basis="signed by Zebedee", keep_walks=True)
    site.rename("Zebedee", "Quentin")
    assert site.identify(masks_of(20)).candidates[0].name == "Quentin"
    assert b"arr_0.npy" in all_bytes(site)
    site.remove("Quentin")
    assert not any(trace in all_bytes(site) for trace in (b"Zebedee", b"Quentin", b"arr_0.npy"))
    theirs = [(event.action, event.name) for event in site.events() if event.person == 9]
    assert theirs[0] == ("erase", None)
    assert theirs[-2:] == [("rename", None), ("enroll", None)]


def test_an_interrupted_scrub_is_finished_by_the_next_use(site, monkeypatch):
    site.enroll("Zebedee", [masks_of(60 + more) for more in range(9)], keep_walks=True)
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "scrub", lambda db, path: None)
        site.remove("Zebedee")
    size = site.path.stat().st_size
    site.people()
    assert site.path.stat().st_size < size


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_only_the_owner_can_read_a_gallery_its_journal_or_its_backup(site):
    site.backup(site.path.with_name("copy.db"))
    with transaction(site.path, write=True) as db:
        database.log(db, "search")
        modes = {file.name: file.stat().st_mode & 0o777 for file in site.path.parent.iterdir()}
    assert modes == {"site.db": 0o600, "site.db-journal": 0o600, "copy.db": 0o600}


def test_rename_refuses_to_merge_two_people(site):
    with pytest.raises(TcfdnetError, match="already holds someone named Ben"):
        site.rename("Ada", "Ben")
    with pytest.raises(TcfdnetError, match="no one named Zoe"):
        site.rename("Zoe", "Zed")
    site.rename("Ada", AWKWARD)
    assert site.identify(masks_of(0)).match == AWKWARD


def test_walks_expire_without_being_asked_again(site, monkeypatch):
    now = time.time()
    assert site.expire(30) == 0
    monkeypatch.setattr(time, "time", lambda: now + 20 * database.DAY_S)
    site.enroll("Ada", masks_of(0))
    assert site.identify(masks_of(1)).match == "Ben"
    monkeypatch.setattr(time, "time", lambda: now + 31 * database.DAY_S)
    assert [candidate.name for candidate in site.identify(masks_of(1)).candidates] == ["Ada"]
    assert (site.people()[0].camera_walks, site.people()[0].lidar_walks) == (1, 0)
    assert b"Ben" not in all_bytes(site).replace(b"enroll", b"")  # a logged time can end in "B"


@pytest.mark.parametrize("days", [0, -1, float("nan"), float("inf")])
def test_a_senseless_retention_period_erases_nothing(site, days):
    with pytest.raises(TcfdnetError, match="positive number of days"):
        site.expire(days)
    assert len(names(site)) == 8


def test_a_record_holds_that_persons_data_alone(site, model):
    site.identify(masks_of(0))
    site.identify(masks_of(1))
    record = site.export("Ada")
    assert np.array_equal(record["walks"][0]["embedding"], model.vector(0, "lidar"))
    assert [(event["action"], event["name"]) for event in record["log"]] == [
        ("export", "Ada"),
        ("search", "Ada"),
        ("enroll", "Ada"),
    ]


def test_a_backup_is_a_gallery_and_overwrites_nothing(site, tmp_path, model):
    site.backup(tmp_path / "copy.db")
    assert Gallery(tmp_path / "copy.db", model).identify(masks_of(3)).match == "Dev"
    with pytest.raises(TcfdnetError, match="already exists"):
        site.backup(tmp_path / "copy.db")


def test_kept_walks_move_to_a_new_model(site, tmp_path):
    newer = FakeModel("newer")
    with pytest.raises(TcfdnetError, match="kept no walks"):
        Gallery.migrate(site.path, tmp_path / "new.db", newer)
    site.enroll("Ada", masks_of(0), keep_walks=True)
    site.enroll("Ben", scans_of(1), keep_walks=True)  # a repeat, whose frames join the stored walk
    assert Gallery.migrate(site.path, tmp_path / "new.db", newer) == 7
    moved = Gallery(tmp_path / "new.db", newer)
    assert names(moved) == ["Ada", "Ben"]
    assert np.array_equal(moved.export("Ben")["walks"][0]["embedding"], newer.vector(1, "lidar"))
    assert len(names(site)) == 8


def test_a_search_sees_what_another_process_changed(site, model):
    assert site.identify(masks_of(20)).match is None
    Gallery(site.path, model).enroll("New", scans_of(20))
    assert site.identify(masks_of(20)).match == "New"
    Records(site.path).remove("New")
    assert site.identify(masks_of(20)).match is None


def test_kills_and_simultaneous_writers_lose_nothing():
    script = Path(__file__).parents[2] / "benchmarks" / "gallery_durability.py"
    run = subprocess.run([sys.executable, script, "20"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count(" 0 lost, 0 damaged, file sound: True") == 2


@given(st.text(st.sampled_from("=+-@\t\"',;<é1 "), min_size=1).filter(str.strip))
def test_no_name_becomes_a_formula_in_csv(text):
    name = clean_name(text)
    table = to_csv(Person, [Person(name, 1, 0, 0, "", "", None)]).decode("utf-8-sig")
    cell = next(csv.DictReader(io.StringIO(table)))["name"]
    assert cell == (f"'{name}" if name[0] in "=+-@" else name)
