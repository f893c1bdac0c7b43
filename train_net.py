#!/usr/bin/env python
"""Train or evaluate a ship detector: `twin-det train`, under the name that Detectron2's projects use."""

from twin_det.cli import TRAIN_SETTINGS, train
from twin_det.files import command

if __name__ == "__main__":
    command.run(command.single(train, **TRAIN_SETTINGS))
