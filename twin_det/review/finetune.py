"""Fine-tuning a weights file on a user's labels, in a way that keeps what it knew.

Its norms stay fixed, half of a radar's examples are simulated, and the result is the mean
of the weights before and after (Wortsman et al. 2022).
"""

import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..config import load_config
from ..data.datasets import load_training_set
from ..data.loader import calibration_images
from ..deploy import add_int8_graph, export_weights
from ..engine.run import run
from ..files.config import merge_config, merge_stored
from ..runtime.device import device_name
from ..runtime.weights import load_weights, read_config, save_weights
from ..weights import KIND, calibrates_pictures, is_camera

_TUNED = 0.5  # the new weights' share in the result
_INT8_EXAMPLES = 24
_SETTINGS = {
    "DATASETS.TEST": [],
    "DATASETS.LABEL_OFFSETS": [],
    "DATALOADER.NUM_WORKERS": 0,
    "DATALOADER.CACHE_GB": 2.0,
    "INPUT.SAR.ON_MISTAKE": 0.3,
    "INPUT.SAR.PASTED_SHIPS": 0,
    "INPUT.SAR.LABEL_OFFSET": [0.0, 0.0],
    "SOLVER.OPTIMIZER": "AdamW",
    "SOLVER.BASE_LR": 1e-4,
    "SOLVER.WEIGHT_DECAY": 0.0,
    "SOLVER.LR_SCHEDULER_NAME": "WarmupCosineLR",
    "SOLVER.WARMUP_ITERS": 20,
    "SOLVER.MAX_ITER": 300,
    "SOLVER.STEPS": [],
    "SOLVER.AVERAGE_DECAY": 0.0,
    "SOLVER.FIXED_NORMS_FROM": 0,
    "SOLVER.IMITATE": False,
    "TEST.EVAL_PERIOD": 0,
    "TEST.SCOUT_STEPS": 0,
}


def _known(stored: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Without the keys of another version of Detectron2, which a config file may not have."""
    return {
        key: _known(value, defaults[key]) if isinstance(value, dict) else value
        for key, value in stored.items()
        if key in defaults
    }


def fine_tune(weights: Path, labels: Sequence[Path], output: Path, overrides: Sequence[str]) -> None:
    stored = read_config(weights, KIND)
    cfg = merge_stored(defaults := load_config(), _known(stored, defaults))
    simulated = (
        not is_camera(stored) and stored["INPUT"]["FORMAT"] == "L" and cfg.MODEL.CLASS_NAMES == ["ship"]
    )
    sets = [str(path.absolute()) for path in labels]
    settings = _SETTINGS | {
        "MODEL.DEVICE": device_name(),
        "MODEL.WEIGHTS": str(weights),
        "INPUT.SAR.CALIBRATE_PICTURES": calibrates_pictures(stored),
        "TEST.INT8_EXAMPLES": min(cfg.TEST.INT8_EXAMPLES, _INT8_EXAMPLES),
        "DATASETS.TRAIN": sets + ["simulated"] * simulated,
        "DATASETS.SHARES": [1.0] * len(sets) + [float(len(sets))] * simulated,
    }
    merge_config(
        cfg, None, [*(part for key, value in settings.items() for part in (key, repr(value))), *overrides]
    )
    with tempfile.TemporaryDirectory() as folder:
        config, last = Path(folder, "config.yaml"), Path(folder, "run/model_final.safetensors")
        config.write_text(cfg.dump())
        quick = ["OUTPUT_DIR", repr(str(last.parent)), "TEST.INT8_EXAMPLES", "0"]
        run(Namespace(config_file=str(config), opts=quick, resume=False, eval_only=False))
        before, after = load_weights(weights, KIND).state, load_weights(last, KIND)
        state = {
            name: value.lerp(before[name].to(value), 1 - _TUNED)
            if value.is_floating_point() and name in before and before[name].shape == value.shape
            else value
            for name, value in after.state.items()
        }
        save_weights(last, state, after.config, KIND)
        if cfg.TEST.INT8_EXAMPLES:
            tuned = merge_stored(load_config(), after.config)
            tuned.TEST.INT8_EXAMPLES = cfg.TEST.INT8_EXAMPLES
            add_int8_graph(
                last,
                tuned,
                calibration_images(
                    tuned, load_training_set(cfg.DATASETS.TRAIN).records, cfg.TEST.INT8_EXAMPLES
                ),
            )
        export_weights(last, output)
