import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image

from tcfdnet import TcfdnetError, Walk, read_walk
from tcfdnet.io import write_walk
from tcfdnet.io.walks import read_dataset_walk
from tcfdnet.preprocess import align_silhouette
from tcfdnet.walk import Form


def palette(mask):
    image = Image.fromarray(mask // 255)
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def coloured(mask, ground, person):
    return np.where(mask[..., None] > 0, person, ground).astype(np.uint8)


def cut_out(mask):
    return np.dstack([np.random.default_rng(0).integers(0, 255, (*mask.shape, 3), np.uint8), mask])


def parts(mask):
    """Numbered as a human parser does, from 1 to 11."""
    return np.where(mask, 1 + np.arange(120)[:, None] * 11 // 120, 0).astype(np.uint8)


PART_COLOURS = np.uint8([[0, 0, 0], *np.random.default_rng(0).choice([64, 128, 192], (11, 3))])
ARRAYS = {
    "body parts": parts,
    "body parts, brightened": lambda m: parts(m) * 20,
    "body parts, 16-bit": lambda m: parts(m).astype(np.uint16),
    "body parts, coloured": lambda m: PART_COLOURS[parts(m)],
    "0/1": lambda m: m // 255,
    "bool": lambda m: m > 0,
    "16-bit": lambda m: m.astype(np.uint16) * 257,
    "16-bit 0/1": lambda m: m.astype(np.uint16) // 255,
    "red": lambda m: coloured(m, (0, 0, 0), (200, 0, 0)),
    "viridis": lambda m: coloured(m, (68, 1, 84, 255), (253, 231, 37, 255)),
    "cut-out": cut_out,
}
ONLY_ARRAYS = {
    "int64": lambda m: m.astype(np.int64) // 255,
    "float": lambda m: m / 255,
    "float 0/255": lambda m: m.astype(np.float32),
    "probabilities": lambda m: m / 255 * 0.9 + np.random.default_rng(0).uniform(0, 0.08, m.shape),
    "NaN ground": lambda m: np.where(m, 1, np.nan),
    "channel first": lambda m: m[None],
    "list": lambda m: m.tolist(),
}


def save(images, folder, name="{}.png", **options):
    folder.mkdir(exist_ok=True)
    for number, image in enumerate(images):
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
            folder / name.format(number), **options
        )
    return folder


@pytest.mark.parametrize("form", [*ARRAYS, "palette"])
def test_image_forms_give_the_clean_masks(masks, tmp_path, form):
    walk = read_walk(save(map(ARRAYS.get(form, palette), masks), tmp_path))
    assert np.array_equal(walk.frames, masks)
    assert (walk.form, walk.fps) == (Form.MASKS, 30)


@pytest.mark.parametrize("form", ARRAYS | ONLY_ARRAYS)
def test_array_forms_give_the_clean_masks_from_python_and_from_files(masks, tmp_path, form):
    given = [(ARRAYS | ONLY_ARRAYS)[form](mask) for mask in masks]
    np.save(tmp_path / "walk.npy", given)
    np.savez(tmp_path / "walk.npz", masks=given)
    for walk in Walk.from_masks(given), read_walk(tmp_path / "walk.npy"), read_walk(tmp_path / "walk.npz"):
        assert np.array_equal(walk.frames, masks)


def test_jpeg_noise_is_removed(masks, tmp_path):
    assert np.array_equal(read_walk(save(masks, tmp_path, "{}.JPG", quality=70)).frames, masks)


def test_a_mask_video_brings_its_frame_rate(masks, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "m.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (160, 120))
    for mask in [*masks, 0 * masks[0]]:
        video.write(cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR))
    video.release()
    walk = read_walk(tmp_path / "m.mp4")
    assert walk.fps == 25
    assert np.mean(np.array(list(walk.frames[:12])) != masks) < 1e-4
    assert not walk.frames[12].any()


def test_names_and_clutter_do_not_matter(masks, tmp_path):
    folder = save(masks, tmp_path / "Zoë à pied", "Frame {}.PNG")
    for clutter in ".DS_Store", "._Frame 1.PNG", "Thumbs.db", "README.txt", "preview.png", "labels.json":
        (folder / clutter).write_bytes(b"\0junk")
    assert np.array_equal(read_walk(folder).frames, masks)


def test_a_folder_of_arrays_may_hold_masks(masks, tmp_path):
    for number, mask in enumerate(masks):
        np.save(tmp_path / f"{number}.npy", mask > 0)
    assert np.array_equal(read_walk(tmp_path).frames, masks)


def test_tight_crops_blank_frames_and_mixed_levels_survive_writing(masks, tmp_path):
    crops = [mask[mask.any(1)][:, mask.any(0)] for mask in masks]
    walk = Walk.from_masks([crops[0] // 255, *crops[1:], np.zeros((9, 9))], fps=12.5)
    assert all(map(np.array_equal, walk.frames, crops))
    write_walk(walk, tmp_path / "w.npz")
    again = read_walk(tmp_path / "w.npz")
    assert again.fps == 12.5
    assert [frame.sum() for frame in again.frames] == [crop.sum() for crop in crops] + [0]
    with pytest.raises(TcfdnetError, match="already exists"):
        write_walk(walk, tmp_path / "w.npz")


def test_aligned_silhouettes_keep_their_grey_edges(masks):
    aligned = [align_silhouette(mask) for mask in masks]
    walk = Walk.from_masks(aligned)
    assert walk.form is Form.SILHOUETTES
    assert np.array_equal(walk.frames, aligned)


def test_a_far_speck_is_erased_and_the_callers_array_is_not(masks):
    specked = masks.copy()
    specked[:, 1:3, 5:7] = 255
    assert np.array_equal(Walk.from_masks(specked).frames, masks)
    assert specked[0, 1, 5] == 255


def test_a_person_cut_in_two_by_a_pole_is_one_person(masks):
    behind = masks.copy()
    behind[:, :, 78:83] = 0
    assert np.array_equal(Walk.from_masks(behind).frames, behind)


SHADES = np.linspace(40, 200, 160).astype(np.uint8)
REFUSALS = {
    "dark on light": (lambda m: 255 - m, "dark person on a light ground.*--invert"),
    "photos": (lambda m: np.where(m, 250, SHADES).astype(np.uint8), "like photos.*tcfdnet extract"),
    "two people": (lambda m: np.roll(m, 50, 2) | np.roll(m, -50, 2), "several people.*tcfdnet extract"),
    "two passes": (lambda m: np.concatenate([m, np.zeros((99, 120, 160), "u1"), m]), "between passes"),
    "blank": (lambda m: 0 * m, "all 12 frames are blank"),
    "short": (lambda m: m * (np.arange(12) < 4)[:, None, None], "too short: only 4 of its 12"),
    "empty": (lambda m: m[:0], "no frames"),
    "text": (lambda m: m.astype("U3"), "not numbers"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_python_and_files_refuse_alike(masks, tmp_path, case):
    spoil, message = REFUSALS[case]
    np.save(tmp_path / "w.npy", spoil(masks))
    for read in lambda: Walk.from_masks(spoil(masks)), lambda: read_walk(tmp_path / "w.npy"):
        with pytest.raises(TcfdnetError, match=message):
            read()


@pytest.mark.parametrize("fps", [0, -1, float("nan"), "30"])
def test_a_bad_frame_rate_is_refused(masks, fps):
    with pytest.raises(TcfdnetError, match="frame rate"):
        Walk.from_masks(masks, fps)


def test_plain_walks_are_read_without_heavy_libraries(masks, clouds, tmp_path):
    write_walk(Walk.from_points(clouds), tmp_path / "w.npz")
    script = (
        "import sys; from tcfdnet.workflows.walks import walks_in; [walks_in(p) for p in sys.argv[1:]];"
        "print({'scipy', 'trimesh', 'torch', 'numba'} & set(sys.modules))"
    )
    paths = [tmp_path / "w.npz", save(masks, tmp_path / "m")]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).strip() == "set()"


def test_memory_follows_the_person_and_their_place_is_kept(masks, tmp_path):
    def full_hd():
        for number, mask in enumerate(np.tile(masks, (3, 1, 1))):
            yield cv2.copyMakeBorder(mask, 500, 460, 100 + number, 1660 - number, cv2.BORDER_CONSTANT)

    tracemalloc.start()
    try:
        write_walk(Walk.from_masks(full_hd(), stature=1.8), tmp_path / "w.npz")
        walk = read_walk(tmp_path / "w.npz")
        assert tracemalloc.get_traced_memory()[1] < 10 * 1920 * 1080
    finally:
        tracemalloc.stop()
    assert walk.nbytes < 1000 * len(walk)
    assert all(np.array_equal(*pair) for pair in zip(walk.frames, full_hd(), strict=True))
    left, top, width, height = cv2.boundingRect(masks[0])
    assert walk.boxes[0].tolist() == [100 + left, 500 + top, 100 + left + width, 500 + top + height]
    assert (walk.picture, walk.stature) == ((1920, 1080), 1.8)


@pytest.mark.parametrize("stature", [180, 0, float("nan"), "1.8"])
def test_a_stature_must_be_in_metres(masks, stature):
    with pytest.raises(TcfdnetError, match="stature must be in metres"):
        Walk.from_masks(masks, stature=stature)


def test_a_given_rate_overrides_a_walks_own_but_not_a_datasets(masks, tmp_path):
    write_walk(Walk.from_masks(masks, 25), tmp_path / "w.npz")
    np.save(tmp_path / "w.npy", masks)
    assert read_walk(tmp_path / "w.npz", fps=10).times == pytest.approx(np.arange(12) / 10)
    assert [read_dataset_walk(tmp_path / name, fps=10).fps for name in ("w.npz", "w.npy")] == [25, 10]
