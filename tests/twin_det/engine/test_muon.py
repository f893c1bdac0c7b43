import pytest
import torch

from twin_det.engine.muon import orthogonalised


@pytest.mark.parametrize("shape", [(32, 16, 3, 3), (128, 16, 1, 1)])
def test_an_update_keeps_its_direction_and_evens_out_its_singular_values(shape):
    torch.manual_seed(0)
    gradient = torch.randn(shape) * torch.logspace(0, -1, shape[0]).reshape(-1, 1, 1, 1)
    update = orthogonalised(gradient).float()
    values = torch.linalg.svdvals(update.flatten(1))
    assert values.max() / values.min() < 2 and (update * gradient).sum() > 0
    assert update.square().mean().sqrt() == pytest.approx(0.2, rel=0.2)
