import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from gallery.real import NAMES, holds, names, template, walk
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet import TcfdnetError
from tcfdnet.gallery import NeedsConfirming, Records
from tcfdnet.gallery.text import fold, tidy

UNSEEN = "\u200b\u200c\u200d\u200e\u202e\u2060\u2066\ufeff\xad\u034f\ufe0f\u3164\u2800\U000e0041"


def test_an_invisible_character_makes_no_second_person(gallery):
    spellings = [f"{mark}Zoe{mark}\u0308{mark}" for mark in UNSEEN]
    assert {gallery.enroll(name, walk(5)).name for name in spellings} == {"Zoë"}
    assert gallery.remove("Zoë") == 2
    assert len(names(gallery)) == 7
    assert not any(holds(gallery, name) for name in ("Zoë", "zoe"))


@pytest.mark.parametrize("name", [*UNSEEN, " \u200b ", "\u0301"])
def test_an_invisible_name_is_refused(gallery, name):
    with pytest.raises(TcfdnetError, match="empty, or invisible"):
        gallery.rename("Ada", name)


def test_a_joiner_that_spells_a_name_is_kept_and_need_not_be_typed(gallery):
    persian = "علی\u200cرضا"  # noqa: RUF001
    gallery.rename("Ada", persian)
    assert names(gallery, persian.replace("\u200c", "")) == [persian]
    assert gallery.remove(persian.replace("\u200c", "")) == 2


@given(st.text(st.sampled_from(f"aÉe\u0301İßΣ ی\u094dक{UNSEEN}")))
def test_tidying_twice_changes_nothing_and_case_does_not_change_the_fold(text):
    assert tidy(tidy(text)) == tidy(text)
    assert fold(tidy(text)) == fold(text) == fold(text.upper())


@pytest.mark.parametrize(
    ("typed", "found"),
    [("émile", "Émile"), ("EMILE", "Émile"), ("иван", "Иван"), ("jose", "José"), ("Ada ", "Ada"), ("zoe\u200e", "Zoë")],
)
def test_a_name_is_found_whatever_its_case_accents_or_spaces(gallery, run_json, typed, found):
    assert [person["name"] for person in run_json("gallery", "list", gallery.path, "--containing", typed)] == [found]
    assert {event.name for event in gallery.events(containing=typed)} == {found}


def test_a_request_under_another_spelling_names_the_person(gallery):
    with pytest.raises(TcfdnetError, match="Did you mean José"):
        gallery.export("jose")


def test_people_are_sorted_by_their_letters_and_come_in_pages(gallery):
    gallery.rename("Gus", "østen")
    in_order = ["Ada", "Ben", "Émile", "Fay", "José", "østen", "Zoë", "Иван"]
    assert names(gallery) == in_order
    assert [person.name for person in gallery.people(limit=3, offset=2)] == in_order[2:5]
    assert gallery.count_people("E") == 5


def test_a_name_much_like_another_needs_confirming(gallery):
    attempts = {
        "JOSE": lambda name, **how: gallery.enroll(name, walk(8), **how),
        "ada": lambda name, **how: gallery.enroll_templates([(name, template(8, 1))], **how),
        "Zoe": lambda name, **how: gallery.rename("Gus", name, **how),
        "emile": lambda name, **how: gallery.move(1, name, **how),
    }
    for name, attempt in attempts.items():
        with pytest.raises(NeedsConfirming, match="is in the gallery already"):
            attempt(name)
        assert name not in names(gallery)
        attempt(name, confirm=True)
        assert name in names(gallery)
    assert "1 other record(s)" in " ".join(gallery.held_elsewhere(NAMES[0]))
    gallery.rename("Ben", "BEN")


def test_format_1_look_alikes_become_one_person_and_lose_no_walk(tmp_path):
    path = shutil.copy(Path(__file__).with_name("version-1.db"), tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        for name in "Zoë\u200b", "Zoë", "\u200eZoë", "\u200b", "Eve\u2060":
            person = db.execute("INSERT INTO people (name) VALUES (?)", [name]).lastrowid
            db.execute("INSERT INTO walks SELECT NULL, ?, 'lidar', 0, NULL, 1, embedding FROM walks LIMIT 1", [person])
    walks = {person.name: person.camera_walks + person.lidar_walks for person in Records(path).people()}
    assert walks == {"Ada": 1, "Ben": 1, "Eve": 1, "Unnamed 6": 1, "Zoë": 3}
    assert Records(path).remove("Zoë") == 3
    assert b"Zo\xc3" not in Path(path).read_bytes()
