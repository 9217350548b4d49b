"""With the shipped model, as a newcomer meets it."""

import json
from pathlib import Path

from tcfdnet.workflows.demo import unused_folder


def test_the_demo_recognises_people_and_leaves_things_to_try(run_cli, tmp_path):
    status, out, error = run_cli("demo", "--out", tmp_path / "demo", "--json")
    assert status == 0, error
    document = json.loads(out)
    assert list(document["results"]) == ["camera_to_lidar", "lidar_to_camera"]
    for tally in document["results"].values():
        assert tally["ranked_first"] >= 6  # of 12; guessing gets 1
        assert tally["named_wrongly"] <= 1
    report = Path(document["report"]).read_text(encoding="utf-8")
    assert report.count("<article>") == 2 * 16
    assert "These people are simulated" in report

    walks = sorted((tmp_path / "demo" / "walks").glob("*-camera.npz"))
    sightings = json.loads(run_cli("identify", tmp_path / "demo" / "lidar.db", *walks, "--json")[1])
    first = sum(one["candidates"][0]["name"] == f"Walker {n:02}" for n, one in enumerate(sightings, 1))
    assert first == document["results"]["camera_to_lidar"]["ranked_first"]

    status, _, error = run_cli("demo", "--out", tmp_path / "demo")
    assert (status, "already exists" in error) == (2, True)


def test_a_second_demo_gets_a_folder_of_its_own(tmp_path):
    assert unused_folder(tmp_path / "demo") == tmp_path / "demo"
    (tmp_path / "demo").mkdir()
    assert unused_folder(tmp_path / "demo") == tmp_path / "demo-2"
