"""Make the simulated crossings from photos of ships with outlines, in LaSOT's layout.

    python benchmarks/tracking/make_crossings.py PHOTOS -o crossings

PHOTOS is a YOLO folder with polygon labels that training never saw. `crossings/tuning` and
`crossings/reported` share no photo. The same photos always give the same clips.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from siamol.geometry import cornered
from siamol.simulation.crossings import KINDS, crossing
from siamol.simulation.scene import HEIGHT, HORIZON, WIDTH, Scene
from siamol.training.objects import Sighting, read_tracks
from twin_det.files.images import read_image

CLIPS_OF_EACH_KIND = {"tuning": 3, "reported": 5}
HIDDEN_BELOW = 0.25  # of the ship's area


def side_on(sighting: Sighting) -> bool:
    """Whether this is a whole, large ship seen from the side. The photos are 640 pixels square."""
    x, y, w, h = cornered(sighting.box)
    if len(sighting.outline) != 1 or min(x, y) < 4 or max(x + w, y + h) > 636:
        return False
    return w > 300 and w > 1.4 * h and cv2.contourArea(sighting.outline[0].astype("f")) > 0.42 * w * h


def cut_out(sighting: Sighting) -> np.ndarray:
    photo = read_image(sighting.picture)
    mask = cv2.fillPoly(np.zeros(photo.shape[:2], np.uint8), [sighting.outline[0].round().astype(int)], 255)
    x, y, w, h = cv2.boundingRect(mask)
    return np.dstack([photo, mask])[y : y + h, x : x + w]


def open_water(sighting: Sighting) -> bool:
    _, y, _, h = cornered(sighting.box)
    return y > 100 and y + h < 480


def backdrop(sighting: Sighting) -> np.ndarray:
    """The photo without its ship: what lies above it, and the water below."""
    photo = read_image(sighting.picture)
    _, y, _, h = cornered(sighting.box).astype(int)
    sky, water = photo[: y - 4], photo[y + h + 12 :]
    return np.vstack([cv2.resize(sky, (WIDTH, HORIZON)), cv2.resize(water, (WIDTH, HEIGHT - HORIZON))])


def photo_pools(folder: Path) -> dict[str, list[Sighting]]:
    sightings = [track.sightings[0] for track in read_tracks(folder)]
    photos = sorted({s.picture: s for s in sightings if side_on(s)}.values(), key=lambda s: s.picture)
    return {"tuning": photos[::3], "reported": photos[1::3] + photos[2::3]}


def write_clip(folder: Path, scene: Scene, rng: np.random.Generator) -> None:
    (folder / "img").mkdir(parents=True, exist_ok=True)
    boxes, hidden = [], []
    for number, shot in enumerate(scene.shots(rng), 1):
        Image.fromarray(shot.frame).save(folder / "img" / f"{number:08}.jpg", quality=85)
        boxes.append(shot.box + np.array([1, 1, 0, 0]))
        hidden.append(shot.visible < HIDDEN_BELOW)
    np.savetxt(folder / "groundtruth.txt", boxes, "%d", ",")
    np.savetxt(folder / "full_occlusion.txt", [hidden], "%d", ",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    for seed, (part, pool) in enumerate(photo_pools(args.photos).items()):
        waters = [photo for photo in pool if open_water(photo)]
        print(f"{part}: {len(pool)} ships, {len(waters)} waters")
        for index, kind in enumerate(KINDS * CLIPS_OF_EACH_KIND[part]):
            rng = np.random.default_rng([seed, index])
            others = rng.choice(np.delete(np.arange(len(pool)), index % len(pool)), 3, replace=False)
            ships = [cut_out(pool[i]) for i in (index % len(pool), *others)]
            scene = crossing(kind, ships, backdrop(waters[rng.integers(len(waters))]), rng)
            write_clip(args.output / part / f"{kind}-{index // len(KINDS) + 1}", scene, rng)


if __name__ == "__main__":
    main()
