"""A target's state machine. It knows times and verdicts, and nothing of pictures."""

from dataclasses import dataclass
from enum import Enum, auto

from .clock import FRAME, lasted


class Phase(Enum):
    IN_VIEW = auto()  # it is followed, and learned from
    FADING = auto()  # its score has just fallen, as in a turn or a blur: its best match is still followed
    HIDDEN = auto()  # it sails on along its course, and what is found must be verified
    LOST = auto()  # the same, for so long that its place is unknown


@dataclass
class Presence:
    grace: float  # seconds for which a target that is not steady may be fading
    patience: float  # seconds of hiding after which it is lost
    phase: Phase = Phase.IN_VIEW
    unseen: float = 0.0  # seconds

    @property
    def in_view(self) -> bool:
        return self.phase is Phase.IN_VIEW

    @property
    def in_touch(self) -> bool:
        """Whether the best match is taken for the target without a check."""
        return self.phase in (Phase.IN_VIEW, Phase.FADING)

    def seen(self) -> None:
        self.phase, self.unseen = Phase.IN_VIEW, 0.0

    def missed(self, step: float, steady: bool) -> None:
        """It is not in this frame, `step` seconds after the last. A steady target is hidden at once.

        What happened between two frames is unknown, so the step into a hide counts as one frame's at most.
        """
        self.unseen += min(step, FRAME) if self.in_view else step
        if lasted(self.unseen, self.patience):
            self.phase = Phase.LOST
        elif self.in_touch:
            self.phase = Phase.HIDDEN if steady or lasted(self.unseen, self.grace) else Phase.FADING

    def interrupted(self, step: float) -> None:
        """No pictures came for `step` seconds."""
        if lasted(step, self.patience):
            self.phase, self.unseen = Phase.LOST, self.unseen + step
