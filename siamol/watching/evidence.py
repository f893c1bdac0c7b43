"""When a candidate has been seen enough to be a ship, or too little to be kept."""

from dataclasses import dataclass

_SIGHTINGS = 3
_MISSES = 3  # in a row, after which a candidate is dropped
_MEMORY = 8  # looks
_UNDER_WAY = 0.8  # the mean score that a moving candidate needs


@dataclass
class Evidence:
    """Scores are multiples of the detector's threshold. A look that finds nothing scores 0."""

    score: float  # the mean of the last looks
    looks: int = 1
    sightings: int = 1
    misses: int = 0

    def add(self, score: float) -> None:
        self.looks += 1
        self.score += (score - self.score) / min(self.looks, _MEMORY)
        self.sightings, self.misses = self.sightings + bool(score), 0 if score else self.misses + 1

    def enough(self, moved: bool, still_score: float) -> bool:
        """What stands still may be a house, so it needs the higher `still_score`."""
        needed = _UNDER_WAY if moved else still_score
        return self.sightings >= _SIGHTINGS and not self.misses and self.score >= needed

    @property
    def spent(self) -> bool:
        return self.misses >= _MISSES
