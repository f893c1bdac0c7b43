"""`python -m twin_det.demo FOLDER [IMAGE]`: detect on IMAGE, or on a simulated radar picture."""

from pathlib import Path
from typing import Annotated

import cv2
import typer

from .cli import detect
from .files import command
from .simulate import scatter_ships, simulated_picture


def demo(folder: Path, image: Annotated[Path | None, typer.Argument()] = None) -> None:
    if image is None:
        image, ships = folder / "simulated_radar.png", scatter_ships(960, 640, 14, seed=1, lengths=(14, 60))
        picture = simulated_picture(ships, 960, 640)
        picture = cv2.copyMakeBorder(picture, 0, 24, 0, 0, cv2.BORDER_CONSTANT, value=0)
        caption = f"Simulated radar image with {len(ships)} ships"
        cv2.putText(picture, caption, (8, 657), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (90,), 1, cv2.LINE_AA)
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(image), picture)
        typer.echo(f"{caption}: {image}", err=True)
    detect([str(image)], folder / "ships.csv", draw=folder, report=folder / "ships.html")
    typer.echo(f"Open {folder / 'ships.html'}, or the picture {folder / image.stem}_ships.png", err=True)


if __name__ == "__main__":
    command.run(command.single(demo))
