"""A running average of the weights."""

from collections.abc import Sequence

from detectron2.engine import HookBase
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn


class WeightAverage(HookBase):
    """Follows `live` with an exponential average, whose memory is short at the start of training.

    A checkpoint's model is the average, so this hook's state is the weights being trained.
    """

    def __init__(self, live: nn.Module, decay: float) -> None:
        self.live, self.decay = live, decay
        self.averaged = AveragedModel(live, multi_avg_fn=self._follow, use_buffers=True)
        self._resumed: dict[str, Tensor] = {}

    def _follow(self, averages: Sequence[Tensor], values: Sequence[Tensor], steps: Tensor | int) -> None:
        get_ema_multi_avg_fn(min(self.decay, int(steps) / (int(steps) + 20)))(averages, values, steps)

    def start_at(self, step: int) -> None:
        """Call this once the average is loaded, from a weights file or with the rest of a checkpoint."""
        self.live.load_state_dict(self.averaged.module.state_dict() | self._resumed)
        self.averaged.n_averaged.fill_(step)
        self._resumed = {}

    def after_step(self) -> None:
        self.averaged.update_parameters(self.live)

    def state_dict(self) -> dict[str, Tensor]:
        return self.live.state_dict()

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._resumed = {name: state[name] for name in state.keys() & self.live.state_dict().keys()}
