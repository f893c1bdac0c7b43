"""The paper's ablations over seeds. Run it again to go on from where it stopped.

python benchmarks/detection/ablation.py CONFIG WORK_DIR [--seeds 3] [--rows ROW,ROW] [KEY VALUE ...]
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from twin_det.config import load_config
from twin_det.data.datasets import load_training_set
from twin_det.engine.schedule import set_schedule

TRAIN_NET = Path(__file__).parents[2] / "train_net.py"
PAPER_AP = {"plain": 48.8, "twin": 50.2, "cml": 51.6, "rrc": 52.9, "both": 53.9}  # SSDD, ResNet-50


def twin_losses(rrc: float, cml: float, rrc_distance: str = "l1", cml_distance: str = "l1") -> dict:
    values = {
        "RRC.WEIGHT": rrc,
        "CML.WEIGHT": cml,
        "RRC.DISTANCE": rrc_distance,
        "CML.DISTANCE": cml_distance,
    }
    return {f"MODEL.TWIN.{key}": value for key, value in values.items()}


def rows(model, steps: int) -> dict[str, dict]:
    """Each row's changes to a twin config, whose MODEL node is `model`, for a run of `steps`."""
    single = {"MODEL.TWIN.BRANCHES": 1}
    doubled = {f"MODEL.TWIN.{key}": 2 * model.TWIN[key] for key in ("CLS_WEIGHT", "BOX_WEIGHT")}
    return {
        "plain": single,
        "plain_same_cost": single | {"MODEL.RETINANET.NUM_CONVS": 2 * model.RETINANET.NUM_CONVS},
        "plain_losses_doubled": single | doubled,
        "twin": twin_losses(0.0, 0.0),
        "cml": twin_losses(0.0, 1.0),
        "cml_l2": twin_losses(0.0, 1.0, cml_distance="l2"),
        "rrc": twin_losses(1.0, 0.0),
        "rrc_l2": twin_losses(1.0, 0.0, rrc_distance="l2"),
        "both": twin_losses(1.0, 1.0),
        "both_centre": twin_losses(1.0, 1.0) | {"MODEL.TWIN.RRC.COSINE": "centre"},
        "rrc_0.1": twin_losses(0.1, 0.0),
        "rrc_late": twin_losses(1.0, 0.0) | {"MODEL.TWIN.RRC.START_ITER": steps * 2 // 3},
        "as_configured": {},
    }


def average_precision(config: Path, folder: Path, flag: str, settings: list[str]) -> float:
    """The AP on the config's first test set. A finished run is read, not repeated."""
    results = folder / "inference/results.json"
    if not results.exists():
        print(f"running {folder}", file=sys.stderr)
        command = [sys.executable, TRAIN_NET, "--config-file", config, flag, *settings]
        subprocess.run([*command, "OUTPUT_DIR", folder], check=True, stdout=subprocess.DEVNULL)
    return next(iter(json.loads(results.read_text()).values()))["bbox"]["AP"]


def mean_and_spread(values: list[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.1f}" if values else ""
    return f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", type=Path, help="a twin config")
    parser.add_argument("work", type=Path, help="a folder for this study's runs alone")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", help="names with commas between; by default all")
    parser.add_argument("settings", nargs="*", metavar="KEY VALUE")
    args = parser.parse_intermixed_args()
    cfg = load_config(args.config, args.settings)
    set_schedule(cfg, len(load_training_set(cfg.DATASETS.TRAIN).records))
    table = rows(cfg.MODEL, cfg.SOLVER.MAX_ITER)
    names = args.rows.split(",") if args.rows else list(table)
    if not set(names) <= set(table):
        parser.error(f"the rows are {', '.join(table)}")
    stamp = args.work / "config.yaml"
    if stamp.exists() and stamp.read_text() != cfg.dump():
        parser.error(f"{args.work} holds runs with other settings")
    args.work.mkdir(parents=True, exist_ok=True)
    stamp.write_text(cfg.dump())

    print("| Row | AP | First branch | Second branch | Paper |\n" + "|---" * 5 + "|")
    for name in names:
        figures: dict[str, list[float]] = {"mean": [], "first": [], "second": []}
        for seed in range(1, args.seeds + 1):
            changes = table[name] | {"SEED": seed, "TEST.INT8_EXAMPLES": 0}
            settings = [*args.settings, *(str(part) for pair in changes.items() for part in pair)]
            folder = args.work / f"{name}_seed{seed}"
            figures["mean"].append(average_precision(args.config, folder, "--resume", settings))
            for branch in () if name.startswith("plain") else ("first", "second"):
                alone = ["MODEL.TWIN.SCORES_FROM", branch, "MODEL.TWIN.BOXES_FROM", branch]
                alone += ["MODEL.WEIGHTS", str(folder / "model_final.safetensors")]
                figures[branch].append(
                    average_precision(args.config, folder / branch, "--eval-only", settings + alone)
                )
        print(
            f"| {name} | {' | '.join(map(mean_and_spread, figures.values()))} | {PAPER_AP.get(name, '')} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
