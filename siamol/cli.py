"""The `siamol` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from twin_det.files.command import run
from twin_det.files.errors import InputError
from twin_det.files.outputs import check_output, write_text

if TYPE_CHECKING:
    from .tracking.tracker import SiamOL

app = typer.Typer(
    help="Follow ships in video, through occlusion.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Weights = Annotated[Path | None, Option(help="A weights file.", show_default="the shipped one")]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N.", show_default="CUDA if there is one")]
Config = Annotated[Path | None, Option(help="A YAML file of settings, or one of ours by name: paper.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeatable.")]


class Part(StrEnum):
    RPN = "rpn"
    UPDATENET = "updatenet"


def _pairs(settings: list[str] | None) -> list[str]:
    for setting in settings or ():
        if "=" not in setting:
            raise InputError(f"--set {setting}: expected KEY=VALUE")
    return [part.strip() for setting in settings or () for part in setting.split("=", 1)]


def _tracker(
    weights: Path | None, device: str | None, config: Path | None, settings: list[str] | None, more: list[str]
) -> "SiamOL":
    import cv2

    from .tracking.tracker import SiamOL

    cv2.setNumThreads(1)  # crops are small, and the network and the decoder need the cores
    return SiamOL(weights, device, config, _pairs(settings) + more)


@app.command()
def track(
    source: Annotated[
        str, Argument(help="A video, a folder of frames, an RTSP or HTTP address, or webcam:N.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The track: .csv, or .txt for the MOT format.")],
    box: Annotated[
        list[str] | None,
        Option(metavar="X,Y,W,H[@FRAME]", help="A ship. Repeatable. With none, you draw them."),
    ] = None,
    boxes: Annotated[Path | None, Option(help="A file of ships: rows of x,y,w,h or frame,x,y,w,h.")] = None,
    video: Annotated[Path | None, Option(help="Also write an annotated H.264 video.")] = None,
    plot: Annotated[Path | None, Option(help="Also plot score and state over time.")] = None,
    line: Annotated[
        list[str] | None, Option(metavar="X1,Y1,X2,Y2", help="Count ships across this line. Repeatable.")
    ] = None,
    fps: Annotated[
        float | None,
        Option(
            min=0.001,
            max=1e4,
            help="Frames a second, in place of the source's clock.",
            show_default="its own, or 25",
        ),
    ] = None,
    newest: Annotated[bool, Option("--newest/--every-frame", help="Live: skip frames to keep up.")] = True,
    timeout: Annotated[float, Option(min=0.1, help="Live: seconds of silence that break a connection.")] = 10,
    reconnect: Annotated[float, Option(min=0, help="Live: seconds for which to try again.")] = 60,
    weights: Weights = None,
    device: Device = None,
    config: Config = None,
    settings: Settings = None,
) -> None:
    """Follow ships through a video, and write a row for each ship in each frame."""
    from twin_det.files.images import list_images

    from .video.counting import Line
    from .video.job import Outputs, run_job
    from .video.live import LiveSource, is_live
    from .video.sources import read_frames
    from .video.starts import four_numbers, parse_start, read_starts

    live, path = is_live(source), Path(source)
    if "://" in source and not live:
        raise InputError(f"{source}: expected an rtsp, rtmp, http or https address")
    starts = [parse_start(text) for text in box or ()] + (read_starts(boxes) if boxes else [])
    lines = {text: Line(four_numbers(text, "--line", "X1,Y1,X2,Y2")) for text in line or ()}
    outputs = Outputs(output, video, plot, list(lines.values()))
    pictures = list_images(path, recursive=True) if not live and path.is_dir() else []
    outputs.check([path, *pictures, *filter(None, (boxes, weights, config))])
    frames = (
        LiveSource(source, timeout, reconnect, newest, fps).frames
        if live
        else lambda _: read_frames(path, fps)
    )
    try:
        count = run_job(
            partial(_tracker, weights, device, config, settings, []), frames, starts, outputs, live
        )
    finally:
        for text, counter in lines.items():
            if counter.watched:
                print(f"line {text}: {counter.summary()}")
    print(f"Tracked {count} frames into {output}", file=sys.stderr)


@app.command("eval")
def evaluate(
    dataset: Annotated[Path, Argument(help="Sequences in the OTB, UAV123, LaSOT, GOT-10k or TLD layout.")],
    output: Annotated[Path, Option("--output", "-o", help="The report's folder.")],
    results: Annotated[
        list[Path] | None, Option(help="Another tracker's folder of boxes. Repeatable.")
    ] = None,
    results_only: Annotated[bool, Option("--results-only", help="Do not run SiamOL.")] = False,
    weights: Weights = None,
    device: Device = None,
    config: Config = None,
    settings: Settings = None,
) -> None:
    """Measure success and precision, with plots and a table of the sequences."""
    from .evaluation import experiments

    tracker = None if results_only else partial(_tracker, weights, device, config, settings, [])
    print(experiments.evaluate(tracker, dataset, results or [], output), end="")


@app.command()
def ablate(
    datasets: Annotated[list[Path], Argument(help="Folders of sequences, as for eval.")],
    output: Annotated[Path, Option("--output", "-o", help="The table, as Markdown.")],
    weights: Weights = None,
    device: Device = None,
    config: Config = None,
    settings: Settings = None,
) -> None:
    """Run the paper's ablations: fusion weight, template update and occlusion handling."""
    from .evaluation import experiments

    if output.suffix.lower() != ".md":
        raise InputError(f"{output}: expected a name that ends in .md")
    check_output(output, filter(None, (weights, config)))
    table = experiments.ablate(partial(_tracker, weights, device, config, settings), datasets)
    write_text(output, table)
    print(table, end="")


@app.command()
def train(
    part: Annotated[Part, Argument(help="The RPN, or UpdateNet on a trained RPN.")],
    datasets: Annotated[
        list[Path], Argument(help="COCO files, YOLO or VOC datasets, or folders of sequences.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The folder for checkpoints and weights.")],
    weights: Annotated[Path | None, Option(help="Start from this file.", show_default="ImageNet")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the folder's last checkpoint.")] = False,
    processes: Annotated[int, Option(min=1, help="Processes that share each batch, one to a GPU.")] = 1,
    device: Device = None,
    config: Config = None,
    settings: Settings = None,
) -> None:
    """Train on stills or sequences, and write OUTPUT/siamol.safetensors."""
    from .training import loop
    from .training.rpn import train_rpn
    from .training.updatenet import train_updatenet

    cfg = loop.prepare(datasets, output, weights, device, config, _pairs(settings))
    print(loop.train(train_rpn if part is Part.RPN else train_updatenet, cfg, resume, processes))


@app.command("import")
def import_checkpoints(
    siamrpn: Annotated[Path, Argument(help="A DaSiamRPN checkpoint, such as SiamRPNBIG.model.")],
    output: Annotated[Path, Option("--output", "-o", help="The weights file to write.")],
    updatenet: Annotated[
        Path | None, Option(help="An UpdateNet checkpoint, such as vot2018.pth.tar.")
    ] = None,
) -> None:
    """Turn the official DaSiamRPN and UpdateNet checkpoints into a weights file."""
    check_output(output, filter(None, (siamrpn, updatenet)))
    from .modeling.official import import_official

    import_official(siamrpn, updatenet, output)


def main() -> None:
    run(app)
