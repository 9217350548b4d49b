"""What a fixed camera sees when nobody is there, and what differs from it."""

import cv2
import numpy as np

LEAST_CHANGE = 22  # grey levels
FAINT_CHANGE = 9, 33
ROWS_IN_CACHE = 24
COARSE = 4  # regions of change are found at this fraction of the size
# For a shirt and for trousers, in shares of stature from the crown: where to read the colour, and how far it may reach.
GARMENTS = ((0.15, 0.45), 0.6), ((0.5, 0.72), 1.05)
GARMENT_SHADES = 14  # grey levels
SPECK = np.ones((3, 3), np.uint8)


def empty_scene(samples: list[np.ndarray]) -> np.ndarray:
    """The median picture, less the people who stood in it for most of the time."""
    strips = range(0, len(samples[0]), ROWS_IN_CACHE)
    scene = np.concatenate([_median([sample[top : top + ROWS_IN_CACHE] for sample in samples]) for top in strips])
    _paint_out_lingerers(scene, samples[::2])
    for sample in [*samples[::3], samples[-1]]:
        changed = changes(sample, scene)
        if cv2.countNonZero(changed) < changed.size / 3:
            for region, mask in regions_of(changed):
                if _is_ghost(mask, sample[region], scene[region]):
                    np.copyto(scene[region], sample[region], where=cv2.dilate(mask, SPECK, iterations=3)[..., None] > 0)
    return scene


def _median(samples: list[np.ndarray]) -> np.ndarray:
    """Found bit by bit, which for bytes is quicker than sorting."""
    median = np.zeros_like(samples[0])
    for bit in range(7, -1, -1):
        trial, above = median | np.uint8(1 << bit), np.zeros_like(median)
        for sample in samples:
            above += (sample >= trial).view(np.uint8)
        median |= (above > len(samples) // 2).view(np.uint8) * np.uint8(1 << bit)
    return median


def _paint_out_lingerers(scene: np.ndarray, samples: list[np.ndarray]) -> None:
    """Guess the scene behind someone who never leaves their pixels, as when walking straight at the lens."""
    changed = [changes(sample, scene) for sample in samples]
    for region, swept in regions_of(np.maximum.reduce(changed)):
        _, _, width, height = cv2.boundingRect(swept)
        always = np.mean([cv2.countNonZero(each[region]) > 0.003 * height**2 for each in changed]) > 0.8
        if not (always and height >= 40 and 0.15 * height < width < 0.7 * height):
            continue
        hull = cv2.fillConvexPoly(np.zeros_like(swept), cv2.convexHull(cv2.findNonZero(swept)), 255)
        guess = cv2.inpaint(scene[region], cv2.dilate(hull, SPECK), 3, cv2.INPAINT_TELEA)
        # A glimpse of the real scene beats the guess that it resembles.
        best, error = guess.copy(), np.full(hull.shape, 2 * LEAST_CHANGE, np.uint8)
        for sample in samples:
            difference = cv2.absdiff(sample[region], guess).max(axis=2)
            np.copyto(best, sample[region], where=(difference < error)[..., None])
            error = np.minimum(error, difference)
        scene[region] = best


def _is_ghost(mask: np.ndarray, frame: np.ndarray, scene: np.ndarray) -> bool:
    """Whether a change is outlined in the scene, not in the frame: someone has left, not come."""
    outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, SPECK)
    now, before = (sum(cv2.mean(cv2.morphologyEx(x, cv2.MORPH_GRADIENT, SPECK), outline)) for x in (frame, scene))
    return before > 1.5 * now


def _middle(values: np.ndarray) -> float:
    """The median, or 0 of nothing. A float32 sort is several times quicker than `np.median`."""
    return float(np.sort(values.astype(np.float32), axis=None)[values.size // 2]) if values.size else 0


def same_exposure(frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """Undo the camera's automatic gain, or a passing cloud."""
    gain = _middle((scene[::23, ::23] + 1.0) / (frame[::23, ::23] + 1.0))
    return frame if abs(gain - 1) < 0.02 else cv2.convertScaleAbs(frame, alpha=gain)


def changes(frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """255 where some colour differs by more than the picture's noise."""
    difference = cv2.absdiff(frame, scene)
    limit = min(max(6 * _middle(difference[::23, ::23]), LEAST_CHANGE), 2 * LEAST_CHANGE)
    cv2.threshold(difference, limit, 255, cv2.THRESH_BINARY, dst=difference)
    changed = cv2.cvtColor(difference, cv2.COLOR_RGB2GRAY)
    return cv2.medianBlur(cv2.threshold(changed, 0, 255, cv2.THRESH_BINARY, dst=changed)[1], 3)


def regions_of(changed: np.ndarray) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    """Each cluster of change: where it is, with a margin, and its own mask there."""
    coarse = cv2.dilate(changed[::COARSE, ::COARSE], np.ones((7, 3), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(coarse)
    regions = []
    for label in range(1, count):
        left, top, width, height, area = stats[label]
        if area >= 45:
            top, height = max(top - height // 8, 0), height + min(top, height // 8)  # room for a faint head
            region = np.s_[top * COARSE : (top + height) * COARSE, left * COARSE : (left + width) * COARSE]
            own = (labels[top : top + height, left : left + width] == label).view(np.uint8)
            own = cv2.resize(own, None, fx=COARSE, fy=COARSE, interpolation=cv2.INTER_NEAREST)
            part = changed[region]
            regions.append((region, part * own[: part.shape[0], : part.shape[1]]))
    return regions


def faint_parts(changed: np.ndarray, frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """A head or a shirt that is nearly the scene's colour: too faint for one pixel to show, but not for a patch."""
    contrast = _contrast(cv2.blur(frame, (3, 3)), cv2.blur(scene, (3, 3)))
    # Blur and compression put a ring around every strong change, including another person's.
    clear = cv2.dilate(contrast, SPECK, iterations=2) <= FAINT_CHANGE[1]
    noise = _middle(contrast[::2, ::2][changed[::2, ::2] == 0])
    faint = cv2.inRange(contrast, max(FAINT_CHANGE[0], 4 * noise), FAINT_CHANGE[1])
    # Near the ground, a faint change is a shadow's rim.
    _, top, _, height = cv2.boundingRect(changed)
    faint[top + 2 * height // 3 :] = 0
    patches = cv2.morphologyEx(faint * clear, cv2.MORPH_OPEN, SPECK)
    return cv2.bitwise_and(cv2.dilate(patches, SPECK, iterations=3), faint)


def _contrast(frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(frame, scene))
    return cv2.max(cv2.max(red, green), blue)


def trimmed(mask: np.ndarray, frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """Cut blurred edges half way up, or bright clothes would look fatter than dull ones."""
    contrast = _contrast(frame, scene)
    steep = contrast >= cv2.dilate(contrast, SPECK) // 2
    return mask * steep | cv2.erode(mask, SPECK, iterations=2)


def without_shadow(mask: np.ndarray, frame: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """Remove what is only the scene made darker, unless it stands where a garment must be."""
    # Each colour as a percentage of the scene's. A shadow lowers all three alike.
    red, green, blue = cv2.split(cv2.divide(frame, scene, scale=100))
    least, most = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
    solid = cv2.medianBlur(mask * ((least < 45) | (most >= 100) | (most - least > 13)), 3)
    left, top, width, height = cv2.boundingRect(cv2.morphologyEx(solid, cv2.MORPH_OPEN, SPECK))
    if height == 0:
        return solid
    _, upright_top, _, upright_height = cv2.boundingRect(_tall_parts(mask, len(mask) // 6))
    height = max(height, upright_top + upright_height - top)
    darker = (mask > solid) & (most < 90)
    # What sits on the shoulders is no shadow.
    head = np.s_[max(top - height // 5, 0) : top + height // 7, left : left + width]
    solid[head] |= mask[head] * darker[head]
    # Grey clothes on a paler ground pass for shadow, but hang under the rest of the body.
    uppermost = np.where(solid.max(axis=0), solid.argmax(axis=0), len(solid))
    for (first, last), reach in GARMENTS:
        rows = slice(top + int(first * height), top + int(last * height))
        if not darker[rows].any():
            continue
        beneath = np.arange(len(solid))[rows, None] >= uppermost
        sample = darker[rows] & beneath
        if np.count_nonzero(sample) > 0.15 * np.count_nonzero(mask[rows] * beneath):
            colour = np.median(frame[rows][sample], axis=0)
            garment = cv2.inRange(frame, colour - GARMENT_SHADES, colour + GARMENT_SHADES) & mask
            garment[top + int(reach * height) :] = 0
            upright = cv2.dilate(_tall_parts(garment, height // 14), SPECK) & mask
            # What lies flat is a foot or a lifted shin, unless it is the shadow, which is then of the same colour.
            flat, other_shades = np.count_nonzero(garment > upright), np.count_nonzero(darker & (garment == 0))
            solid |= upright | garment if other_shades > flat else upright
    return solid


def _tall_parts(mask: np.ndarray, rows: int) -> np.ndarray:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((rows | 1, 1), np.uint8), borderValue=0)
