import json
import subprocess
import sys
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet.errors import TcfdnetError
from tcfdnet.text import VIEWS, load_dictionary
from tcfdnet.text.chat import first_sentence
from tcfdnet.text.checks import estimate_tokens, reply_fault, wording
from tcfdnet.text.dictionary import MAX_FILE_BYTES
from tcfdnet.text.prompt import load_prompt
from tcfdnet.walk import Modality

CAMERA = {"modality": "camera", "view": "000", "text": "A naïve white silhouette."}
LIDAR = {"modality": "lidar", "view": "090", "text": "A point cloud."}


def saved(tmp_path, document, encoding="utf-8"):
    path = tmp_path / "mine.json"
    path.write_text(document if isinstance(document, str) else json.dumps(document, ensure_ascii=False), encoding)
    return path


def test_shipped_dictionary_has_sixteen_model_written_entries_per_sensor_and_view():
    dictionary = load_dictionary()
    counts = Counter((entry.modality, entry.view) for entry in dictionary.entries)
    assert counts == {(modality, view): 16 for modality in Modality for view in VIEWS}
    assert dictionary.origin == "model-written"


def test_shipped_entries_of_one_view_share_under_half_their_words():
    for one, other in combinations(load_dictionary().entries, 2):
        if (one.modality, one.view) == (other.modality, other.view):
            a, b = set(wording(one.text).split()), set(wording(other.text).split())
            assert len(a & b) / len(a | b) < 0.5, (one.text, other.text)


@pytest.mark.hub
def test_token_estimate_is_never_below_siglips_count():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("google/siglip-base-patch16-224")
    for entry in load_dictionary().entries:
        assert len(tokenizer(entry.text).input_ids) <= estimate_tokens(entry.text) <= 64


def test_loading_imports_neither_torch_nor_the_client():
    code = "import sys, tcfdnet.text as t; t.load_dictionary(); print({'torch', 'openai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_file_may_be_uneven_and_saved_on_windows(tmp_path, encoding):
    entries = [LIDAR, CAMERA, LIDAR | {"text": " A\N{NO-BREAK SPACE}scan.\r\n"}]
    dictionary = load_dictionary(saved(tmp_path, {"entries": entries}, encoding))
    assert dictionary.texts("camera") == ["A naïve white silhouette."]
    assert dictionary.texts(Modality.LIDAR) == ["A point cloud.", "A scan."]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("", "not JSON"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
        ([CAMERA], "Expected `object`"),
        ({"entries": [CAMERA]}, "no lidar entries"),
        ({"entries": [CAMERA, LIDAR | {"view": "90"}]}, r"'90' is not one of.*entries\[1\]"),
        ({"entries": [CAMERA, LIDAR | {"modality": "radar"}]}, "radar"),
        ({"entries": [CAMERA, LIDAR | {"text": " "}]}, "blank"),
        ({"entries": [CAMERA, LIDAR | {"text": "a\x1b[2J"}]}, "unprintable"),
        ({"entries": [CAMERA, LIDAR | {"txet": "a"}]}, "txet"),
        ({"version": 2, "groups": []}, "Upgrade"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, document, cause):
    with pytest.raises(TcfdnetError, match=cause):
        load_dictionary(saved(tmp_path, document))


def test_missing_and_oversized_files_are_refused(tmp_path):
    with pytest.raises(TcfdnetError, match="Cannot read"):
        load_dictionary(tmp_path / "absent.json")
    with pytest.raises(TcfdnetError, match="16 MiB"):
        load_dictionary(saved(tmp_path, " " * (MAX_FILE_BYTES + 1)))


def test_show_json_is_itself_a_dictionary(run_cli, tmp_path):
    status, out, _ = run_cli("dictionary", "show", "--json")
    assert (status, list(json.loads(out)["entries"][0])) == (0, ["modality", "view", "text"])
    assert load_dictionary(saved(tmp_path, out)) == load_dictionary()


def test_show_lists_a_users_entries(run_cli, tmp_path):
    _, out, _ = run_cli("dictionary", "show", saved(tmp_path, {"entries": [CAMERA, LIDAR]}))
    assert out.splitlines()[1:] == ["lidar   090  A point cloud.", "2 entries; origin 'unstated'."]


def test_check_passes_the_shipped_dictionary(run_cli):
    assert run_cli("dictionary", "check") == (0, "256 entries, no problems.\n", "")


def test_check_names_each_problem(run_cli, tmp_path):
    texts = ["a POINT cloud", "A white silhouette.", "A scan of a woman.", "dot " * 63]
    path = saved(tmp_path, {"entries": [CAMERA, LIDAR, *(LIDAR | {"text": text} for text in texts)]})
    status, out, _ = run_cli("dictionary", "check", path, "--json")
    problems = json.loads(out)["problems"]
    assert (status, len(problems)) == (2, 4 + 14)
    expected = ["3 (lidar 090) repeats", "other sensor", "who the walker", "too long", "No entry for camera 045"]
    assert all(part in problem for part, problem in zip(expected, problems, strict=False))


@pytest.mark.parametrize("view", VIEWS)
def test_a_heading_passes_for_its_own_view_alone(view):
    text = f"A silhouette of a person {load_prompt().headings[view]}, the left arm by the front leg."
    assert [asked for asked in (None, *VIEWS) if not reply_fault(text, Modality.CAMERA, asked, ())] == [view]


def test_a_raw_description_must_leave_room_for_its_view():
    assert reply_fault("A mask" + " so" * 48, Modality.CAMERA, None, ()) is None
    assert "too long" in reply_fault("A mask" + " so" * 49, Modality.CAMERA, None, ())


@pytest.mark.parametrize(
    "reply",
    [
        "A white  figure.",
        '"A white figure." I hope that helps!',
        "Sure, here it is:\n\n1. **A white figure.**\n2. Another.",
        "Here is the rewritten caption: A white figure.",
        "<think>\nHmm. Legs?\n</think>\n- A white figure.",
    ],
)
def test_the_sentence_is_found_among_chatter(reply):
    assert first_sentence(reply) == "A white figure."


def test_a_reply_cut_short_counts_only_if_its_first_sentence_ended():
    assert first_sentence("A white figure. And th", cut_short=True) == "A white figure."
    assert first_sentence("A white figure with", cut_short=True) == ""
    assert first_sentence("<think>A white figure.", cut_short=True) == ""


@given(st.text(), st.text(" .,!"))
def test_any_reply_becomes_one_tidy_line_and_punctuation_makes_it_no_newer(reply, punctuation):
    sentence = first_sentence(reply)
    assert sentence == " ".join(sentence.split())
    assert wording(sentence + punctuation) == wording(sentence)
