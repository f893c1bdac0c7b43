"""Times our detector beside stock RetinaNet and SAHI with YOLO11n, on the same scenes and chips, on the CPU.

python benchmarks/detection/speed.py WORK_DIR [--chips FOLDER ...]
"""

import argparse
import csv
import statistics
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import peers
from scenes import HEIGHT, PLACES, WIDTH, as_picture, scene, zipped_product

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
    """The faster of two passes, so that neither side pays for preparing a new size."""
    return min(seconds(lambda: [detect(image) for image in images]) for _ in range(2)) / len(images)


def inflate(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                while member.read(2**20):
                    pass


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
    parser.add_argument("work", type=Path, help="a folder for the simulated scenes, 4 GB")
    parser.add_argument("--chips", type=Path, nargs="*", default=[], help="folders of real chips")
    parser.add_argument("--runs", type=int, default=3, help="of our command; the peers run once")
    parser.add_argument("--stock-tiles", type=int, default=2, help="tiles that stock RetinaNet is timed on")
    args = parser.parse_args()

    scenes = {name: scene(name, args.work) for name in PLACES}
    strip = as_picture(scenes["half_coast"][0], peers.TILE)
    tiles = [strip[:, x : x + peers.TILE].copy() for x in range(0, WIDTH - peers.TILE, peers.TILE)]
    retinanet, calibration = peers.stock_retinanet(), tiles[::2]
    exported = peers.yolo_int8(args.work / "yolo", calibration)
    sahi, output = peers.sahi_yolo(exported), args.work / "ships.csv"
    stock = per_image(retinanet, tiles[: args.stock_tiles])

    print("| Scene | Ours | Memory | Found | False or double | Peers |\n" + "|---" * 6 + "|")
    for name, (path, ships) in scenes.items():
        zipped = zipped_product(name, args.work)
        on_band = {
            "SAHI": seconds(lambda path=path: sahi(as_picture(path))),
            "RetinaNet": stock * WIDTH * HEIGHT / peers.TILE**2,
        }
        for source, theirs in ((path, on_band), (zipped, {"zipfile": seconds(partial(inflate, zipped))})):
            ours, memory = whole_command(source, output, args.runs)
            found, extra = found_and_extra(ships, output)
            cells = "; ".join(f"{peer} {t:.1f} s ({t / ours:.2f}×)" for peer, t in theirs.items())
            print(f"| {source.name} | {ours:.1f} s | {memory:.2f} GiB | {found} | {extra} | {cells} |")

    print("\n| Chips | Command | `ShipDetector` | YOLO11n |\n" + "|---" * 4 + "|")
    detector = ShipDetector(device="cpu")
    for folder in args.chips:
        chips = [read_image(path) for path in list_images(folder)]
        command, _ = whole_command(folder, output, args.runs)
        fits = all(chip.shape[:2] == (peers.TILE,) * 2 for chip in chips)
        yolo = peers.yolo(exported if fits else peers.yolo_int8(args.work / "yolo", calibration, None))
        ours, theirs = per_image(detector, chips), per_image(yolo, chips)
        cells = f"{command:.1f} s | {1e3 * ours:.1f} ms | {1e3 * theirs:.1f} ms ({theirs / ours:.1f}×)"
        print(f"| {len(chips)} in {folder.name} | {cells} |")


if __name__ == "__main__":
    main()
