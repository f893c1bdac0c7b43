"""Make the simulated waterways from photos of ships with outlines, in MOTChallenge's layout.

    python benchmarks/tracking/make_waterways.py PHOTOS -o waterways

PHOTOS is as for make_crossings.py, and `tuning` shares no photo with the other parts. A ship that is less
than a quarter in view counts neither for a tracker nor against it.
"""

import argparse
from pathlib import Path

import numpy as np
from make_crossings import HIDDEN_BELOW, backdrop, cut_out, open_water, photo_pools

from siamol.simulation.scene import Scene
from siamol.simulation.waterway import waterway
from siamol.video.annotated import video_writer
from siamol.video.decoding import DEFAULT_FPS, Frame

SHIPS = 13
# For each part: its photos, clips and frames. That many ships are about seven in view at once, or three.
PARTS = {"tuning": ("tuning", 5, 1250), "busy": ("reported", 8, 1250), "calm": ("reported", 6, 2500)}


def write_clip(folder: Path, scene: Scene, rng: np.random.Generator) -> None:
    (folder / "gt").mkdir(parents=True, exist_ok=True)
    rows = []
    with video_writer(folder / "video.mp4") as write:
        for number, shot in enumerate(scene.shots(rng)):
            write(Frame(number, number / DEFAULT_FPS, shot.frame), {})
            for ship, ((x, y, w, h), share) in enumerate(
                zip(shot.boxes[:SHIPS], shot.shares, strict=False), 1
            ):
                rows += [(number + 1, ship, x + 1, y + 1, w, h, share >= HIDDEN_BELOW, 1, share)] * bool(w)
    np.savetxt(folder / "gt" / "gt.txt", rows, "%d," * 8 + "%.2f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    pools = photo_pools(args.photos)
    for part, (photos, clips, frames) in PARTS.items():
        pool, seed = pools[photos], list(PARTS).index(part)
        waters = [photo for photo in pool if open_water(photo)]
        for index in range(clips):
            rng = np.random.default_rng([7, seed, index])
            ships = [
                cut_out(pool[number]) for number in rng.integers(len(pool), size=SHIPS)
            ]  # some are sisters
            scene = waterway(ships, backdrop(waters[rng.integers(len(waters))]), frames, rng)
            write_clip(args.output / part / f"waterway-{index + 1}", scene, rng)


if __name__ == "__main__":
    main()
