import pytest
import torch
from detectron2.structures import Boxes, Instances
from PIL import Image

from twin_det.config import load_config
from twin_det.engine.evaluation import evaluate


class Oracle(torch.nn.Module):
    """Answers with the labels."""

    def forward(self, batch):
        boxes = torch.tensor([item["bbox"] for item in batch[0]["annotations"]])
        boxes[:, 2:] += boxes[:, :2]
        fields = {"scores": torch.ones(len(boxes)), "pred_classes": torch.zeros(len(boxes), dtype=torch.long)}
        return [{"instances": Instances((200, 200), pred_boxes=Boxes(boxes), **fields)}]


def test_a_crowded_image_can_score_100(tmp_path):
    Image.new("L", (200, 200)).save(tmp_path / "a.png")
    rows = (f"0 {x / 16} {y / 16} 0.04 0.04" for x in range(1, 16) for y in range(1, 16))
    (tmp_path / "a.txt").write_text("\n".join(rows))
    cfg = load_config(
        overrides=["DATASETS.TEST", repr([str(tmp_path)]), "OUTPUT_DIR", str(tmp_path / ".out")]
    )
    assert evaluate(cfg, Oracle())[str(tmp_path)]["bbox"]["AP"] == pytest.approx(100)
