import json

import laspy
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from tcfdnet import TcfdnetError, Walk, read_walk
from tcfdnet.io import read_cloud
from tcfdnet.walk.coordinates import UPRIGHT


def text(row, header="", end="\n", decimal="."):
    def write(points, path):
        rows = [row.format(*point, i=i).replace(".", decimal) for i, point in enumerate(points)]
        path.write_bytes(end.join([header] * bool(header) + rows + [""]).encode())

    return write


def pcd(encoding):
    return lambda points, path: PointCloud.from_xyz_points(points).save(path, encoding)


def las(points, path):
    header = laspy.LasHeader(point_format=3)
    header.scales = [0.001] * 3
    data = laspy.LasData(header)
    data.xyz = points
    data.write(path)


def floats(more):
    def write(points, path):
        further = np.random.default_rng(0).integers(0, [255, 32, 2][:more], (len(points), more))
        np.c_[points, further].astype("<f4").tofile(path)

    return write


def old_pcd(header):
    return lambda points, path: path.write_bytes(
        f"{header.format(len(points))}DATA binary\n".encode() + points.astype("<f4").tobytes()
    )


def pcl_ply(points, path, camera=(0, 0, 0)):
    vertex, view = ("".join(f"property float {start}{axis}\n" for axis in "xyz") for start in ("", "view_p"))
    elements = f"element vertex {len(points)}\n{vertex}element face 0\nelement camera 1\n{view}"
    header = f"ply\nformat binary_little_endian 1.0\n{elements}end_header\n"
    path.write_bytes(header.encode() + np.r_[points, [camera]].astype("<f4").tobytes())


RETURNS = "X1 (m), Y1 (m), Z1 (m), X2 (m), Y2 (m), Z2 (m)"
WRITERS = {
    "ascii.pcd": pcd(Encoding.ASCII),
    "binary.PCD": pcd(Encoding.BINARY),
    "compressed.pcd": pcd(Encoding.BINARY_COMPRESSED),
    "binary.ply": lambda points, path: trimesh.PointCloud(points).export(path),
    "a.las": las,
    "a.laz": las,
    "kitti.bin": lambda points, path: np.c_[points, points[:, 0]].astype("<f4").tofile(path),
    "nuscenes.pcd.bin": floats(2),
    "five.bin": floats(2),
    "three.bin": floats(0),
    "six.bin": floats(3),
    "pcl.ply": pcl_ply,
    "no-count.pcd": old_pcd("VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\n"),
    "v6.pcd": old_pcd("VERSION .6\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {0}\nHEIGHT 1\n"),
    "v5.pcd": old_pcd("# .PCD v.5\r\nCOLUMNS x y z\r\nPOINTS {0}\r\n"),
    "padded.pcd": old_pcd("FIELDS x _ y z _\nSIZE 4 1 4 4 1\nTYPE F U F F U\nCOUNT 1 0 1 1 0\nPOINTS {0}\n"),
    "ouster.csv": text("9001,8,473,{},{},{},1,2,3", "# frame num: 9\n# TIMESTAMP (ns), ROW, COLUMN, " + RETURNS),
    "words.csv": text("1,{},{},{}", "normal_x,Position X [m],Position Y [m],Position Z [m]"),
    "survey.csv": text("7.5,{},{},{}", "GPS time,Easting,Northing,Elevation"),
    "a.npy": lambda points, path: np.save(path, np.c_[points, points]),
    "records.npy": lambda points, path: np.save(path, np.rec.fromarrays(points.T[::-1], names="Z,Y,X")),
    "plain.xyz": text("  {}   {} {}"),
    "counted.txt": text("{}\t{}\t{}\t7", "300"),
    "excel.csv": text("{};{};{}", "\ufeffX (m);Y (m);Z (m)", "\r\n", ","),
    "spaces.txt": text("{} {} {}", decimal=","),
    "pandas.csv": text("{i},{},{},{}", ",x,y,z"),
    "unnamed.csv": text("{i},{},{},{}", ",0,1,2"),
    "numbered.csv": text("{i},{},{},{}"),
    "quoted.csv": text('"{2}","9","{0}","{1}"', 'Scan 1\n\n"z","intensity","x","y"'),
    "veloview.csv": text("5, {}, {}, {}", "intensity, Points_m_XYZ:0, Points_m_XYZ:1, Points_m_XYZ:2"),
    "cloudcompare.txt": text("{} {} {} 1", "//X Y Z Intensity"),
    "savetxt.txt": text("3 {} {} {}", "# ring x y z"),
}


def assert_same(walk, clouds):
    assert [len(frame) for frame in walk.frames] == [len(cloud) for cloud in clouds]
    assert np.allclose(np.concatenate(walk.frames), np.concatenate(clouds), atol=1e-4)


@pytest.mark.parametrize("form", WRITERS)
def test_file_forms_give_the_clean_clouds(clouds, tmp_path, form):
    for number, cloud in enumerate(clouds):
        WRITERS[form](cloud, tmp_path / f"{number}-{form}")
    assert_same(read_walk(tmp_path), clouds)


def test_missing_returns_strays_and_extra_columns_are_dropped(clouds, tmp_path):
    junk = [[np.nan] * 3, [0, 0, 0], [1, np.inf, 2], [30, 2, 1]]
    dirty = [np.c_[np.r_[junk, cloud], np.ones(len(cloud) + 4)] for cloud in clouds]
    np.savez(tmp_path / "w.npz", points=np.concatenate(dirty), counts=[len(cloud) for cloud in dirty])
    padded = np.zeros((12, 400, 3))
    for scan, cloud in zip(padded, clouds, strict=True):
        scan[: len(cloud)] = cloud
    np.save(tmp_path / "w.npy", padded)
    for walk in Walk.from_points(dirty), read_walk(tmp_path / "w.npz"), read_walk(tmp_path / "w.npy"):
        assert_same(walk, clouds)


def test_empty_cells_are_missing_returns_and_a_bad_cell_names_its_line(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z\n1,2,3\n,,\nnan,nan,nan\n4,,6\n7,8,9\n")
    assert read_cloud(tmp_path / "a.csv").tolist() == [[1, 2, 3], [7, 8, 9]]
    (tmp_path / "a.csv").write_text("x,y,z\n1,2,3\n4,five,6\n")
    with pytest.raises(TcfdnetError, match="line 3"):
        read_cloud(tmp_path / "a.csv")


def test_a_first_row_is_never_taken_for_a_title(tmp_path):
    wide = "1.5,-2,3".translate({code: code + 0xFEE0 for code in b"0123456789.-"})
    (tmp_path / "a.csv").write_text(f"{wide}\n4,5,6\n", encoding="utf-8")
    assert read_cloud(tmp_path / "a.csv").tolist() == [[1.5, -2, 3], [4, 5, 6]]
    (tmp_path / "a.csv").write_text("1,2..5,3\n4,5,6\n")
    with pytest.raises(TcfdnetError, match="line 1"):
        read_cloud(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("x,y,z\nm,m,m\n1,(2),3\n4,5,6\n")
    with pytest.raises(TcfdnetError, match="line 3"):
        read_cloud(tmp_path / "a.csv")


def test_columns_that_are_headed_as_something_else_are_not_taken_for_a_place(tmp_path):
    (tmp_path / "a.csv").write_text("time,row,range,a,b,c\n1.5,2,3,4,5,6\n")
    with pytest.raises(TcfdnetError, match="no columns headed x, y and z"):
        read_cloud(tmp_path / "a.csv")


def test_a_viewpoint_says_where_the_sensor_stood(clouds, tmp_path):
    place, turn = np.array([-4, 8, 1.5]), np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    write = old_pcd("FIELDS x y z\nPOINTS {0}\nVIEWPOINT -4 8 1.5 0.70710678 0 0 0.70710678\n")
    # As a spinning LiDAR sees it, in beams a degree apart.
    ranges = [np.hypot(cloud[:, 0], cloud[:, 1]) for cloud in clouds]
    beams = [np.c_[c[:, :2], r * np.tan(np.round(c[:, 2] / r * 57) / 57)] for c, r in zip(clouds, ranges, strict=True)]
    for form, save in {
        "in the map.pcd": lambda cloud, path: write(cloud @ turn + place, path),
        "beside its pose.pcd": write,
        "in the map.ply": lambda cloud, path: pcl_ply(cloud + place, path, place),
    }.items():
        (tmp_path / form).mkdir()
        for number, cloud in enumerate(beams):
            save(cloud, tmp_path / form / f"{number} {form}")
        assert_same(read_walk(tmp_path / form), beams)
    assert_same(read_walk(tmp_path / "in the map.ply", sensor_at=place), beams)
    assert np.allclose(read_cloud(tmp_path / "in the map.ply/0 in the map.ply"), beams[0] + place, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        lambda n: "{}.{}".format(*divmod(1_700_000_000_845_788_000 + n * 10**8, 10**9)),
        lambda n: "scan_{}_{}".format(*divmod(1_700_000_000_800_000 + n * 10**5, 10**6)),
        lambda n: "{}-{}".format(*divmod(1_700_000_000_812 + n * 100, 1000)),
        lambda n: "{}.{}".format(*divmod(41_845_788_000 + n * 10**8, 10**9)),
        lambda n: f"{1_700_000_000 + (n + 8) // 10}_{(n + 8) % 10 + 1}",
        lambda n: f"{1_700_000_000.85 + n / 10:.3f}".rstrip("0"),
    ],
)
def test_a_fraction_of_a_second_may_have_lost_its_leading_zeros(clouds, tmp_path, name):
    for number, cloud in enumerate(clouds):
        np.save(tmp_path / f"{name(number)}.npy", cloud)
    walk = read_walk(tmp_path)
    assert_same(walk, clouds)
    assert walk.times == pytest.approx(np.arange(12) / 10, abs=1e-5)


def test_names_that_are_times_give_the_order_and_the_rate(clouds, tmp_path):
    for number, cloud in enumerate(clouds):
        np.save(tmp_path / f"{1657000000 + number / 20}.npy", cloud)
    walk = read_walk(tmp_path)
    assert_same(walk, clouds)
    assert walk.fps == 20


@pytest.mark.parametrize("up", sorted(set(UPRIGHT) - {"z"}))
def test_another_up_axis_is_named_and_the_option_mends_it(clouds, up):
    turned = [cloud @ UPRIGHT[up] for cloud in clouds]
    assert np.linalg.det(UPRIGHT[up]) == pytest.approx(1)
    with pytest.raises(TcfdnetError, match=f"--up {up}"):
        Walk.from_points(turned)
    assert_same(Walk.from_points(turned, up=up), clouds)


@pytest.mark.parametrize(("units", "factor"), [("mm", 1000), ("cm", 100), ("ft", 1 / 0.3048)])
def test_other_units_are_named_and_the_option_mends_them(clouds, units, factor):
    scaled = [cloud * factor for cloud in clouds]
    with pytest.raises(TcfdnetError, match=f"--units {units}"):
        Walk.from_points(scaled)
    assert_same(Walk.from_points(scaled, units=units), clouds)
    with pytest.raises(TcfdnetError, match=r"--units m\."):
        Walk.from_points(clouds, units="mm")


@pytest.mark.parametrize(
    ("sensor", "cause"),
    [((-6, -0.5, 0.3), "centred on the person"), ((512345.6, 4123456.7, 80), "map"), ((3, 3, 120), "map")],
)
def test_another_origin_is_named_and_the_option_mends_it(clouds, sensor, cause):
    moved = [cloud + sensor for cloud in clouds]
    with pytest.raises(TcfdnetError, match=f"{cause}.*--sensor-at"):
        Walk.from_points(moved)
    assert_same(Walk.from_points(moved, sensor_at=sensor), clouds)


def test_scenes_are_refused(clouds):
    ground = np.random.default_rng(0).uniform([2, -4, -1.2], [10, 4, -1.19], (900, 3))
    with pytest.raises(TcfdnetError, match=r"whole scene.*tcfdnet extract"):
        Walk.from_points([np.r_[cloud, ground] for cloud in clouds])
    with pytest.raises(TcfdnetError, match="several people"):
        Walk.from_points([np.r_[cloud, np.add(cloud, [1, 0, 0])] for cloud in clouds])


@given(
    distance=st.floats(1.5, 60),
    bearing=st.floats(0, 6.3),
    scale=st.floats(0.55, 1.2),
    hidden=st.floats(0, 0.5),
    raised=st.floats(0.2, 5),
    every=st.integers(1, 15),
)
def test_valid_walks_are_never_refused(clouds, distance, bearing, scale, hidden, raised, every):
    turn = np.array([[np.cos(bearing), np.sin(bearing), 0], [-np.sin(bearing), np.cos(bearing), 0], [0, 0, 1]])
    bodies = [cloud[cloud[:, 2] > 1.7 * hidden - 1.2][::every] - [6, 0, -1.2] for cloud in clouds]
    seen = [(body * scale + [distance, 0, -raised]) @ turn for body in bodies]
    assert_same(Walk.from_points(seen), seen)


@pytest.mark.parametrize("condition", ["nm", "bg", "cr", "ub", "oc", "nt", "ub-oc"])
def test_simulated_conditions_are_never_refused(condition):
    from tcfdnet.simulate import VIEWS, Population, Rig, simulate_walk

    rng, site = np.random.default_rng(0), Rig(beams=(16, 32, 128), range_m=(4, 14))
    for index, view in enumerate(VIEWS[::2]):
        camera, lidar = simulate_walk(Population(3).person(index), condition, view, rng, site)
        assert len(Walk.from_masks(camera.frames)) == len(camera)
        assert_same(Walk.from_points(lidar.frames), lidar.frames)


@pytest.mark.shared
def test_public_files_read_as_expected(shared):
    expected = json.loads((shared / "formats/expected.json").read_text())
    files = {name: facts for name, facts in expected.items() if (shared / "formats" / name).is_file()}
    assert len(files) == 16
    for name, facts in files.items():
        points = read_cloud(shared / "formats" / name).astype(float)
        assert len(points) == facts["finite_points"]
        found = [points.min(0), points.max(0), points.mean(0)]
        assert np.allclose(found, [facts["min"], facts["max"], facts["mean"]], rtol=1e-12, atol=1e-6), name


@pytest.mark.shared
def test_reference_walks_are_read_unchanged(shared):
    assert len(read_walk(shared / "lidar/one_walker_person_only")) == 26
    for path in shared.glob("walkers/*/*/*/lidar.npz"):
        assert np.array_equal(np.concatenate(read_walk(path).frames), np.load(path)["points"])
    for path in shared.glob("walkers/*/*/*/camera.npz"):
        assert np.mean(np.array(read_walk(path).frames) != np.load(path)["masks"]) < 1e-5
