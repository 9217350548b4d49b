"""`dictionary build` through the real client, against a mock server on loopback."""

import json
import logging
import re
import threading
import traceback
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tcfdnet.errors import TcfdnetError
from tcfdnet.text import VIEWS, load_dictionary
from tcfdnet.text.builder import build_dictionary
from tcfdnet.text.chat import Chat, Endpoint
from tcfdnet.text.checks import find_problems

KEY = "sk-test/0123456789"
ROUND = 18  # Requests: for each sensor, one raw description and eight views.
HANG, DROP = "hang", "drop"


def completion(content, finish_reason="stop"):
    return 200, json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]})


class Handler(BaseHTTPRequestHandler):
    """Answers as an obedient model would, except where `script` has an entry for the request's number."""

    def do_POST(self):
        mock = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        number = len(mock.requests)
        mock.requests.append(request["messages"])
        mock.limits.append({key: value for key, value in request.items() if key.endswith("tokens")})
        mock.keys.add(self.headers["Authorization"])
        asked = request["messages"][-1]["content"]
        if view := re.search(r"Caption: (.*)\.\n.* person is (.*)", asked):
            obedient = f"{view[1]}, {view[2]}"
        else:
            obedient = f"A {'LiDAR scan' if 'LiDAR' in asked else 'silhouette'} of walker {number}."
        answer = mock.script.get(number, completion(obedient))
        if answer == HANG:
            mock.closing.wait()
        elif answer != DROP:
            self.send_response(answer[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(answer[1].encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # `main` adds a handler for each run, which would outlive the captured stream.
    monkeypatch.setattr(logging.getLogger("tcfdnet"), "handlers", [])
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.keys, server.script, server.closing = [], set(), {}, threading.Event()
        server.limits = []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "mine.json"


@pytest.fixture
def build(run_cli, mock, out):
    fixed = ("dictionary", "build", "--out", out, "--url", mock.url, "--rounds", 1)
    return lambda *options: run_cli(*fixed, *options, *([] if "--model" in options else ["--model", "mock"]))


def test_each_round_gives_every_sensor_and_view_an_entry(build, mock, out):
    assert build("--rounds", 3)[:2] == (0, f"Wrote 48 entries to {out}.\n")
    dictionary = load_dictionary(out)
    counts = Counter((entry.modality, entry.view) for entry in dictionary.entries)
    assert counts == {(modality, view): 3 for modality in ("camera", "lidar") for view in VIEWS}
    assert dictionary.texts("lidar")[6] == "A LiDAR scan of walker 9, crossing from left to right."
    assert find_problems(dictionary) == []
    assert (len(mock.requests), list(out.parent.iterdir())) == (3 * ROUND, [out])


def test_the_token_limit_has_its_older_name_until_a_server_asks_for_the_newer(build, mock):
    mock.script[1] = 400, '{"error": {"message": "Unsupported parameter. Use max_completion_tokens instead."}}'
    assert build("--max-tokens", 50)[0] == 0
    assert mock.limits == [{"max_tokens": 50}] * 2 + [{"max_completion_tokens": 50}] * (ROUND - 1)


def test_rounds_form_one_conversation_whose_prompt_is_recorded(build, mock, out):
    build("--rounds", 2)
    provenance = load_dictionary(out).provenance
    system, *turns = mock.requests[ROUND]
    examples = [example["raw"] for example in provenance.prompt["sensors"]["camera"]["examples"]]
    assert provenance.model == "mock"
    assert system["content"].startswith(provenance.prompt["formulation"].removesuffix("{sensor}"))
    assert system["content"].endswith(provenance.prompt["protocol"])
    assert [turn["content"] for turn in turns[1::2]] == [*examples, "A silhouette of walker 0."]


@pytest.mark.parametrize(
    "mishap",
    [
        (429, "{}"),
        (503, "busy"),
        DROP,
        (200, ""),
        (200, "<html>Welcome</html>"),
        (200, '{"choices": []}'),
        (200, '{"choices": [{"message": null}]}'),
        completion(None),
        completion(7),
        completion(" \n"),
        completion("I am sorry, but I cannot help with that."),
        completion("A silhouette crossing from left to right with a", "length"),
        completion("A point cloud crossing from left to right."),
        completion("A silhouette crossing from right to left."),
        completion("A silhouette of a man crossing from left to right."),
        completion("A silhouette crossing from left to right" + " and on" * 30),
        completion(f"A silhouette crossing from left to right, {KEY}."),
    ],
)
def test_a_mishap_costs_one_request_and_leaves_no_trace(build, mock, out, mishap):
    mock.script = {3: mishap}
    assert build()[0] == 0
    assert load_dictionary(out).texts("camera")[2] == "A silhouette of walker 0, crossing from left to right."
    assert len(mock.requests) == ROUND + 1


def test_a_time_out_is_retried_and_then_named(build, mock):
    mock.script = {0: HANG, 1: HANG}
    status, _, err = build("--timeout", 0.5, "--retries", 1)
    assert (status, len(mock.requests)) == (2, 2)
    assert "did not answer within 0.5 s" in err


@pytest.mark.parametrize(
    ("answer", "requests", "cause"),
    [((429, "slow down"), 3, "429: 'slow down'"), ((404, "no model"), 1, "404"), (completion(""), 4, "empty")],
)
def test_retries_are_bounded(build, mock, out, answer, requests, cause):
    mock.script = dict.fromkeys(range(100), answer)
    status, _, err = build("--retries", 2, "--attempts", 4)
    assert (status, len(mock.requests), list(out.parent.iterdir())) == (2, requests, [])
    assert cause in err.splitlines()[-1]


def test_each_retry_differs_and_gives_the_reason(build, mock):
    mock.script = dict.fromkeys((1, 2), completion("A point cloud approaching the sensor."))
    build()
    asked = [messages[-1]["content"] for messages in mock.requests[1:4]]
    assert len(set(asked)) == 3
    assert "describes the other sensor" in asked[1]


@pytest.mark.parametrize("stop_at", [1, 9, ROUND, ROUND + 5])
def test_a_stopped_build_goes_on_without_asking_anything_twice(build, mock, out, stop_at):
    mock.script = {stop_at: (500, "down")}
    status, _, err = build("--rounds", 2, "--retries", 0)
    assert (status, out.exists()) == (2, False)
    assert "run again" in err
    with pytest.raises(TcfdnetError, match="not a finished"):
        load_dictionary(out.with_name("mine.json.unfinished"))

    assert build("--rounds", 2)[0] == 0
    assert len(mock.requests) == 2 * ROUND + 1
    assert mock.requests[stop_at + 1] == mock.requests[stop_at]
    assert len({entry.text for entry in load_dictionary(out).entries}) == 32


def test_duplicates_are_dropped_across_a_restart(build, mock, out):
    repeat = completion("a SILHOUETTE of walker 0 walking straight toward the sensor!")
    mock.script = {ROUND + 1: (400, ""), ROUND + 2: repeat}
    build("--rounds", 2)
    assert "repeats an earlier" in build("--rounds", 2)[2]
    assert load_dictionary(out).texts("camera")[1].startswith("A silhouette of walker 18,")


def test_ctrl_c_keeps_finished_rounds_even_if_fewer_are_then_asked_for(build, mock, out, monkeypatch):
    ask = Chat.ask

    def interrupted(chat, conversation):
        if len(mock.requests) == 2 * ROUND + 4:
            raise KeyboardInterrupt
        return ask(chat, conversation)

    monkeypatch.setattr(Chat, "ask", interrupted)
    assert build("--rounds", 5)[0] != 0
    assert "another model" in build("--model", "other")[2]
    assert build("--rounds", 1)[0] == 0
    assert len(load_dictionary(out).entries) == 32


def test_an_existing_file_is_kept(build, mock, out):
    out.write_text("mine")
    assert (build()[0], out.read_text(), mock.requests) == (2, "mine", [])


def test_the_key_reaches_the_server_and_no_file_or_log(build, mock, out, caplog):
    caplog.set_level(logging.DEBUG)
    refusal = 401, json.dumps({"error": {"message": f"Bad key {KEY}"}}).replace("/", "\\/")
    mock.script = {2: completion(f"A silhouette approaching to the right, {KEY}."), 5: refusal, 6: refusal}
    _, *printed = build()
    assert "Bad key [key]" in printed[1]
    with pytest.raises(TcfdnetError) as error:
        build_dictionary(out, Endpoint(mock.url, "mock"), rounds=1)
    printed += [*traceback.format_exception(error.value), *(f.read_text() for f in out.parent.iterdir())]
    printed += [*build()[1:], out.read_text(), caplog.text]
    assert mock.keys == {f"Bearer {KEY}"}
    assert "0123456789" not in "".join(printed)


def test_the_default_key_is_withheld_from_unencrypted_remote_servers(mock, monkeypatch):
    monkeypatch.setattr("tcfdnet.text.chat.LOOPBACK", ())  # The mock now counts as remote.
    assert Endpoint(mock.url, "mock").key() == ""
    assert Endpoint(mock.url, "mock", "OPENAI_API_KEY").key() == KEY
    assert Endpoint(mock.url.replace("http", "https"), "mock").key() == KEY


def test_a_local_server_needs_no_key(build, mock, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert (build()[0], mock.keys) == (0, {"Bearer none"})


def test_bad_settings_are_refused_before_any_request_without_echoing_secrets(build, mock, monkeypatch):
    monkeypatch.setenv("BROKEN", "hunter2\nhunter2")
    for options in [
        ("--url", ""),
        ("--url", mock.url.removeprefix("http://")),
        ("--url", mock.url.replace("//", "//me:hunter2@")),
        ("--url", mock.url + "?key=hunter2"),
        ("--key-env", "hunter2"),
        ("--key-env", "BROKEN"),
        ("--rounds", 0),
        ("--timeout", "nan"),
    ]:
        status, _, err = build(*options)
        assert (status, "hunter2" in err, mock.requests) == (2, False, [])


def test_there_is_no_default_server(run_cli, mock, out, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
    status, _, err = run_cli("dictionary", "build", "--out", out, "--model", "mock")
    assert (status, "--url" in err, mock.requests) == (2, True, [])
