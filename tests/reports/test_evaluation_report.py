import base64
import csv
import re

import cv2
import numpy as np
import pytest

from tcfdnet import evaluate
from tcfdnet.evaluation import CROSS_MODAL, Embeddings, score
from tcfdnet.reports.evaluation import worst_misses, write_report
from tcfdnet.reports.figures import draw_plates
from tcfdnet.reports.tables import spread_table
from tcfdnet.reports.views import view_matrix

HOSTILE = "=<b>$\\x$&_%"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    walks = [(f"<i>{p}", c, v) for p in range(4) for c in ("00-nm", HOSTILE) for v in ("000", HOSTILE)]
    labels = dict(zip(("subject", "condition", "view"), zip(*walks, strict=True), strict=True))
    np.savez(folder / "e.npz", camera=rng.normal(size=(16, 1, 4)), lidar=rng.normal(size=(16, 1, 4)), **labels)
    outputs = {name: folder / name for name in ("csv", "latex", "report", "figures")}
    return evaluate(folder / "e.npz", **outputs), outputs


def test_the_page_holds_its_figures_and_keeps_labels_as_text(written):
    page = written[1]["report"].read_text(encoding="utf-8")
    assert page.count('src="data:image/png;base64,') == page.count("src=") == 5
    assert "=&lt;b&gt;$\\x$&amp;_%" in page
    assert "<i>" not in page


def test_each_figure_is_saved_as_pdf(written):
    starts = {path.name: path.read_bytes()[:4] for path in written[1]["figures"].iterdir()}
    assert starts == {f"{name}.pdf": b"%PDF" for name in ("cmc", "det", "distances", "views", "tsne")}


def test_csv_holds_the_figures_and_no_formula(written):
    document, outputs = written
    first = next(csv.DictReader(outputs["csv"].read_text(encoding="utf-8-sig").splitlines()))
    result = document["results"]["camera_to_lidar"][HOSTILE]
    assert (first["condition"], first["metric"]) == (f"'{HOSTILE}", "rank1")
    assert [float(first[key]) for key in ("percent", "ci95_low", "ci95_high")] == [
        result["rank1"],
        *result["ci95"]["rank1"],
    ]


def test_latex_escapes_labels(written):
    document, outputs = written
    rank1 = document["results"]["camera_to_lidar"][HOSTILE]["rank1"]
    row = rf"=\textless{{}}b\textgreater{{}}\$\textbackslash{{}}x\$\&\_\% & 8 & {rank1:.1f} & "
    assert row in outputs["latex"].read_text(encoding="utf-8")


def test_the_page_defines_every_measure_that_it_shows(written):
    page = written[1]["report"].read_text(encoding="utf-8")
    headings = set(re.findall(r'<th scope="col" class="number">(.*?)</th>', page)) - {
        "Camera to LiDAR",
        "LiDAR to camera",
    }
    assert len(headings) > 6
    assert headings | {"EER", "FNIR", "FPIR"} <= set(re.findall("<dt>(.*?)</dt>", page))


def small_evaluation(views=("000", "090"), condition="01-nm"):
    walks = [
        (p, c, v)
        for p in range(10)
        for c in ("00-nm", condition)
        for v in views
        if (c, v) != ("00-nm", views[1]) or p < 3
    ]
    vectors = np.random.default_rng(0).normal(size=(2, len(walks), 1, 4))
    return score(*(Embeddings(own, *zip(*walks, strict=True)) for own in vectors))


def test_the_error_curves_stop_at_one_search_and_one_pair_of_people():
    plate = next(plate for plate in draw_plates(small_evaluation()) if plate.name == "det")
    searches, pairs, _ = plate.figure.axes[0].lines
    assert searches.get_xdata().min() == 100 / 20
    assert 100 / 45 <= pairs.get_xdata().min() < 1.2 * 100 / 45


def test_view_cells_give_their_probes_and_the_people_ranked():
    evaluation = small_evaluation()
    matrix = view_matrix(evaluation, evaluation.directions["camera_to_lidar"])
    assert (matrix.probes.tolist(), matrix.people) == ([[10, 3], [10, 3]], [10, 3])


@pytest.mark.filterwarnings("error:Glyph")
def test_long_and_non_latin_labels_are_spelt_out_beside_the_figures(tmp_path):
    views = "the corridor of the north wing, east", "the corridor of the north wing, west"
    plates = [plate for plate in draw_plates(small_evaluation(views, "携带背包")) if plate.key]
    write_report(tmp_path / "report.html", "Labels", [], plates=plates)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(line in page for line in ("[1] 携带背包", f"[1] {views[0]}", f"[2] {views[1]}"))
    assert [tick.get_text()[:3] for tick in plates[1].figure.axes[0].get_yticklabels()] == ["[1]", "[2]"]


def test_repeated_runs_show_as_mean_and_spread(tmp_path):
    table = spread_table("Ablations", {"full": {"Rank-1": [50, 54], "Rank-5": [80]}, "no text": {"Rank-1": [40, 40]}})
    assert table.rows == [["full", "52.0 ± 2.8", "80.0"], ["no text", "40.0 ± 0.0", "-"]]
    write_report(tmp_path / "report.html", "Ablations", [table])
    assert "52.0 ± 2.8" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_worst_miss_comes_first_with_the_right_walks_frames(tmp_path):
    gallery = Embeddings(np.array([0.0, 10, 20]).reshape(3, 1, 1), list("abc"), ["00-nm"] * 3, ["x"] * 3)
    probes = Embeddings(np.array([1.0, 4, 19]).reshape(3, 1, 1), list("aba"), ["01-nm"] * 3, list("xyz"))

    def pictures(modality, row):
        return np.full((9, 4, 4, 3), (row, 100 * (modality == "lidar"), 7), np.uint8)

    misses = worst_misses(score(probes, gallery), pictures)
    worst, next_worst = misses["Camera to LiDAR"]
    assert [(walk.name, walk.distance) for walk in worst] == [("a/01-nm/z", None), ("c/00-nm/x", 1), ("a/00-nm/x", 19)]
    assert next_worst[0].name == "b/01-nm/y"
    write_report(tmp_path / "report.html", "Misses", [], misses=misses)
    strips = re.findall(r'base64,([^"]+)', (tmp_path / "report.html").read_text(encoding="utf-8"))
    images = [cv2.imdecode(np.frombuffer(base64.b64decode(strip), np.uint8), 1) for strip in strips[:3]]
    assert [image[0, 0, ::-1].tolist() for image in images] == [[2, 0, 7], [2, 100, 7], [0, 100, 7]]


@pytest.mark.shared
def test_the_view_matrix_is_opengaits(shared):
    data = np.load(shared / "reference" / "protocol_sustech1k.npz")
    labels = [data[key] for key in ("subject", "condition", "view")]
    evaluation = score(Embeddings(data["camera"], *labels), Embeddings(data["lidar"], *labels), "sustech1k")
    for direction in CROSS_MODAL:
        matrix = view_matrix(evaluation, evaluation.directions[direction]).rank1
        np.testing.assert_allclose(matrix, data[f"cells_{direction}_euclidean"][-1, 0], atol=0.0051)
