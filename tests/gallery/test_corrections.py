import json
from dataclasses import replace

import numpy as np
import pytest
from gallery import real
from gallery.real import holds, names, template, walk

from tcfdnet import Gallery, Modality, TcfdnetError
from tcfdnet.gallery import NeedsConfirming, Stale, enrolment, kept
from tcfdnet.io import write_walk


def ids(gallery, name):
    return [one.id for one in gallery.walks(name)]


def test_one_walk_can_be_listed_moved_and_removed(gallery, run_json, run_cli):
    listed = run_json("gallery", "walks", gallery.path, "Ben")
    assert [(one["id"], one["sensor"]) for one in listed] == [(3, "lidar"), (4, "lidar")]
    assert listed[0]["enrolled_at"] == gallery.people("Ben")[0].first_enrolled
    assert gallery.identify(template(1)).candidates[0].name == "Ben"
    assert run_json("gallery", "move", gallery.path, 3, "Ada") == {"name": "Ada", "new_person": False}
    assert gallery.identify(template(1)).candidates[0].name == "Ada"

    status, _, error = run_cli("gallery", "remove", gallery.path, "Ben", "--walk", 3)
    assert (status, "Walk 3 is not Ben's" in error) == (2, True)
    assert run_json("gallery", "remove", gallery.path, "Ada", "--walk", 3) == {"erased_walks": 1}
    assert template(1).embedding.tobytes() not in gallery.path.read_bytes()

    assert run_json("gallery", "move", gallery.path, 4, "Hal")["new_person"]
    assert (ids(gallery, "Ada"), ids(gallery, "Hal")) == ([1, 2], [4])
    assert not holds(gallery, "Ben")
    assert run_cli("gallery", "move", gallery.path, 2**70, "Ada")[0] == 2


def test_an_erased_walks_id_is_not_given_again(gallery):
    gallery.remove("Gus", walk=16)
    assert gallery.enroll("Gus", walk(7, 1), confirm=True).walk_ids == [17]


def test_a_merge_keeps_every_walk_and_the_history(gallery, run_json):
    assert run_json("gallery", "merge", gallery.path, "Ben", "Ada") == {"name": "Ada", "moved_walks": 2}
    assert (ids(gallery, "Ada"), "Ben" in names(gallery)) == ([1, 2, 3, 4], False)
    assert [event["action"] for event in gallery.export("Ada")["log"]] == ["export", "merge", *["enroll"] * 4]
    with pytest.raises(TcfdnetError, match="two different people"):
        gallery.merge("Ada", "Ada ")


def test_nothing_is_done_to_someone_who_has_taken_over_a_name(gallery):
    ada = gallery.people("Ada")[0]
    gallery.rename("Ada", "Ada King")
    gallery.rename("Ben", "Ada")
    for attempt in (
        lambda: gallery.remove("Ada", id=ada.id),
        lambda: gallery.remove("Ada King", id=ada.id, erases=1),
        lambda: gallery.rename("Ada", "Eve", id=ada.id),
        lambda: gallery.export("Ada", id=ada.id),
        lambda: gallery.merge("Fay", "Ada", into_id=ada.id),
    ):
        with pytest.raises(Stale):
            attempt()
    assert (gallery.summary()["people"], gallery.summary()["walks"]) == (8, 16)


def test_the_check_lists_a_walk_that_is_filed_under_the_wrong_name(gallery, run_json):
    shorter = real.templates(real.model(), [walk(1).take(slice(1, None))])[0]
    gallery.enroll_templates([("Fay", shorter)])
    found = [(one["walk"], one["name"], one["fits"]) for one in run_json("gallery", "check", gallery.path)]
    assert (17, "Fay", "Ben") in found[:2]
    gallery.move(17, "Ben")
    assert not {3, 17} & {one.walk for one in gallery.check()}


def test_a_repeated_walk_is_not_stored_twice(gallery):
    again = gallery.enroll("Ada", [walk(0), walk(0)], basis="form 12", keep_walks=True)
    assert (again.new_person, again.walk_ids, again.repeated) == (False, [], 2)
    assert [(one.id, one.basis, one.kept) for one in gallery.walks("Ada")] == [(1, "form 12", True), (2, None, False)]
    new = gallery.enroll("Hal", [walk(8), walk(8, 1), walk(8)], confirm=True)
    assert (new.new_person, new.walk_ids, new.repeated) == (True, [17, 18], 1)
    gallery.enroll_templates([("Ada", template(0)), ("Ida", template(9)), ("Ada", template(0)), ("Ida", template(9))])
    assert gallery.summary()["walks"] == 19


def test_one_walk_under_two_names_needs_confirming_even_in_a_gallery_of_one(tmp_path):
    gallery = Gallery(tmp_path / "one.db", real.model())
    gallery.enroll("Ada", walk(0))
    with pytest.raises(NeedsConfirming, match="enrolled already, as Ada"):
        gallery.enroll("Ben", walk(0))
    assert names(gallery) == ["Ada"]
    assert gallery.enroll("Ben", walk(0), confirm=True).new_person


def test_the_command_asks_for_confirm_and_says_what_it_did(gallery, run_cli, tmp_path):
    write_walk(walk(0), tmp_path / "ada.npz")
    enroll = ["enroll", gallery.path, "Hal", tmp_path / "ada.npz"]
    status, _, error = run_cli(*enroll)
    assert (status, "as Ada" in error, "--confirm" in error) == (2, True, True)
    assert "Enrolled Hal as a new person" in run_cli(*enroll, "--confirm")[1]
    assert "Nothing was added to Hal" in run_cli(*enroll, "--confirm")[1]
    run_cli("verify", enroll[-1], enroll[-1], "--gallery", gallery.path)
    assert gallery.events(1)[0].action == "verify"


def test_a_walk_under_the_wrong_name_is_questioned(gallery, monkeypatch):
    person, match = min(
        ((person, gallery.identify(template(person, 0, Modality.CAMERA))) for person in range(8)),
        key=lambda found: found[1].chance if found[1].match == real.NAMES[found[0]] else 1,
    )
    theirs = walk(person, 0, Modality.CAMERA)
    monkeypatch.setattr(enrolment, "CLEAR_CHANCE", match.chance * 1.01)
    with pytest.raises(NeedsConfirming, match=f"clearly matches {match.match}"):
        gallery.enroll("Hal", theirs)
    monkeypatch.setattr(enrolment, "CLEAR_CHANCE", match.chance * 0.99)
    assert f"also resembles {match.match}" in gallery.enroll("Hal", theirs).describe()
    gallery.remove("Hal")
    assert gallery.enroll(match.match, theirs).warnings == []


def test_migration_names_whoever_loses_a_sensors_walks(gallery, run_json, run_cli, tmp_path):
    gallery.enroll("Ada", walk(0, 0, Modality.CAMERA), keep_walks=True, confirm=True)
    gallery.enroll("Ben", walk(1), keep_walks=True)
    lines = run_cli("gallery", "migrate", gallery.path, tmp_path / "new.db")[1].splitlines()
    assert lines[1:4] == ["To enrol again: Ada (lidar)", "Ben lost 1 lidar walk(s)", "To enrol again: Émile (lidar)"]
    moved = run_json("gallery", "migrate", gallery.path, tmp_path / "newer.db")
    assert moved["lost"][0] == {"name": "Ada", "sensor": "lidar", "dropped_walks": 2, "walks_left": 0}
    assert len(moved["missing_people"]) == 6


def test_a_kept_walk_keeps_what_was_measured():
    timed = replace(walk(0, 0, Modality.CAMERA), stature=1.8)
    timed = replace(timed, times=np.arange(len(timed)) ** 1.1)
    back = kept.unpack(kept.pack(timed))
    assert (back.stature, back.times.tolist()) == (1.8, timed.times.tolist())
    assert all(map(np.array_equal, back.frames, timed.frames))


def test_the_log_records_unknowns_candidates_downloads_and_verify(gallery, run_json, tmp_path):
    result = gallery.identify(template(8), top=3, fpir=1e-12)
    gallery.verify(template(0), template(0, 1))
    run_json("gallery", "list", gallery.path, "--csv", tmp_path / "people.csv")
    download, verify, search = gallery.events(3)
    assert (download.action, verify.action, search.note) == ("download", "verify", "lidar, unknown")
    first, second, third = (candidate.name for candidate in result.candidates)
    assert search.candidates == [first, second, third]
    assert gallery.events(containing=third, action="search") == [search]
    gallery.remove(second)
    assert run_json("gallery", "log", gallery.path, "--action", "search")[0]["candidates"] == [first, None, third]


def test_an_export_is_readable_explained_complete_and_theirs_alone(gallery, run_cli):
    gallery.identify(template(8), top=8, fpir=1e-12)
    text = run_cli("gallery", "export", gallery.path, "Émile")[1]
    record = json.loads(text)
    assert '"name": "Émile"' in text
    assert len(text.splitlines()) < 130
    assert not any(f'"{name}"' in text for name in real.NAMES if name != "Émile")
    assert [event["action"] for event in record["log"]] == ["export", "candidate", "enroll", "enroll"]
    assert np.array_equal(record["walks"][0]["embedding"], template(2).embedding)
    assert record["walks"][0]["detail"] == template(2).detail
    assert all(key.removeprefix("walks.") in {"record", *record, *record["walks"][0]} for key in record["about"])
