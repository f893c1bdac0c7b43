"""The time that `--auto` takes: to start a track, for a look, and for a whole command.

python benchmarks/tracking/auto_speed.py VIDEO...
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
from contextlib import closing
from functools import partial
from pathlib import Path

from siamol import AutoTracker
from siamol.video.sources import read_frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", type=Path, nargs="+")
    print("| Video | Start of a track (ms) | Detector (ms) | The command (s) |\n" + "|---" * 4 + "|")
    for video in parser.parse_args().videos:
        with closing(read_frames(video)) as frames:
            pixels, tracker = next(frames).pixels, AutoTracker()
        calls = partial(tracker._siamol.add, pixels, (40, 40, 90, 30)), partial(tracker._lookout, pixels)
        start, look = (1000 * sorted(timeit.repeat(call, number=1, repeat=9))[4] for call in calls)
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "siamol", "track", video, "--auto", "-o", f"{folder}/a.csv"]
            whole = timeit.timeit(partial(subprocess.run, command, check=True, capture_output=True), number=1)
        print(f"| {video.name}, {pixels.shape[1]}×{len(pixels)} | {start:.0f} | {look:.0f} | {whole:.1f} |")


if __name__ == "__main__":
    main()
