"""Simulated scenes the size of a Sentinel-1 product, with known ships."""

import json
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely
from rasterio import features
from rasterio.crs import CRS
from rasterio.transform import Affine, from_origin
from rasterio.windows import Window

from twin_det.geography.coastline import land_polygons
from twin_det.geography.georeference import Georeference
from twin_det.simulate import SimulatedShip, render_rows, scatter_ships

WIDTH, HEIGHT, SHIPS = 25_788, 16_685, 400
# Coordinate system and top-left corner: the mid-Atlantic, and the indented coast of Galicia.
_ATLANTIC = 32624, 400_000, 4_000_000
PLACES = {"open_sea": _ATLANTIC, "half_coast": (32629, 375_000, 4_815_000)}
_STRIP = 512
_MAP_ERROR = 2  # pixels along each axis by which the land is drawn off the map's, as in a real product


def scene(name: str, folder: Path) -> tuple[Path, list[SimulatedShip]]:
    """The uint16 GeoTIFF and its ships, made once. Its land is the real coastline's.

    `name` is one of `PLACES`, or "boats" for open sea with boats of 20 to 40 m, 12 to 17 dB above it.
    """
    path, labels = folder / f"simulated_{name}.tif", folder / f"simulated_{name}.json"
    if not labels.exists():
        folder.mkdir(parents=True, exist_ok=True)
        labels.write_text(json.dumps([asdict(ship) for ship in _write(name, path)]))
    return path, [SimulatedShip(**fields) for fields in json.loads(labels.read_text())]


def zipped_product(name: str, folder: Path) -> Path:
    """That scene as the VV band of a zip in Sentinel-1's layout, with a VH band that has its own speckle."""
    path, (band, _) = folder / f"simulated_{name}.zip", scene(name, folder)
    if not path.exists():
        _write(name, cross := folder / f"{name}_vh.tif", speckle_seed=8, gain=0.4)
        with zipfile.ZipFile(partial := path.with_suffix(".part"), "w", zipfile.ZIP_DEFLATED) as archive:
            for polarisation, file in (("vv", band), ("vh", cross)):
                archive.write(file, f"simulated.SAFE/measurement/s1a-iw-grd-{polarisation}.tiff")
        cross.unlink()
        partial.rename(path)
    return path


def _write(name: str, path: Path, speckle_seed: int = 7, gain: float = 1.0) -> list[SimulatedShip]:
    epsg, west, north = PLACES.get(name, _ATLANTIC)
    crs, placement = CRS.from_epsg(epsg), from_origin(west, north, 10, 10)
    geo = Georeference((WIDTH, HEIGHT), crs, placement)
    land = geo.polygons_in_pixels(land_polygons(geo.bounds()))
    shore = shapely.STRtree(land)
    afloat = (
        ship
        for ship in scatter_ships(WIDTH, HEIGHT, 4 * SHIPS, seed=7)
        if not len(shore.query(shapely.Point(ship.x, ship.y), "dwithin", ship.length))
    )
    ships = [next(afloat) for _ in range(SHIPS)]
    if name == "boats":
        sizes = np.random.default_rng(7).uniform((2, 12), (4, 17), (SHIPS, 2))
        ships = [
            replace(ship, length=length, amplitude=10 ** (decibels / 20), slenderness=4)
            for ship, (length, decibels) in zip(ships, sizes.tolist(), strict=True)
        ]
    profile = {"width": WIDTH, "height": HEIGHT, "count": 1, "dtype": "uint16"}
    with rasterio.open(path, "w", crs=crs, transform=placement, **profile) as file:
        for top in range(0, HEIGHT, _STRIP):
            rows = min(_STRIP, HEIGHT - top)
            dry = None
            if len(land):
                shift = Affine.translation(_MAP_ERROR, top + _MAP_ERROR)
                dry = features.rasterize(land, (rows, WIDTH), transform=shift, dtype="uint8") > 0
            amplitude = render_rows(ships, WIDTH, top, top + rows, speckle_seed, land=dry)
            amplitude *= gain * np.linspace(130, 70, WIDTH, dtype=np.float32)  # darker across the swath
            file.write(amplitude.clip(1, 65535).astype(np.uint16), 1, window=Window(0, top, WIDTH, rows))
    return ships


def as_picture(path: Path, rows: int | None = None) -> np.ndarray:
    """The scene, or its first rows, as the 8-bit RGB picture that the peers need."""
    with rasterio.open(path) as file:
        values = file.read(1, window=Window(0, 0, file.width, rows or file.height))
    return cv2.cvtColor(cv2.convertScaleAbs(values, alpha=0.25), cv2.COLOR_GRAY2RGB)
