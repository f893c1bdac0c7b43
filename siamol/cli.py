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
    from .video.counting import Line
    from .watching.auto import AutoTracker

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
Lines = Annotated[
    list[str] | None, Option(metavar="X1,Y1,X2,Y2", help="Count ships across this line. Repeatable.")
]
LeaveOut = Annotated[
    list[str] | None,
    Option(
        metavar="X1,Y1,X2,Y2,X3,Y3,...",
        help="A polygon, such as moorings, where no track starts. Repeatable.",
    ),
]
Detector = Annotated[Path | None, Option(help="A camera detector's weights.", show_default="the shipped one")]
Timeout = Annotated[float, Option(min=0.1, help="Live: seconds of silence that break a connection.")]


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


def _auto_tracker(
    weights: Path | None,
    device: str | None,
    config: Path | None,
    settings: list[str] | None,
    more: list[str],
    leave_out: list[str] | None = None,
) -> "AutoTracker":
    import cv2

    from .video.starts import parse_polygon
    from .watching.auto import AutoTracker

    cv2.setNumThreads(1)
    return AutoTracker(
        weights, device, config, _pairs(settings) + more, list(map(parse_polygon, leave_out or ()))
    )


def _with_detector(detector: Path | None) -> list[str]:
    if detector and not detector.is_file() and str(detector).lower() != "camera":
        raise InputError(f"{detector}: no such file")
    return ["SIAMOL.REDETECTION.DETECTOR", repr(str(detector))] * bool(detector)


def _lines(texts: list[str] | None) -> dict[str, "Line"]:
    from .video.counting import Line
    from .video.starts import four_numbers

    return {text: Line(four_numbers(text, "--line", "X1,Y1,X2,Y2")) for text in texts or ()}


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
    auto: Annotated[bool, Option("--auto", help="Find the ships, with no box.")] = False,
    leave_out: LeaveOut = None,
    video: Annotated[Path | None, Option(help="Also write an annotated H.264 video.")] = None,
    plot: Annotated[Path | None, Option(help="Also plot score and state over time.")] = None,
    line: Lines = None,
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
    timeout: Timeout = 10,
    reconnect: Annotated[float, Option(min=0, help="Live: seconds for which to try again.")] = 60,
    weights: Weights = None,
    detector: Detector = None,
    device: Device = None,
    config: Config = None,
    settings: Settings = None,
) -> None:
    """Follow ships through a video, and write a row for each ship in each frame."""
    from twin_det.files.images import list_images

    from .video.job import Outputs, run_job
    from .video.live import LiveSource, is_live
    from .video.sources import read_frames
    from .video.starts import parse_start, read_starts

    live, path = is_live(source), Path(source)
    if "://" in source and not live:
        raise InputError(f"{source}: expected an rtsp, rtmp, http or https address")
    starts = [parse_start(text) for text in box or ()] + (read_starts(boxes) if boxes else [])
    if auto and starts:
        raise InputError("--auto finds the ships itself: give no --box or --boxes with it")
    if leave_out and not auto:
        raise InputError("--leave-out goes with --auto")
    lines, arguments = _lines(line), (weights, device, config, settings, _with_detector(detector))
    tracker = partial(_auto_tracker, *arguments, leave_out) if auto else partial(_tracker, *arguments)
    outputs = Outputs(output, video, plot, list(lines.values()))
    pictures = list_images(path, recursive=True) if not live and path.is_dir() else []
    outputs.check([path, *pictures, *filter(None, (boxes, weights, detector, config))])
    frames = (
        LiveSource(source, timeout, reconnect, newest, fps).frames
        if live
        else lambda _: read_frames(path, fps)
    )
    try:
        count = run_job(tracker, frames, None if auto else starts, outputs, live)
    finally:
        for text, counter in lines.items():
            if counter.watched:
                print(f"line {text}: {counter.summary()}")
    print(f"Tracked {count} frames into {output}", file=sys.stderr)


@app.command()
def watch(
    source: Annotated[str, Argument(help="An RTSP or HTTP address, or webcam:N.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder. A watch goes on from what it holds.")],
    line: Lines = None,
    leave_out: LeaveOut = None,
    place: Annotated[
        list[str] | None,
        Option(metavar="X,Y,LAT,LON", help="A pixel on the water and its place. Four give speeds in knots."),
    ] = None,
    place_metres: Annotated[
        list[str] | None, Option(metavar="X,Y,EAST,NORTH", help="The same, in metres from any point.")
    ] = None,
    serve: Annotated[
        str | None,
        Option(metavar="[HOST:]PORT", help="Show a live page. With no HOST, to this machine alone."),
    ] = None,
    max_gb: Annotated[
        float, Option(min=0.001, help="The folder's size, past which the oldest files go.")
    ] = 10,
    timeout: Timeout = 10,
    weights: Weights = None,
    detector: Detector = None,
    device: Device = None,
    config: Config = None,
    settings: Settings = None,
) -> None:
    """Watch a camera unattended, and log each ship's arrival, line crossings and departure."""
    from .video.live import LiveSource, is_live
    from .video.starts import four_numbers
    from .watching.ground import Ground
    from .watching.server import parse_address
    from .watching.service import run_watch

    if not is_live(source):
        raise InputError(
            f"{source}: expected a camera's address or webcam:N; for a recording, use track --auto"
        )
    if place and place_metres:
        raise InputError("give all places in degrees, with --place, or all in metres, with --place-metres")
    degrees = [four_numbers(text, "--place", "X,Y,LAT,LON") for text in place or ()]
    metres = [four_numbers(text, "--place-metres", "X,Y,EAST,NORTH") for text in place_metres or ()]
    ground = Ground.from_degrees(degrees) if degrees else Ground(metres) if metres else None
    lines = {each.name: each for each in _lines(line).values()}
    tracker = partial(_auto_tracker, weights, device, config, settings, _with_detector(detector), leave_out)
    camera = LiveSource(source, timeout, patience=0, newest=True, unattended=True)
    run_watch(tracker, camera, output, max_gb * 1e9, lines, ground, parse_address(serve) if serve else None)


@app.command("eval")
def evaluate(
    dataset: Annotated[
        Path, Argument(help="Sequences in the OTB, UAV123, LaSOT, GOT-10k, TLD or MOT layout.")
    ],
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
    """Measure success and precision; or for many ships with no box given, HOTA, IDF1 and id switches."""
    from .evaluation import experiments, mot, sequences

    if (clips := mot.find_clips(dataset)) and not sequences.find_sequences(dataset):
        auto = None if results_only else partial(_auto_tracker, weights, device, config, settings, [])
        return print(mot.evaluate_clips(auto, dataset, clips, results or [], output), end="")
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
