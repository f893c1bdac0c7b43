"""Times our detector beside stock RetinaNet and SAHI with YOLO11n, on the same scenes and chips, on the CPU.

python benchmarks/detection/speed.py WORK_DIR [--chips FOLDER ...]
"""

import argparse
import csv
import importlib.util
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import peers
from scenes import HEIGHT, PLACES, WIDTH, as_picture, scene

from twin_det import ShipDetector
from twin_det.files.images import list_images, read_image
from twin_det.simulate import SimulatedShip

# Runs the command, then prints its peak memory. getrusage would count this process's, from before the fork.
_COMMAND = """
import atexit, re
from twin_det.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
main()
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def per_image(detect: peers.Detect, images: Sequence[np.ndarray]) -> float:
    detect(images[0])
    return seconds(lambda: [detect(image) for image in images]) / len(images)


def whole_command(source: Path, output: Path, runs: int) -> tuple[float, float]:
    """The median seconds and the peak GiB of `twin-det detect`, start-up included."""
    command = [sys.executable, "-c", _COMMAND, "detect", source, "-o", output, "--device", "cpu"]
    peaks: list[int] = []
    times = []
    for _ in range(runs):
        output.with_name(f".{output.name}.finished").unlink(missing_ok=True)  # or the run would be skipped
        times.append(seconds(lambda: peaks.append(int(subprocess.check_output(command)))))
    return statistics.median(times), max(peaks) / 2**20


def found_and_extra(ships: list[SimulatedShip], output: Path) -> tuple[int, int]:
    """Ships with a box centred on them, and the boxes left over, which are false or double."""
    with output.open() as file:
        boxes = np.array([[float(row[key]) for key in "xywh"] for row in csv.DictReader(file)]).reshape(-1, 4)
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    found = sum((np.hypot(*(centres - (ship.x, ship.y)).T) < ship.length / 2).any() for ship in ships)
    return found, len(boxes) - found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="a folder for the two simulated scenes, 1.7 GB")
    parser.add_argument("--chips", type=Path, nargs="*", default=[], help="folders of real chips")
    parser.add_argument("--runs", type=int, default=3, help="of our command; the peers run once")
    parser.add_argument("--stock-tiles", type=int, default=8, help="tiles that stock RetinaNet is timed on")
    args = parser.parse_args()

    scenes = {name: scene(name, args.work) for name in PLACES}
    strip = as_picture(scenes["half_coast"][0], peers.TILE)
    tiles = [strip[:, x : x + peers.TILE].copy() for x in range(0, WIDTH - peers.TILE, peers.TILE)]
    retinanet, yolo, sahi = peers.stock_retinanet(), None, None
    if importlib.util.find_spec("sahi") and importlib.util.find_spec("ultralytics"):
        yolo, sahi = peers.sahi_yolo(peers.yolo_int8(args.work / "yolo", tiles[::2]))
        yolo(tiles[0])

    print("| Scene | Ours | Memory | Found | False or double | Stock RetinaNet | SAHI + YOLO11n |")
    print("|---" * 7 + "|")
    for name, (path, ships) in scenes.items():
        ours, memory = whole_command(path, args.work / "ships.csv", args.runs)
        found, extra = found_and_extra(ships, args.work / "ships.csv")
        stock = per_image(retinanet, tiles[: args.stock_tiles]) * WIDTH * HEIGHT / peers.TILE**2
        theirs = [stock, seconds(lambda path=path: sahi(as_picture(path))) if sahi else None]
        cells = " | ".join(f"{t:.0f} s ({t / ours:.1f}×)" if t else "not installed" for t in theirs)
        print(f"| {name} | {ours:.1f} s | {memory:.2f} GiB | {found} of {len(ships)} | {extra} | {cells} |")

    print("\n| Chips | Command | `ShipDetector` | Stock RetinaNet | YOLO11n |\n" + "|---" * 5 + "|")
    detector = ShipDetector(device="cpu")
    for folder in args.chips:
        chips = [read_image(path) for path in list_images(folder)]
        command, _ = whole_command(folder, args.work / "ships.csv", args.runs)
        ours = per_image(detector, chips)
        theirs = [per_image(retinanet, chips[: args.stock_tiles]), per_image(yolo, chips) if yolo else None]
        cells = " | ".join(f"{1e3 * t:.0f} ms ({t / ours:.1f}×)" if t else "not installed" for t in theirs)
        print(f"| {len(chips)} in {folder.name} | {command:.1f} s | {1e3 * ours:.1f} ms | {cells} |")


if __name__ == "__main__":
    main()
