"""A fixed camera over a flat floor. It stands over the origin, with x ahead, y to its left and z up."""

import msgspec
import numpy as np

MOST_ASPECT_CHANGE = 0.01


class Camera(msgspec.Struct, frozen=True):
    """Pixels are square, and the lens's axis meets the middle of the picture."""

    picture: tuple[int, int]  # width, height
    pitch: float  # radians below level
    roll: float  # radians, clockwise as seen from behind it
    focal: float  # pixels
    distortion: float = 0  # of the division model, at the picture's corner; a barrel's is negative
    height: float = 1  # metres

    @property
    def axes(self) -> np.ndarray:
        """Rows: the picture's right, its down, and the way that the lens looks."""
        ahead = np.array([np.cos(self.pitch), 0, -np.sin(self.pitch)])
        right, down = np.array([0, -1, 0]), np.array([-np.sin(self.pitch), 0, -np.cos(self.pitch)])
        cos, sin = np.cos(self.roll), np.sin(self.roll)
        return np.array([cos * right + sin * down, cos * down - sin * right, ahead])

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Map pixels (..., 2), counted from the picture's corner, to directions (..., 3) of no set length."""
        middle = np.divide(self.picture, 2)
        offsets, axes = pixels - middle, self.axes
        depths = self.focal * (1 + self.distortion * np.vecdot(offsets, offsets) / (middle @ middle))
        return offsets @ axes[:2] + depths[..., None] * axes[2]

    def pixels(self, rays: np.ndarray) -> np.ndarray:
        """The inverse of `rays`. NaN for a direction behind the lens."""
        middle, own = np.divide(self.picture, 2), rays @ self.axes.T
        straight = self.focal * own[..., :2] / np.where(own[..., 2:] > 0, own[..., 2:], np.nan)
        root = 1 - 4 * self.distortion * np.vecdot(straight, straight) / (middle @ middle)
        return middle + straight * (2 / (1 + np.sqrt(np.where(root >= 0, root, np.nan))))[..., None]

    def at_size(self, picture: tuple[int, int]) -> "Camera | None":
        """For a stream of another resolution. `None` if its shape differs too, since it must then be cropped."""
        across, down = np.divide(picture, self.picture).tolist()
        if abs(across / down - 1) > MOST_ASPECT_CHANGE:
            return None
        return msgspec.structs.replace(self, picture=picture, focal=self.focal * across)
