"""A Kalman filter on a box's four sides, so that a half-hidden ship is steered by the side that shows."""

import numpy as np

_OUTWARD = np.array([-1, -1, 1, 1])
_DETECTOR = np.array([0.035, 0.12, 0.035, 0.06])  # its error on each side, as a share of the box
_GROWTH = np.array([0.03, 0.05, 0.03, 0.03])  # how far each side strays from the course in a second, the same
_SUDDEN, _SETTLING = 0.3, 3.0  # a share of its size, and seconds
_SWERVE, _SURGE = 0.01, 0.18  # change of velocity in a second: as a share of the size, and of the speed


class Course:
    """Boxes are x1, y1, x2, y2, and may reach beyond the frame. The state is a box and its velocity."""

    def __init__(self, box: np.ndarray) -> None:
        self.state = np.append(box, (0, 0)).astype(float)
        speed = self.size.max() * np.array([0.6, 0.2])
        self.covariance = np.diag(np.append(self._error, speed) ** 2)
        # For each side that detections dispute: by how much they first did, and the seconds since.
        self._dispute, self._disputed_for = np.zeros(4), np.zeros(4)

    @property
    def box(self) -> np.ndarray:
        return self.state[:4]

    @property
    def velocity(self) -> np.ndarray:
        return self.state[4:]

    @property
    def size(self) -> np.ndarray:
        return np.maximum(self.state[2:4] - self.state[:2], 2)

    @property
    def doubt(self) -> np.ndarray:
        """The standard deviation of its place, along x and y."""
        sides = np.diag(self.covariance)[:4] + self._error**2
        return np.sqrt((sides[:2] + sides[2:]) / 2)

    @property
    def under_way(self) -> bool:
        return bool(np.linalg.norm(self.velocity) > 2 * np.sqrt(np.trace(self.covariance[4:, 4:])))

    def ahead(self, seconds: float) -> np.ndarray:
        return self.box + np.tile(self.velocity, 2) * seconds

    def advance(self, seconds: float, shift: np.ndarray) -> None:
        """`shift` is how far the camera has moved the picture meanwhile."""
        step, noise = np.eye(6), np.zeros((6, 6))
        step[:4, 4:] = seconds * np.tile(np.eye(2), (2, 1))
        for axis, wobble in enumerate(self._wobble):
            where, (a, b, c) = [axis, axis + 2, axis + 4], (seconds**3 / 3, seconds**2 / 2, seconds)
            noise[np.ix_(where, where)] = wobble**2 * np.array([[a, a, b], [a, a, b], [b, b, c]])
        noise[range(4), range(4)] += seconds * (_GROWTH * np.tile(self.size, 2)) ** 2
        self._disputed_for += seconds
        self.state = step @ self.state + np.append(np.tile(shift, 2), (0, 0))
        self.covariance = step @ self.covariance @ step.T + noise

    def observe(self, box: np.ndarray, cut: np.ndarray, trust: float = 1.0) -> None:
        """A side that is `cut`, by the frame or by another ship, says only that the ship reaches so far."""
        error = self._error / trust
        surprise = (box - self.box) / np.sqrt(np.diag(self.covariance)[:4] + error**2)
        for axis in (0, 1):
            sides = [axis, axis + 2]
            if not cut[sides].any() and surprise[sides].prod() > 0 and np.abs(surprise[sides]).min() > 2:
                where, jump = (
                    [*sides, axis + 4],
                    np.abs(box - self.box)[sides].min(),
                )  # both say so: it swerved
                self.covariance[np.ix_(where, where)] += jump**2 * np.outer((1, 1, 0.5), (1, 1, 0.5))
        for side in np.flatnonzero(~cut)[np.argsort(np.abs(surprise[~cut]))]:
            miss = box[side] - self.state[side]
            odd = miss**2 / (self.covariance[side, side] + error[side] ** 2)
            if odd > 4 and self._is_new_size(side, miss):
                self.covariance[side, side], odd = self.covariance[side, side] + miss**2, 0
            elif odd <= 4:
                self._dispute[side] = 0
            noise = error[side] ** 2 * (1 + odd**2 * (odd > 4 or miss * _OUTWARD[side] < 0))
            gain = self.covariance[side] / (self.covariance[side, side] + noise)
            self.state += gain * miss
            self.covariance -= np.outer(gain, self.covariance[side])
        self.state[:4] = np.where(cut & ((box - self.box) * _OUTWARD > 0), box, self.box)
        self.state[2:4] = self.state[:2] + self.size

    def reach(self, box: np.ndarray) -> None:
        """Grow to hold another part of the ship."""
        self.state[:4] = np.where((box - self.box) * _OUTWARD > 0, box, self.box)

    def _is_new_size(self, side: int, miss: float) -> bool:
        """A ship may be longer than was known, unless one look alone says so, having taken in its wake.

        It is shorter if the side keeps pace with it. One that is cut by a pier stays at the pier.
        """
        first, axis = self._dispute[side], side % 2
        if first * miss <= 0:
            self._dispute[side], self._disputed_for[side] = miss, 0
        if miss * _OUTWARD[side] > 0:
            return bool(first * miss > 0 or abs(miss) < _SUDDEN * self.size[axis])
        way = abs(self.velocity[axis]) * self._disputed_for[side]
        known = way > 0.1 * self.size[axis] or self._disputed_for[side] > _SETTLING
        return bool(known and abs(miss - first) < max(way / 2, self._error[side]))

    @property
    def _error(self) -> np.ndarray:
        return np.asarray(_DETECTOR * np.tile(self.size, 2) + 0.7)

    @property
    def _wobble(self) -> np.ndarray:
        speed = np.abs(self.velocity) + 0.15 * np.linalg.norm(self.velocity)
        return np.asarray(_SWERVE * self.size[1] * np.array([2, 1]) + _SURGE * speed)
