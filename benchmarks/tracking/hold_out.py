"""List the training pictures that do not show a photo of the crossings benchmark.

Ship datasets share photos, often turned, flipped or recoloured. So pictures are compared by ImageNet
features, in each of four flips, and by the file name that they had before export.

    python benchmarks/tracking/hold_out.py HELD_OUT_IMAGES YOLO_DATASET... -o LISTS

writes LISTS/NAME.yaml for each dataset, which `siamol train` reads.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
import yaml

from siamol.config import default_config
from siamol.modeling import SiamRPN
from siamol.training.loop import starting_network
from twin_det.files.images import list_images, read_image

SIMILAR = 0.62  # cosine


def original_name(path: Path) -> str:
    return path.name.partition(".rf.")[0]


def describe(network: SiamRPN, pictures: list[np.ndarray]) -> torch.Tensor:
    """The features of each picture's middle, which turning it changes least."""
    crops = torch.from_numpy(np.stack(pictures))
    with torch.autocast("cpu", torch.bfloat16):
        maps = [network.backbone(network.normalise(batch))["res4"] for batch in crops.split(64)]
    return torch.nn.functional.adaptive_avg_pool2d(torch.cat(maps)[..., 1:-1, 1:-1].float(), 2).flatten(1)


def thumbnail(path: Path) -> np.ndarray:
    grey = cv2.cvtColor(read_image(path), cv2.COLOR_RGB2GRAY)
    return cv2.cvtColor(cv2.resize(grey, (112, 112), interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2RGB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("held_out", type=Path)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    network = starting_network(default_config(), resume=False).cpu()
    held = list_images(args.held_out)
    names = {original_name(path) for path in held}
    flips = [np.flip(picture, axes) for picture in map(thumbnail, held) for axes in ((), 0, 1, (0, 1))]
    known = describe(network, flips)
    mean = known.mean(0)
    known = torch.nn.functional.normalize(known - mean)
    args.output.mkdir(parents=True, exist_ok=True)
    for dataset in args.datasets:
        pictures = list_images(dataset.absolute(), recursive=True)
        found = torch.nn.functional.normalize(describe(network, list(map(thumbnail, pictures))) - mean)
        similarity = (found @ known.T).amax(1).tolist()
        # One copy that matches gives away the other copies of its photo.
        matched = {original_name(p) for p, s in zip(pictures, similarity, strict=True) if s > SIMILAR}
        kept = [str(path) for path in pictures if original_name(path) not in names | matched]
        (args.output / f"{dataset.name}.txt").write_text("\n".join(kept))
        (args.output / f"{dataset.name}.yaml").write_text(yaml.safe_dump({"train": f"{dataset.name}.txt"}))
        print(f"{dataset}: kept {len(kept)} of {len(pictures)}")


if __name__ == "__main__":
    main()
