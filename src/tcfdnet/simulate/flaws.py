"""What goes wrong with real masks and scans. Each walk draws its own flaws, which say nothing of its walker."""

import cv2
import numpy as np

from tcfdnet.simulate.sensors import noise_patch

# From the crown (0) to the sole (1): the parts whose colour may be the background's.
GARMENTS = ((0, 0.14), (0.13, 0.55), (0.13, 0.55), (0.15, 0.35), (0.5, 0.95), (0.5, 0.95), (0.85, 1), (0, 1))


def draw_cut(possible: bool, rng: np.random.Generator) -> tuple[float, float]:
    """The part of the body in view, from the crown (0) to the sole (1)."""
    kind = rng.random() if possible else 1
    if kind < 0.09:
        return 0, rng.uniform(0.55, 0.95)
    return (rng.uniform(0.04, 0.2), 1) if kind < 0.115 else (0, 1)


def spoil_masks(masks: np.ndarray, cut: tuple[float, float], rng: np.random.Generator) -> None:
    """Background subtraction's errors: holes in a garment, shadows, clinging patches, a swollen edge."""
    holes, shadow, patches, swollen, entering = rng.random(5) < (0.6, 0.25, 0.2, 0.3, 0.1)
    start, end = GARMENTS[rng.integers(len(GARMENTS))] + rng.normal(0, 0.03, 2)
    grain, severity, wavering = float(rng.choice([1.2, 3, 6])), rng.normal(-1, 0.7), rng.uniform(0, 1)
    place, drift = rng.integers(1024, size=2), rng.uniform(0.5, 6) * rng.standard_normal(2)
    shade, aside = rng.uniform((0.06, 0.01), (0.3, 0.04)), rng.normal(0, 0.07)
    swelling = cv2.MORPH_DILATE if rng.random() < 0.6 else cv2.MORPH_CLOSE, np.ones(rng.integers(2, 4, 2), np.uint8)
    phase = rng.uniform(0, 2 * np.pi)
    for frame, mask in enumerate(masks):
        left, top, width, height = cv2.boundingRect(mask)
        progress, middle = frame / len(masks), left + width / 2
        if holes and (band := mask[top + max(round(start * height), 0) : top + round(end * height)]).size:
            level = severity + wavering * np.sin(phase + 5 * progress)
            band[noise_patch(grain, band.shape, *(place + frame * drift).astype(int).tolist()) < level] = 0
        if shadow:
            axes = np.rint(height * shade * rng.uniform(0.5, 1.2)).astype(int).tolist()
            cv2.ellipse(mask, (round(middle + aside * height), top + height - 2), axes, 0, 0, 360, 255, cv2.FILLED)
        if patches and rng.random() < 0.5:
            x, y, across, down = height * rng.normal((aside, end, 0.04, 0.05), (0.1, 0.15, 0.02, 0.03))
            cv2.rectangle(
                mask, (round(middle + x), round(top + y), round(abs(across)), round(abs(down))), 255, cv2.FILLED
            )
        if swollen:
            cv2.morphologyEx(mask, *swelling, dst=mask)
        if entering and progress < 0.15:
            mask[:, : round(left + width * (0.6 - 4 * progress))] = 0
        if cut != (0, 1):
            mask[: top + round(cut[0] * height)] = mask[top + round(cut[1] * height) :] = 0


def spoil_scans(
    clouds: list[np.ndarray],
    path: np.ndarray,
    floor: float,
    cut: tuple[float, float],
    points_a_scan: float | None,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """A scanner's and an extractor's errors, for a walker at `path` (scans, 3) over a floor at height `floor`.

    With `points_a_scan`, dense scans are thinned to the wandering lines of a non-repeating scanner.
    """
    points, scans = np.concatenate(clouds), np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    if len(points) == 0:
        return clouds
    lost_feet, ground, veil, neighbour, late, tilted = rng.random(6) < (
        0.85 if points_a_scan else 0.2,
        0.25,
        0.35,
        0.08,
        0.3,
        0.2,
    )
    up = points[:, 2] - floor
    kept = (up >= max(lost_feet * rng.normal(0.05, 0.015), (1 - cut[1]) * up.max())) & (up <= (1 - cut[0]) * up.max())
    delays = late * rng.normal(0, 0.15, len(clouds))[scans]  # in scans
    if points_a_scan:
        on_line, line_delays = _lines(points - path[scans], scans, points_a_scan * len(clouds) / len(points), rng)
        kept, delays = kept & on_line, delays + line_delays
    points, scans = (points + delays[:, None] * np.gradient(path, axis=0)[scans])[kept], scans[kept]
    if points_a_scan:  # such scanners have wide beams
        points = points + rng.uniform(0.005, 0.04) * rng.standard_normal(points.shape, np.float32) * (1, 1, 0.5)
    if veil:  # a beam that grazes an edge returns from somewhere behind it
        grazing = rng.random(len(points)) < rng.uniform(0, 0.06)
        rays = points[grazing] / np.linalg.norm(points[grazing], axis=1, keepdims=True)
        points[grazing] += rays * rng.exponential(0.15, (len(rays), 1))
    for present, most in (ground, 0.12), (neighbour, 0.3):
        extra = rng.random(len(points)) < present * rng.uniform(0, most)
        if most < 0.2:
            added = path[scans[extra]] + rng.normal((0, 0, floor + 0.02), (0.25, 0.25, 0.015), (extra.sum(), 3))
        else:
            bearing = rng.uniform(0, 2 * np.pi)
            added = points[extra] + rng.uniform(0.45, 0.8) * np.array([np.cos(bearing), np.sin(bearing), 0])
        points, scans = np.concatenate([points, added]), np.concatenate([scans, scans[extra]])
    if tilted:
        points = points @ cv2.Rodrigues(rng.normal(0, (0.015, 0.015, 0)))[0]
    ordered = points[np.argsort(scans, kind="stable")].astype(np.float32)
    return np.split(ordered, np.cumsum(np.bincount(scans, minlength=len(clouds)))[:-1])


def _lines(
    points: np.ndarray, scans: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Which points lie on a scan's lines, and when in the scan each line was drawn."""
    count, lanes = scans[-1] + 1, 256
    slopes = rng.normal(0, 0.3) + rng.normal(0, rng.uniform(0, 0.4), count)
    lane = np.floor((points[:, 2] + slopes[scans] * points[:, 1]) / 0.025).astype(int) % lanes
    # Lines come in bunches, and the pattern is denser toward its middle.
    bunches = np.repeat(rng.random((count, lanes // 8)), 8, axis=1)
    draws = np.where(rng.random((count, lanes)) < rng.uniform(0, 0.8), bunches, rng.random((count, lanes)))
    density = share * np.exp(
        rng.normal(0, 0.5) * (points[:, 2] - points[:, 2].mean()) + rng.normal(0, 0.3, count)[scans]
    )
    along = rng.uniform(min(share, 1) ** 0.5, 1)
    kept = (draws[scans, lane] < density / along) & (rng.random(len(points)) < along)
    return kept, rng.uniform(0.3, 1) * rng.uniform(-0.5, 0.5, (count, lanes))[scans, lane]
