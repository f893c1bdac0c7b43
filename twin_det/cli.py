"""The `twin-det` command. Heavy imports wait inside the commands, so that `--help` answers at once."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .files import command
from .files.errors import InputError
from .files.outputs import beside_if_taken, check_output, check_outputs

if TYPE_CHECKING:
    from .geography.masks import Exclusions

app = typer.Typer(
    help="Find ships in radar (SAR) images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
TRAIN_SETTINGS = {"ignore_unknown_options": True}  # a VALUE may be negative
WeightsOption = Annotated[
    Path | None,
    typer.Option(help='A weights file, or the shipped "radar" or "camera".', show_default="radar"),
]
Inputs = Annotated[
    list[str],
    typer.Argument(help="Images, rasters, radar products, folders, or COGs' https:// or s3:// addresses."),
]
Threshold = Annotated[
    float | None, typer.Option(help="The lowest score to report.", show_default="stored with the weights")
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N.", show_default="cuda if present")]
LandMask = Annotated[Path | None, typer.Option(help="Your own land polygons or mask raster.")]
NoLandMask = Annotated[bool, typer.Option("--no-land-mask", help="Search the land too.")]
Aoi = Annotated[str | None, typer.Option(help="Search only here: polygons, or WEST,SOUTH,EAST,NORTH.")]
Exhaustive = Annotated[bool, typer.Option("--exhaustive", help="No int8 and no skipping of empty sea.")]


def _masks(
    land_mask: Path | None, no_land_mask: bool, aoi: str | None, ignore: Path | None
) -> dict[str, Any]:
    if land_mask and no_land_mask:
        raise InputError("--land-mask and --no-land-mask contradict each other")
    return {"land": land_mask or not no_land_mask, "aoi": aoi, "ignore": ignore}


def _exclusions(masks: dict[str, Any]) -> Callable[[], "Exclusions"]:
    @cache
    def read() -> "Exclusions":
        from .geography.masks import Exclusions

        return Exclusions(**masks)

    return read


@app.command()
def detect(
    inputs: Inputs,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .json (COCO), .geojson or .gpkg file.")
    ],
    threshold: Threshold = None,
    weights: WeightsOption = None,
    device: Device = None,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures with the boxes drawn.")] = None,
    report: Annotated[Path | None, typer.Option(help="An HTML page on which to check the ships.")] = None,
    ais: Annotated[
        list[Path] | None,
        typer.Option(help="AIS as CSV or NMEA, or a folder of it, to find dark ships. Repeatable."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(help="When it was taken, such as 2024-03-09T14:00:00Z.", show_default="its own"),
    ] = None,
    land_mask: LandMask = None,
    no_land_mask: NoLandMask = False,
    aoi: Aoi = None,
    ignore: Annotated[
        Path | None, typer.Option(help="Fixed objects: a vector file, or a CSV of lon,lat.")
    ] = None,
    exhaustive: Exhaustive = False,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Spread the inputs over a Ray cluster: auto or HOST:PORT."),
    ] = None,
) -> None:
    """Write the ships in each input to one file."""
    from .archives.batch import detect_all
    from .archives.discovery import find_scenes, parts_of
    from .context.reports import ais_files
    from .outputs import drawings
    from .outputs.tables import check_format, write_detections

    check_format(output)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: a report's name ends in .html")
    masks, ais = _masks(land_mask, no_land_mask, aoi, ignore), ais_files(ais or [])
    sources, skipped = find_scenes(inputs)
    pictures = drawings.drawing_paths(sources, draw) if draw else {}
    read: list[Path | str] = [path for path in (weights, land_mask, aoi, ignore, *ais) if path]
    read += [part for source in sources for part in parts_of(source)]
    check_outputs([output, *filter(None, [report]), *pictures.values()], read)
    if skipped:
        names = ", ".join([*map(str, skipped[:5]), *["..."] * (len(skipped) > 5)])
        typer.echo(f"Skipped {len(skipped)} that are not radar scenes of their own: {names}", err=True)

    settings = {"weights": weights, "threshold": threshold, "device": device, "exhaustive": exhaustive}
    failures: list[str] = []
    results = detect_all({**settings, **masks, "ais": ais, "time": time}, sources, output, ray, failures)
    if not results:
        raise typer.Exit(1)
    if failures:  # an incomplete result does not replace an earlier one
        output, report = beside_if_taken(output), report and beside_if_taken(report)
    write_detections(output, results, results[0].classes)
    by_name, exclusions = {str(source): source for source in sources}, _exclusions(masks)
    searched = [by_name[result.source] for result in results]
    for source, result in zip(searched, results, strict=True) if draw else ():
        drawings.draw(source, result, pictures[result.source], exclusions)
    if report:
        from .outputs.report import write_report

        write_report(report, searched, results, exclusions, failures)
    statuses = Counter(
        ship.status for result in results for ship in (*result, *result.undetected) if ship.status
    )
    if statuses:
        typer.echo(", ".join(f"{count} {status}" for status, count in statuses.most_common()), err=True)
    typer.echo(
        f"{sum(map(len, results))} ships in {len(results)} of {len(sources)} inputs: {output}", err=True
    )
    if failures:
        raise typer.Exit(1)


@app.command("eval")
def evaluate(
    inputs: Inputs,
    truth: Annotated[Path, typer.Option(help="The true ships: .geojson, .gpkg, or our or xView3's .csv.")],
    threshold: Threshold = None,
    weights: WeightsOption = None,
    device: Device = None,
    land_mask: LandMask = None,
    no_land_mask: NoLandMask = False,
    aoi: Aoi = None,
    exhaustive: Exhaustive = False,
) -> None:
    """Print precision, recall, F1 and length error, by size and by distance from shore."""
    from .archives.batch import detect_all
    from .archives.discovery import find_scenes
    from .review import scoring
    from .review.marks import read_marks

    masks, (marks, _), (sources, _) = (
        _masks(land_mask, no_land_mask, aoi, None),
        read_marks(truth),
        find_scenes(inputs),
    )
    settings = {"weights": weights, "threshold": threshold, "device": device, "exhaustive": exhaustive}
    if len(results := detect_all({**settings, **masks}, sources, None)) < len(sources):
        raise typer.Exit(1)
    typer.echo(scoring.table(scoring.outcomes(truth, marks, sources, results, _exclusions(masks))))


@app.command(context_settings=TRAIN_SETTINGS)
def train(
    config_file: Annotated[
        str | None, typer.Option(help="A YAML file, or a config's name such as twin_r50_hrsid.")
    ] = None,
    labels: Annotated[
        list[Path] | None,
        typer.Option(help="In place of a config: fine-tune on this checked list or dataset."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="With --labels: the .safetensors file to write.")
    ] = None,
    weights: WeightsOption = None,
    opts: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY VALUE]...", help="Settings that override the file's.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from OUTPUT_DIR's last checkpoint.")
    ] = False,
    eval_only: Annotated[
        bool, typer.Option("--eval-only", help="Evaluate MODEL.WEIGHTS or that checkpoint.")
    ] = False,
    processes: Annotated[
        int, typer.Option("--num-gpus", "--processes", help="GPUs, or CPU processes, on each machine.")
    ] = 1,
    num_machines: Annotated[int, typer.Option(help="Machines that train together.")] = 1,
    machine_rank: Annotated[int, typer.Option(help="This machine's number, from 0.")] = 0,
    dist_url: Annotated[str, typer.Option(help="tcp://HOST:PORT of machine 0, if there are more.")] = "auto",
) -> None:
    """Train or evaluate a ship detector, or fine-tune one on your own labels."""
    from .files.config import find_config

    if labels and not (config_file or resume or eval_only or processes * num_machines > 1):
        return _fine_tune(labels, output, weights, opts or [])
    if labels or output or weights or not config_file:
        raise InputError("give either --config-file, or --labels and -o with at most --weights and settings")
    args = Namespace(
        config_file=str(find_config(config_file)), opts=opts or [], resume=resume, eval_only=eval_only
    )
    from .config import load_config
    from .engine.run import run
    from .runtime.device import device_name
    from .runtime.launch import Job, launch

    device = device_name(load_config(args.config_file, args.opts).MODEL.DEVICE)
    launch(run, Job(processes, device, num_machines, machine_rank, dist_url), args)


def _fine_tune(labels: list[Path], output: Path | None, weights: Path | None, settings: list[str]) -> None:
    from .weights import weights_path

    if not output or output.suffix.lower() != ".safetensors":
        raise InputError("--labels needs -o with a name that ends in .safetensors")
    check_output(output, [*labels, weights_path(weights)])
    from .review.finetune import fine_tune

    fine_tune(weights_path(weights), labels, output, settings)
    typer.echo(f"Detect with --weights {output}", err=True)


@app.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="An .onnx, .pth or .safetensors file.")],
    weights: WeightsOption = None,
) -> None:
    """Write the network as ONNX, as Detectron2's checkpoint and config, or as a small weights file."""
    from .weights import weights_path

    source, suffix = weights_path(weights), output.suffix.lower()
    if suffix not in (".onnx", ".pth", ".safetensors"):
        raise InputError(f"{output}: the extension picks the format; use .onnx, .pth or .safetensors")
    check_output(output, [source])
    from .deploy import export_onnx, export_weights
    from .export_stock import export_stock

    if suffix == ".onnx":
        typer.echo(
            f"{output}: its scores are within {export_onnx(source, output):.1e} of PyTorch's", err=True
        )
    elif suffix == ".pth":
        typer.echo(f"{output}: its config is {export_stock(source, output)}", err=True)
    else:
        export_weights(source, output)


def main() -> None:
    command.run(app)


if __name__ == "__main__":
    main()
