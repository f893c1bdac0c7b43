"""The `twin-det` command. Heavy imports wait inside the commands, so that `--help` answers at once."""

from argparse import Namespace
from pathlib import Path
from typing import Annotated

import typer

from .files import command
from .files.errors import InputError
from .files.outputs import beside_if_taken, check_output, check_outputs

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


@app.command()
def detect(
    inputs: Annotated[list[Path], typer.Argument(help="Images, rasters, radar products or folders.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .json (COCO), .geojson or .gpkg file.")
    ],
    threshold: Annotated[
        float | None, typer.Option(help="The lowest score to report.", show_default="stored with the weights")
    ] = None,
    weights: WeightsOption = None,
    device: Annotated[
        str | None, typer.Option(help="cpu, cuda or cuda:N.", show_default="cuda if present")
    ] = None,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures with the boxes drawn.")] = None,
    report: Annotated[Path | None, typer.Option(help="An HTML page of the scenes and their ships.")] = None,
    land_mask: Annotated[Path | None, typer.Option(help="Your own land polygons or mask raster.")] = None,
    no_land_mask: Annotated[bool, typer.Option("--no-land-mask", help="Search the land too.")] = False,
    aoi: Annotated[
        str | None, typer.Option(help="Search only here: polygons, or WEST,SOUTH,EAST,NORTH.")
    ] = None,
    ignore: Annotated[
        Path | None, typer.Option(help="Fixed objects: a vector file, or a CSV of lon,lat.")
    ] = None,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="No int8 and no skipping of empty sea.")
    ] = False,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Spread the inputs over a Ray cluster: auto or HOST:PORT."),
    ] = None,
) -> None:
    """Write the ships in each input to one file."""
    from .archives.batch import detect_all
    from .archives.discovery import find_scenes, parts_of
    from .outputs import drawings
    from .outputs.tables import check_format, write_detections

    check_format(output)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: a report's name ends in .html")
    if land_mask and no_land_mask:
        raise InputError("--land-mask and --no-land-mask contradict each other")
    sources, skipped = find_scenes(inputs)
    pictures = drawings.drawing_paths(sources, draw) if draw else {}
    read: list[Path | str] = [path for path in (weights, land_mask, aoi, ignore) if path]
    read += [part for source in sources for part in parts_of(source)]
    check_outputs([output, *filter(None, [report]), *pictures.values()], read)
    if skipped:
        names = ", ".join([*map(str, skipped[:5]), *["..."] * (len(skipped) > 5)])
        typer.echo(f"Skipped {len(skipped)} that are not radar scenes of their own: {names}", err=True)

    settings = {"weights": weights, "threshold": threshold, "device": device, "exhaustive": exhaustive}
    masks = {"land": land_mask or not no_land_mask, "aoi": aoi, "ignore": ignore}
    results = detect_all({**settings, **masks}, sources, output, ray)
    failed = len(sources) - len(results)
    if not results:
        raise typer.Exit(1)
    if failed:  # an incomplete result does not replace an earlier one
        output, report = beside_if_taken(output), report and beside_if_taken(report)
    write_detections(output, results, results[0].classes)
    by_name = {str(source): source for source in sources}
    searched = [by_name[result.source] for result in results]
    for source, result in zip(searched, results, strict=True) if draw else ():
        drawings.draw(source, result, pictures[result.source])
    if report:
        from .outputs.report import write_report

        write_report(report, searched, results)
    typer.echo(
        f"{sum(map(len, results))} ships in {len(results)} of {len(sources)} inputs: {output}", err=True
    )
    if failed:
        raise typer.Exit(1)


@app.command(context_settings=TRAIN_SETTINGS)
def train(
    config_file: Annotated[str, typer.Option(help="A YAML file, or a config's name such as twin_r50_hrsid.")],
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
    """Train or evaluate a ship detector."""
    from .files.config import find_config

    args = Namespace(
        config_file=str(find_config(config_file)), opts=opts or [], resume=resume, eval_only=eval_only
    )
    from .config import load_config
    from .engine.run import run
    from .runtime.device import device_name
    from .runtime.launch import Job, launch

    device = device_name(load_config(args.config_file, args.opts).MODEL.DEVICE)
    launch(run, Job(processes, device, num_machines, machine_rank, dist_url), args)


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
