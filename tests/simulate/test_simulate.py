import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet import TcfdnetError, read_walk
from tcfdnet.data.simulate import simulate
from tcfdnet.data.store import Store
from tcfdnet.preprocess import Rendition, render
from tcfdnet.simulate import CONDITIONS, VIEWS, Population, Rig, simulate_walk
from tcfdnet.simulate.ansur import draw_measures, measured_body
from tcfdnet.simulate.body import lathe
from tcfdnet.simulate.presets import PRESETS
from tcfdnet.simulate.scene import stroll
from tcfdnet.simulate.sensors import Camera, Lidar
from tcfdnet.simulate.skeleton import PELVIS


def outline(person, condition="00-nm", view="090", seed=0):
    camera, _ = simulate_walk(Population(0).person(person), condition, view, np.random.default_rng(seed))
    return render(camera, Rendition.SILHOUETTE).mean(axis=0)


@pytest.fixture
def pole():
    surface = lathe(0, np.linspace((6, 0, 1.7), (6, 0, 0.1), 9), np.full((9, 2), 0.2))
    return surface.vertices[None], surface.faces


def test_lidar_returns_lie_on_the_near_surface_and_on_beams(pole):
    (cloud,) = Lidar(height=1, step_up=2, range_noise=0, dropout=0).see(*pole, np.random.default_rng(0))
    assert np.hypot(cloud[:, 0] - 6, cloud[:, 1]) == pytest.approx(0.195, abs=0.008)
    assert cloud[:, 0].max() <= 6.001
    elevations = np.unique(np.degrees(np.arctan2(cloud[:, 2], np.hypot(cloud[:, 0], cloud[:, 1]))).round(2))
    assert np.diff(elevations) == pytest.approx(2, abs=0.02)


def test_lidar_noise_and_dropout_have_the_stated_size(pole):
    clean, noisy, thinned = (
        Lidar(range_noise=noise, dropout=dropout).see(*pole, np.random.default_rng(0))[0]
        for noise, dropout in ((0, 0), (0.02, 0), (0, 0.25))
    )
    assert np.std(np.linalg.norm(noisy, axis=1) - np.linalg.norm(clean, axis=1)) == pytest.approx(0.02, rel=0.1)
    assert len(thinned) / len(clean) == pytest.approx(0.75, abs=0.04)


def test_a_mask_has_the_objects_area(pole):
    (mask,) = Camera(height=1, pixels_per_metre=100, raggedness=0).see(*pole, np.random.default_rng(0))
    assert np.count_nonzero(mask) == pytest.approx(160 * 40, rel=0.05)


def test_both_sensors_see_view_090_go_to_the_right():
    camera, lidar = simulate_walk(Population(0).person(0), "01-cr", "090", np.random.default_rng(1))
    first, last = lidar.frames[0].mean(axis=0), lidar.frames[-1].mean(axis=0)
    assert np.cross(first, last)[2] < 0
    seen, scanned = render(camera, Rendition.SILHOUETTE).mean(0)[0], render(lidar, Rendition.RELIEF).mean(0)[0]
    assert np.abs(seen - scanned).mean() < np.abs(seen - np.roll(scanned[:, ::-1], 1, axis=1)).mean() / 2


def test_a_person_resembles_themselves_but_no_walk_repeats():
    first, second = (np.array([outline(person, seed=seed) for person in range(12)]) for seed in (0, 1))
    gaps = np.abs(first[:, None] - second).mean(axis=(2, 3, 4))
    assert 0 < gaps.diagonal().mean() < 0.8 * gaps.mean()


@pytest.mark.parametrize("tag", CONDITIONS[1:])
def test_each_condition_changes_the_outline(tag):
    assert np.abs(outline(0, f"01-{tag}") - outline(0)).mean() > 1


@given(st.integers(0, 10**6), st.sampled_from(CONDITIONS), st.sampled_from(VIEWS), st.sampled_from([16, 32, 64, 128]))
def test_any_walk_can_be_rendered(index, tag, view, beams):
    site = Rig(beams=(beams,), camera_fps=30)
    camera, lidar = simulate_walk(Population(3).person(index), f"01-{tag}", view, np.random.default_rng(index), site)
    assert (len(camera), len(lidar)) == (36, 12)
    assert render(camera, Rendition.SILHOUETTE).any()
    assert render(lidar, Rendition.RELIEF).any()


@given(st.integers(0, 10**6))
def test_people_have_human_size_and_pace(index):
    walk = stroll(Population(0).person(index), set(), np.arange(21) / 10, np.random.default_rng(index)).placed(
        0, (0, 0)
    )
    assert 1.35 < walk[..., 2].max() < 2.1
    assert 0.5 < (walk[-1, :, 0].mean() - walk[0, :, 0].mean()) / 2 < 2.3


def test_a_seed_fixes_the_dataset_in_every_form(run_cli, tmp_path):
    for name, options in {"packed": [], "again": [], "other": ["--seed", 1], "raw": ["--form", "walks"]}.items():
        status, output, _ = run_cli("simulate", tmp_path / name, "--subjects", 2, "--json", *options)
        assert (status, json.loads(output)["subjects"]) == (0, 2)
    store = Store(tmp_path / "packed")
    assert store.identity == Store(tmp_path / "again").identity != Store(tmp_path / "other").identity
    entry = store.entries[5]
    raw = read_walk(tmp_path / "raw" / entry.subject / entry.condition / entry.view / "lidar.npz")
    assert np.array_equal(render(raw, Rendition.DEPTH), store.frames(entry, Rendition.DEPTH))
    assert np.array_equal(raw.frames[3], store.clouds(entry).frames[3])


def test_the_benchmark_has_twelve_views_and_eight_conditions(tmp_path):
    simulate(tmp_path, 2, test_subjects=1, preset="benchmark", form="lean")
    tested = Store(tmp_path).select("test")
    assert {entry.view for entry in tested if entry.condition == "00-nm"} == set(VIEWS)
    assert {entry.condition for entry in tested} == {"00-nm", *(f"01-{tag}" for tag in CONDITIONS)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subjects": 0}, "subjects"),
        ({"test_subjects": 3}, "exceed"),
        ({"beams": (40,)}, "not 40"),
        ({"preset": "x"}, "basic"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(TcfdnetError, match=message):
        simulate(tmp_path, **{"subjects": 2} | options)


def test_an_existing_folder_is_kept(tmp_path):
    (tmp_path / "mine").touch()
    with pytest.raises(TcfdnetError, match="already exists"):
        simulate(tmp_path, 1)


def test_a_mesh_body_stands_and_walks():
    person = Population(0, mesh_share=1).person(0)
    walk = stroll(person, set(), np.arange(12) / 10, np.random.default_rng(0)).vertices
    assert 1.4 < person.body.measurements()[0] < 2.05
    # Anny's rest pose holds the arms out, over a metre across.
    assert np.ptp(walk[..., 1], axis=1).max() < 0.85


@given(st.integers(0, 10**6), st.sampled_from(CONDITIONS), st.sampled_from(VIEWS))
def test_any_field_walk_has_portraits(index, tag, view):
    preset = PRESETS["varied"]
    person = preset.population(3).person(index)
    camera, lidar = preset.walk(person, f"01-{tag}", view, np.random.default_rng(index), preset.rig)
    assert np.isfinite(person.traits()).all()
    assert render(camera, Rendition.OUTLINES)[:, 0].any()
    assert render(lidar, Rendition.GATHERED)[:, 0].any()


def test_measured_bodies_have_the_measures_that_were_drawn():
    people = [draw_measures(np.random.default_rng(seed)) for seed in range(400)]
    statures = np.array([person.stature for person in people])
    assert (statures.mean(), statures.std()) == pytest.approx((1.692, 0.092), abs=0.012)
    for person in people[:5]:
        body = measured_body(person)
        assert np.ptp(body.surface.vertices[:, 2]) == pytest.approx(person.stature)
        assert np.ptp(body.surface.of(PELVIS)[:, 1]) == pytest.approx(person.hip_breadth * person.stature, rel=0.06)
