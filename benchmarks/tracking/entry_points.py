"""Time each command and Python entry point on a tiny input and on a large one, start-up included.

    python benchmarks/tracking/entry_points.py -o SCRATCH [NAME...]

The inputs are simulated. With NAMEs, only the rows that hold one run.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import torch
from speed import clock, make_clip, pixels

from siamol.evaluation.report import markdown
from siamol.modeling import AlexNet
from siamol.weights import SHIPPED

TRAIN = f"-o run --weights {shlex.quote(str(SHIPPED))} --set SOLVER.WARMUP_ITERS=0 --set SOLVER.MAX_ITER=1"
PYTHON = """
import numpy, siamol
frame = numpy.random.default_rng(0).integers(256, size=({height}, {width}, 3), dtype="uint8")
tracker = siamol.SiamOL()
for ship in range({ships}):
    tracker.add(frame, (8 + 300 * ship, 8, 40, 20))
tracker.update_all(frame)
"""
AUTO = """
import cv2, siamol
frame = cv2.resize(cv2.imread("0.jpg", cv2.IMREAD_COLOR_RGB), ({width}, {height}))
tracker = siamol.AutoTracker()
for _ in range({frames}):
    tracker.update_all(frame)
"""


def rows(box: str) -> dict[str, list[str]]:
    """For each row: what the large input is, then the tiny and the large command."""
    tiny, large = f"track one/0/img --box {box} -o a.csv", f"track long.mp4 --box {box} -o a.csv"
    extras, rpn = " --video a.mp4 --plot a.png", "train rpn {} " + TRAIN
    updatenet = f"train updatenet 1.json {TRAIN} --set SIAMOL.TRAIN.CLIPS="
    return {
        "--help": ["", "--help"],
        "track": ["1,800 frames at 720p", tiny, large],
        "track --video --plot": ["The same", tiny + extras, large + extras],
        "track --auto": ["The same", "track one/0/img --auto -o a.csv", "track long.mp4 --auto -o a.csv"],
        "eval": ["10 sequences of 180 frames", "eval one -o report", "eval ten -o report"],
        "eval --results-only": [
            "1,000 sequences of 600 boxes",
            *(f"eval {name} -o report --results-only --results {name}_boxes" for name in ("one", "many")),
        ],
        "ablate": ["20 frames", "ablate one -o a.md", "ablate twenty -o a.md"],
        "train rpn, one step": [
            "100,000 objects, 80 pairs a step",
            rpn.format("1.json"),
            rpn.format("100000.json") + " --set SOLVER.IMS_PER_BATCH=80",
        ],
        "train updatenet, one step a stage": ["20 clips, not 2", updatenet + "2", updatenet + "20"],
        "import": ["The BIG model's size", *(f"import {width}.model -o a.safetensors" for width in (1, 2))],
    }


def write_sequences(name: str, count: int, pictures: list[Path], box: np.ndarray, labels: int = 0) -> None:
    """A dataset, and a folder of results for it. With no pictures, a sequence has an empty video."""
    Path(f"{name}_boxes").mkdir()
    for number in range(count):
        (folder := Path(name, str(number), "img")).mkdir(parents=True)
        for picture in pictures:
            os.link(picture, folder / picture.name)
        (folder.parent / "video.mp4").touch()
        for path in (folder.with_name("groundtruth_rect.txt"), Path(f"{name}_boxes/{number}.txt")):
            path.write_text("{:g},{:g},{:g},{:g}\n".format(*box) * (labels or len(pictures)))


def write_loop(clip: Path, path: str, times: int) -> None:
    with av.open(path, "w") as loop, av.open(clip) as source:
        stream = loop.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        for number in range(times * len(packets)):
            packet = av.Packet(bytes(packets[number % len(packets)]))
            packet.stream, packet.time_base = stream, packets[0].time_base
            packet.pts = packet.dts = number * packets[1].pts
            loop.mux(packet)


def write_checkpoint(width: int) -> None:
    """DaSiamRPN's names and shapes, with random weights."""
    channels, kernels = 256 * width, {"conv_r1": 20, "conv_r2": 1, "conv_cls1": 10, "conv_cls2": 1}
    layers = {name: torch.nn.Conv2d(channels, channels * count, 3) for name, count in kernels.items()}
    layers |= {"featureExtract": AlexNet(3, width).layers, "regress_adjust": torch.nn.Conv2d(20, 20, 1)}
    torch.save(torch.nn.ModuleDict(layers).state_dict(), f"{width}.model")


def write_inputs() -> None:
    (box,) = make_clip(clip := Path("clip.mp4"), (1280, 720), 1)
    write_loop(clip, "long.mp4", 10)
    pictures = [Path(f"{number}.jpg") for number, _ in enumerate(pixels(clip))]
    for picture, frame in zip(pictures, pixels(clip), strict=True):
        cv2.imwrite(str(picture), frame[..., ::-1])
    for name, count, length in (("one", 1, 2), ("twenty", 1, 20), ("ten", 10, len(pictures))):
        write_sequences(name, count, pictures[:length], box)
    write_sequences("many", 1000, [], box, labels=600)
    for count in (1, 100_000):
        images = [{"id": n, "file_name": str(picture)} for n, picture in enumerate(pictures[:50])]
        labels = [{"image_id": n % 50, "category_id": 1, "bbox": box.tolist()} for n in range(count)]
        coco = {"images": images, "annotations": labels, "categories": [{"id": 1, "name": "ship"}]}
        Path(f"{count}.json").write_text(json.dumps(coco))
    for width in (1, 2):
        write_checkpoint(width)
    Path("box.txt").write_text(",".join(map(str, box)))


def seconds(*arguments: str) -> str:
    shutil.rmtree("run", ignore_errors=True)
    return (
        f"{clock(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)):.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("names", nargs="*", default=[""])
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    os.chdir(args.output)
    if not Path("box.txt").exists():
        write_inputs()
    cases = {
        f"siamol {name}": (large, [["-m", "siamol", *shlex.split(line)] for line in lines])
        for name, (large, *lines) in rows(Path("box.txt").read_text()).items()
    }
    cases["python -m siamol.demo"] = "", [["-m", "siamol.demo", "demo"]]
    scripts = PYTHON.format(width=64, height=36, ships=1), PYTHON.format(width=3840, height=2160, ships=10)
    cases["import, SiamOL(), add, update_all"] = "10 ships at 4K", [["-c", script] for script in scripts]
    scripts = AUTO.format(width=64, height=36, frames=1), AUTO.format(width=3840, height=2160, frames=250)
    cases["import, AutoTracker(), update_all"] = "250 frames at 4K", [["-c", script] for script in scripts]
    table = []
    for name, (large, commands) in cases.items():
        if any(wanted in name for wanted in args.names):
            times = [seconds(*command) for command in commands]
            table.append([name, *times, *[""] * (2 - len(times)), large])
    print(markdown(["Entry point", "Tiny (s)", "Large (s)", "The large input"], table))


if __name__ == "__main__":
    main()
