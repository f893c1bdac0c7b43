"""An accelerated day of `siamol watch` on a loopback stream, with outages and kills.

    python benchmarks/tracking/day.py PHOTOS -o FOLDER

PHOTOS is as for make_crossings.py. Thirty simulated spells of two ships are streamed in real time, and
between them the watch's wall clock is put forward by 48 minutes. The watch is killed during each of the first
twenty, and the camera fails during each of the last twenty. It takes about eleven minutes.
"""

import argparse
import csv
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import psutil
from make_crossings import backdrop, cut_out, open_water, photo_pools

from siamol.simulation.scene import HEIGHT, WIDTH
from siamol.simulation.waterway import waterway
from siamol.video.annotated import jpeg

SPELLS, TROUBLED, FRAMES, QUIET, FPS = 30, 20, 450, 50, 25
WATCH = """
import pathlib, sys, time
real, file = time.time, pathlib.Path(sys.argv.pop(1))
time.time = lambda: real() + file.stat().st_size
from siamol.cli import main
main()
"""


class Camera(BaseHTTPRequestHandler):
    picture: bytes | None = None  # None while it is down

    def do_GET(self) -> None:
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=x\r\n\r\n")
            while picture := Camera.picture:
                head = b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
                self.wfile.write(head + picture + b"\r\n")
                time.sleep(2 / FPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    pool, rng = photo_pools(args.photos)["reported"], np.random.default_rng(0)
    water = backdrop(next(filter(open_water, pool)))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    args.output.mkdir(parents=True)
    (skipped := args.output / "skipped").touch()  # its size is the seconds by which the clock is ahead
    command = [sys.executable, "-c", WATCH, skipped, "watch", f"http://127.0.0.1:{server.server_port}/"]
    command += ["-o", args.output, "--line", f"{WIDTH / 2},0,{WIDTH / 2},{HEIGHT}", "--timeout", "1"]

    def start() -> subprocess.Popen:
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def events() -> list[dict[str, str]]:
        files = sorted(args.output.glob("*/events.csv"))
        return [row for file in files for row in csv.DictReader(file.read_text().splitlines())]

    process, memory, right, logged = start(), [], 0, Counter()
    for spell in range(SPELLS):
        scene = waterway([cut_out(pool[n]) for n in rng.integers(len(pool), size=2)], water, FRAMES, rng)
        scene.actors[2:] = []  # a pier that came and went between spells would be no fixed camera's
        kill, down = rng.integers(FRAMES), rng.integers(FRAMES) + np.arange(rng.integers(FPS, 3 * FPS))
        shots, began = scene.shots(rng), time.monotonic()
        for number in range(FRAMES + QUIET):
            picture = jpeg(next(shots).frame) if number < FRAMES else picture  # noqa: F821
            Camera.picture = None if spell >= SPELLS - TROUBLED and number in down else picture
            if spell < TROUBLED and number == kill:
                process.kill()
                process.wait()
                process = start()
            time.sleep(max(began + number / FPS - time.monotonic(), 0))
        Camera.picture = picture
        time.sleep(2)
        memory += [psutil.Process(process.pid).memory_info().rss / 1e6] * (spell >= TROUBLED)
        true = Counter("right" if a.path[-1, 0] > a.path[0, 0] else "left" for a in scene.actors)
        new = Counter(row["direction"] for row in events() if row["event"] == "crossing") - logged
        logged, right = logged + new, right + (new == true)
        print(f"spell {spell}: {dict(true)}, logged {dict(new)}", file=sys.stderr)
        with skipped.open("ab") as file:
            file.write(bytes(86_400 // SPELLS))
    last = psutil.Process(process.pid)
    cores = sum(last.cpu_times()[:2]) / (time.time() - last.create_time())
    process.terminate()
    process.wait()
    kinds, of_ships = (
        Counter(row["event"] for row in events()),
        Counter((row["event"], row["id"]) for row in events() if row["id"]),
    )
    print(f"{right} of {SPELLS} spells had exactly their two crossings. Events: {dict(kinds)}")
    print(f"Events that one id has twice: {sum(count > 1 for count in of_ships.values())}")
    print(f"Cores kept busy since the last kill: {cores:.2f}")
    print("Memory in MB, after each spell since the last kill:", *(f"{size:.0f}" for size in memory))


if __name__ == "__main__":
    main()
