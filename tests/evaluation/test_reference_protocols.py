"""Both protocols against OpenGait's answers."""

import json

import numpy as np
import pytest

from tcfdnet.evaluation import CROSS_MODAL, Embeddings, score

pytestmark = [pytest.mark.shared, pytest.mark.parametrize("metric", ["euclidean", "cosine"])]


def reference(shared, name):
    path = shared / "reference" / f"protocol_{name}.npz"
    return dict(np.load(path)), json.loads(path.with_suffix(".json").read_text())


def sensors(data, keep=slice(None)):
    labels = [data[key][keep] for key in ("subject", "condition", "view")]
    return [Embeddings(data[sensor][keep], *labels) for sensor in ("camera", "lidar")]


def test_sustech1k_matches_within_opengaits_rounding(shared, metric):
    data, expected = reference(shared, "sustech1k")
    results = score(*sensors(data), "sustech1k", metric).results
    for direction in CROSS_MODAL:
        assert list(results[direction]) == expected["conditions"]
        for condition, figures in expected["results"][direction][metric].items():
            assert {key: results[direction][condition][key] for key in figures} == pytest.approx(figures, abs=0.005)


def test_sustech1k_skips_and_counts_empty_cells(shared, metric):
    data, expected = reference(shared, "sustech1k")
    results = score(*sensors(data, data["keep_for_empty_cells"]), "sustech1k", metric).results
    for direction in CROSS_MODAL:
        for condition, figures in expected["results_empty_cells"][direction][metric].items():
            result = results[direction][condition]
            if figures["rank1"] is None:
                assert (result["cells"], result["empty_cells"]) == (121, 11)
                assert 30 < result["rank1"] < 70
            else:
                assert result["empty_cells"] == 0
                assert result["rank1"] == pytest.approx(figures["rank1"], abs=0.005)


@pytest.mark.parametrize("suffix", ["", "_gallery_set_only"])
def test_freegait_matches_with_either_gallery(shared, metric, suffix):
    data, expected = reference(shared, "freegait")
    keys = data["subject"] + "-" + data["condition"] + "-" + data["view"]
    listed = keys[data["in_gallery_set"]] if suffix else None
    probes = keys[data["role"] == "probe"]
    results = score(*sensors(data), "freegait", metric, probe_keys=probes, gallery_keys=listed).results
    for direction in CROSS_MODAL:
        result, figures = results[direction]["Overall"], expected["results" + suffix][direction][metric]
        assert {key: result[key] for key in figures} == pytest.approx(figures, abs=1e-4)
        assert result["probes_left_out"] == expected["probes_dropped" + suffix]
