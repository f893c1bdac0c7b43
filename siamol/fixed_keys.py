"""Settings of release 0.2 that are constants now. Configs that were stored with them still open."""

from fvcore.common.config import CfgNode

from twin_det.files.errors import InputError

_FIXED: dict[str, dict[str, object]] = {
    "CARRY": {"CORRELATION": 0.7, "AGREEMENT": 0.7, "SCORE": 0.6, "IN_VIEW": 0.75},
    "ONLINE": {
        "COMPRESSION_DECAY": 1e-4,
        "FILTER_DECAY": 0.1,
        "LABEL_SIGMA": 0.25,
        "FIRST_CG_STEPS": 10,
        "CG_STEPS": 5,
        "RATE": 0.01,
        "FIRST_SHARE": 0.25,
        "DISTRACTOR": 0.5,
        "UNCERTAIN": 0.8,
    },
    "OCCLUSION": {"LEARN": 0.55, "RATE": 0.02, "WHOLE": [0.85, 0.97], "LEARN_IN_VIEW": 0.75, "FAINT": 0.15},
    "REDETECTION": {"NMS": 0.3, "IN_VIEW": 0.52},
}


def allow_fixed_keys(cfg: CfgNode) -> None:
    """Give each its constant's value, whatever a weights file had, so that a config file may repeat it."""
    for group, values in _FIXED.items():
        cfg.SIAMOL[group].update(values)


def drop_fixed_keys(cfg: CfgNode) -> None:
    for group, values in _FIXED.items():
        for key, value in values.items():
            if cfg.SIAMOL[group].pop(key) != value:
                raise InputError(f"SIAMOL.{group}.{key}: is always {value} now; remove this setting")
