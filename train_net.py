#!/usr/bin/env python
"""Train or evaluate a ship detector."""

import argparse

from twin_det.files import command


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config-file", required=True, metavar="FILE")
    parser.add_argument("--resume", action="store_true", help="continue from OUTPUT_DIR's last checkpoint")
    parser.add_argument("--eval-only", action="store_true", help="evaluate MODEL.WEIGHTS or that checkpoint")
    parser.add_argument("--num-gpus", type=int, default=1, help="GPUs on each machine")
    parser.add_argument("--num-machines", type=int, default=1)
    parser.add_argument("--machine-rank", type=int, default=0, help="this machine's number, from 0")
    parser.add_argument("--dist-url", default="auto", help="tcp://HOST:PORT of machine 0, if there are more")
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE", help="settings that override the file's")
    return parser.parse_intermixed_args()


def main() -> None:
    args = parse_arguments()
    from detectron2.engine import launch

    from twin_det.engine.run import run

    launch(run, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(args,))


if __name__ == "__main__":
    command.run(main)
