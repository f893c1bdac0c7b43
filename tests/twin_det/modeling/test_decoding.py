import pytest
import torch
from detectron2.modeling import build_model

from twin_det.config import load_config
from twin_det.modeling.dense import DenseDetector


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "MODEL.TWIN.HULL_WEIGHT 1.0 MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS [[0.5]]",
        "MODEL.RETINANET.NUM_CLASSES 3 MODEL.TWIN.SCORES_FROM second MODEL.TWIN.BOXES_FROM first",
        "MODEL.RETINANET.BBOX_REG_WEIGHTS (10.,8.,5.,4.) MODEL.ANCHOR_GENERATOR.OFFSET 0.0",
    ],
)
def test_the_fused_decoder_gives_what_detectron2s_anchors_and_transform_do(settings):
    torch.manual_seed(0)
    model = build_model(load_config("twin_lite_ssdd", ["MODEL.DEVICE", "cpu", *settings.split()])).eval()
    for parameter in model.head.parameters():
        torch.nn.init.normal_(parameter, std=0.08)
    dense, images = DenseDetector(model, branches=True), torch.randint(256, (2, 1, 64, 96), dtype=torch.uint8)
    assert dense.decoder
    with torch.no_grad():
        fused = dense(images)
        dense.decoder = None
        torch.testing.assert_close(fused, dense(images), rtol=1e-4, atol=2e-3)
    assert fused[0].std() > 0.01
