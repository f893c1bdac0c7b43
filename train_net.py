#!/usr/bin/env python
"""Train or evaluate a ship detector: `twin-det train`, under the name that Detectron2's projects use."""

import typer

from twin_det.cli import TRAIN_SETTINGS, train
from twin_det.files import command

if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings=TRAIN_SETTINGS)(train)
    command.run(app)
