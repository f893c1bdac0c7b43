"""A radar's response to a point and to a rough surface. Range runs along x, and azimuth along y."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from scipy.special import gammainccinv

_TAPS = 4  # pixels to each side over which speckle is correlated


@dataclass(frozen=True)
class Sensor:
    """By default Sentinel-1's GRD product, whose pixels are 10 m."""

    resolution: tuple[float, float] = (1.92, 1.44)  # along x and y, in pixels: one over a look's bandwidth
    looks: int = 5
    taper: float = 0.72  # of the Hamming window over the band. 1 leaves the side lobes at their highest

    @property
    def cell(self) -> float:
        """The pixels over which a point's power is spread, as if evenly at its peak."""
        return float(np.prod(self.resolution) * (1 + 2 * self._skirt**2) ** 2)

    @property
    def _skirt(self) -> float:
        return (1 - self.taper) / (2 * self.taper)

    def response(self, offsets: np.ndarray, axis: int) -> np.ndarray:
        """The amplitude that a point leaves that many pixels away, along x (0) or y (1)."""
        cells = (offsets / self.resolution[axis]).astype(np.float32)
        return np.asarray(np.sinc(cells) + self._skirt * (np.sinc(cells - 1) + np.sinc(cells + 1)))

    def speckle(self, amplitude: np.ndarray, rng: Generator) -> np.ndarray:
        """One look at a rough surface of that root-mean-square amplitude, as complex64."""
        kernels = [self.response(np.arange(-_TAPS, _TAPS + 1), axis) for axis in (0, 1)]
        along_x, along_y = (kernel / np.linalg.norm(kernel) for kernel in kernels)
        field = rng.standard_normal((*amplitude.shape, 2), np.float32).view(np.complex64)[..., 0] * amplitude
        parts = field[..., None].view(np.float32)
        parts = cv2.sepFilter2D(parts, -1, along_x * 0.5**0.5, along_y, borderType=cv2.BORDER_CONSTANT)
        return parts.view(np.complex64)[..., 0]

    def points(
        self, places: np.ndarray, amplitudes: np.ndarray, columns: range, rows: range, rng: Generator
    ) -> np.ndarray:
        """Each look at reflectors whose places are x + iy, as (looks, rows, columns) complex64."""
        across = self.response(np.array(columns) + 0.5 - places.real[:, None], 0).astype(np.complex64)
        down = self.response(np.array(rows)[:, None] + 0.5 - places.imag, 1)
        phases = np.exp(2j * np.pi * rng.random((self.looks, 1, len(places))))
        return np.asarray((down * (amplitudes * phases).astype(np.complex64)) @ across)

    def speckle_limit(self, chance: float) -> float:
        """The power, over the sea's mean, that a pixel of speckle exceeds with that chance."""
        return float(gammainccinv(self.looks, chance) / self.looks)
