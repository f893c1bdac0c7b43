"""The same scene gives the same ships, however it is stored."""

import shutil
import zipfile

import cv2
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from rasterio.enums import ColorInterp
from rasterio.transform import from_origin

from twin_det.archives.discovery import find_scenes
from twin_det.config import load_config
from twin_det.data.mapper import SarMapper
from twin_det.data.sources import read_record
from twin_det.engine.evaluation import EvaluationMapper
from twin_det.files.errors import InputError
from twin_det.files.images import image_size
from twin_det.files.labels.records import annotation, record
from twin_det.rasters.scenes import Greys, open_scene
from twin_det.simulate import SimulatedShip, render_rows, scatter_ships, simulated_picture

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

SHIPS = scatter_ships(400, 320, 4, seed=2, lengths=(20, 40))
AMPLITUDE = render_rows(SHIPS, 400, 0, 320, seed=0)
DN = np.rint(AMPLITUDE * 100).astype(np.uint16)
PLACE = {"crs": "EPSG:32631", "transform": from_origin(400_000, 200_000, 10, 10)}


def write(path, bands, driver="GTiff", names=None, **profile):
    bands = np.array(bands, ndmin=3)
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", driver, dtype=bands.dtype, **size, **PLACE | profile) as file:
        file.write(bands)
        if names:
            file.descriptions = names
    return path


def places(found):
    return np.array(sorted((ship.lon, ship.lat) for ship in found))


@pytest.fixture(scope="module")
def same(detector, tmp_path_factory, hits):
    reference = detector(write(tmp_path_factory.mktemp("same") / "a.tif", DN))
    assert hits(SHIPS, reference) == [1] * 4 and len(reference) == 4
    return lambda source: np.testing.assert_allclose(places(detector(source)), places(reference), atol=1.5e-4)


@settings(max_examples=25, phases=[Phase.generate])
@given(
    unit=st.sampled_from(["amplitude", "power", "decibels"]),
    gain=st.floats(0.01, 100),
    packed=st.booleans(),
    border=st.sampled_from([0, 3, 40, 300]),
    fill=st.sampled_from([0, -9999, 32767]),
    tagged=st.booleans(),
    others=st.lists(st.sampled_from(["angle", "mask", "copy"]), unique=True),
    first=st.booleans(),
)
def test_storage_does_not_change_the_ships(
    same, tmp_path_factory, unit, gain, packed, border, fill, tagged, others, first
):
    linear = AMPLITUDE * gain
    values = {"amplitude": linear, "power": linear**2, "decibels": 20 * np.log10(linear)}[unit]
    scale, offset = 1, 0
    if packed := packed and unit != "power":
        scale, offset = np.ptp(values) / 18000, values.min() + np.ptp(values) / 2
        values, tagged = np.rint((values - offset) / scale).astype(np.int16), True
    angle = np.broadcast_to(np.linspace(30, 46, 400), values.shape)
    bands = [values, *({"angle": angle, "mask": angle > 35, "copy": values}[name] for name in others)]
    bands = np.array(bands if first else bands[::-1], values.dtype)
    bands = np.pad(bands, [(0, 0), (border, 0), (border, 0)], constant_values=fill)
    corner = from_origin(400_000 - 10 * border, 200_000 + 10 * border, 10, 10)
    path = write(
        tmp_path_factory.mktemp("a") / "a.tif", bands, transform=corner, nodata=fill if tagged else None
    )
    if packed:
        with rasterio.open(path, "r+") as file:
            file.scales, file.offsets = [scale] * len(bands), [offset] * len(bands)
    same(path)


@pytest.mark.parametrize("nodata", [255, None])
def test_255_is_a_saturated_hull_in_the_sea_and_no_data_around_it(same, tmp_path, nodata):
    values = np.pad((AMPLITUDE * 30).clip(1, 255).astype(np.uint8), (0, 200), constant_values=255)
    same(write(tmp_path / "a.tif", values, nodata=nodata))


def test_16_bit_colour_and_alpha(detector, hits, tmp_path):
    hidden = np.full_like(DN, 65535)
    x, y, w, h = SHIPS[0].box().astype(int)
    hidden[y - 4 : y + h + 4, x - 4 : x + w + 4] = 0
    cv2.imwrite(str(tmp_path / "rgb.png"), np.dstack([DN] * 3))
    cv2.imwrite(str(tmp_path / "rgba.png"), np.dstack([DN] * 3 + [hidden]))
    with rasterio.open(write(tmp_path / "a.tif", [DN, hidden]), "r+") as file:
        file.colorinterp = ColorInterp.gray, ColorInterp.alpha
    assert hits(SHIPS, detector(tmp_path / "rgb.png")) == [1] * 4
    assert all(hits(SHIPS, detector(tmp_path / name)) == [0, 1, 1, 1] for name in ("rgba.png", "a.tif"))


def test_square_degrees_far_north(detector, tmp_path):
    wide = cv2.resize(DN, None, fx=1 / np.cos(np.radians(78)), fy=1, interpolation=cv2.INTER_LINEAR)
    found = detector(
        write(tmp_path / "a.tif", wide, crs="EPSG:4326", transform=from_origin(0, 78, 9e-5, 9e-5))
    )
    assert sorted(s.length_m for s in found) == pytest.approx(sorted(10 * s.length for s in SHIPS), abs=40)


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("a.vrt", "VRT", {}),
        ("a.dat", "ENVI", {}),
        ("a.nc", "netCDF", {}),
        ("a.ntf", "NITF", {"ICORDS": "N"}),
        ("a.jp2", "JP2OpenJPEG", {"REVERSIBLE": "YES", "QUALITY": 100}),
        ("a.img", "HFA", {}),
    ],
)
def test_other_formats_are_found_and_read(same, tmp_path, name, driver, options):
    source = write(tmp_path / "source.tif", DN)
    rasterio.shutil.copy(source, tmp_path / name, driver, **options)
    if driver != "VRT":
        source.unlink()
    assert find_scenes([tmp_path])[0] == [tmp_path / name]
    same(tmp_path / name)


def test_netcdf_variables(same, tmp_path):
    rasterio.shutil.copy(write(tmp_path / "a.tif", [DN * 0 + 35, DN]), tmp_path / "a.nc", "netCDF")
    same(tmp_path / "a.nc")


@pytest.mark.parametrize("geocoded", [True, False])
def test_snaps_dim(same, tmp_path, geocoded):
    (grids := tmp_path / "a.data/tie_point_grids").mkdir(parents=True)
    nowhere = {"crs": None, "transform": None}
    write(tmp_path / "a.data/Sigma0_VV.img", AMPLITUDE**2, "ENVI", **{} if geocoded else nowhere)
    write(tmp_path / "a.data/elevation.img", np.random.default_rng(0).random(DN.shape), "ENVI", **nowhere)
    x, y = PLACE["transform"] * np.meshgrid(np.arange(5) * 100 + 0.5, np.arange(5) * 80 + 0.5)
    for name, values in zip(
        ("longitude", "latitude"),
        rasterio.warp.transform(PLACE["crs"], "EPSG:4326", x.ravel(), y.ravel()),
        strict=True,
    ):
        write(grids / f"{name}.img", np.reshape(values, (5, 5)), "ENVI", **nowhere)
    about = {"TIE_POINT_GRID_NAME": "latitude", "OFFSET_X": 0.5, "OFFSET_Y": 0.5, "STEP_X": 100, "STEP_Y": 80}
    tags = "".join(f"<{key}>{value}</{key}>" for key, value in about.items() if not geocoded)
    (tmp_path / "a.dim").write_text(
        f"<Dimap_Document><Tie_Point_Grid_Info>{tags}</Tie_Point_Grid_Info></Dimap_Document>"
    )
    assert find_scenes([tmp_path]) == ([tmp_path / "a.dim"], [])
    same(tmp_path / "a.dim")


@pytest.mark.parametrize(
    ("bands", "beside"),
    [
        (
            ["S1A_IW_X_G_VV.tif", "S1A_IW_X_G_VH.tif"],
            ["S1A_IW_X_G_rgb.tif", "S1A_IW_X_G_inc_map.tif", "S1A_IW_X_G.tif"],
        ),
        (["VV_dB.tif", "VH_dB.tif"], ["bathymetry.tif", "owiMask.tif", "owiWindSpeed.tif"]),
        (["s1a-iw-grd-hh-x-001.tiff", "s1a-iw-grd-hv-x-002.tiff"], []),
    ],
)
def test_a_product_of_several_files_is_one_scene(same, tmp_path, bands, beside):
    (folder := tmp_path / "product").mkdir()
    for seed, name in enumerate(bands):  # each shows half of the ships
        write(folder / name, render_rows(SHIPS[seed::2], 400, 0, 320, seed))
    for name in beside:
        write(folder / name, DN)
    [scene], skipped = find_scenes([tmp_path])
    assert str(scene) == str(folder / bands[0]) and sorted(path.name for path in skipped) == sorted(beside)
    for source in (scene, folder, shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "product")):
        same(source)


def test_dates_do_not_mix(detector, tmp_path):
    files = [
        write(tmp_path / f"{date}_{name}.tif", DN) for date, name in ((20240101, "VV"), (20240113, "VH"))
    ]
    assert find_scenes([tmp_path])[0] == files
    with pytest.raises(InputError, match="2 dates"):
        detector(
            write(tmp_path / "a.tif", [DN, DN], names=["Sigma0_VV_mst_01Jan2024", "Sigma0_VV_slv1_13Jan2024"])
        )


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_damaged_zip_is_refused(detector, tmp_path, method):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", method) as archive:
        archive.write(write(tmp_path / "a.tif", DN), "S1A.SAFE/measurement/a.tiff")
    data = bytearray(path.read_bytes())
    data[90_000:94_000] = bytes(4000)
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"a\.zip: is damaged"):
        detector(path)


@pytest.mark.parametrize("look", ["decibels", "stretched", "bright"])
def test_pictures_made_for_the_eye(detector, hits, look):
    low, high = np.percentile(AMPLITUDE, (2, 97))
    grey = {
        "decibels": 106 * np.log10(AMPLITUDE) + 150,
        "stretched": (AMPLITUDE - low) * 255 / (high - low),
        "bright": AMPLITUDE * 130,
    }[look]
    found = detector(grey.clip(0, 255).astype(np.uint8))
    assert hits(SHIPS, found) == [1] * 4 and len(found) == 4


@pytest.mark.parametrize("ships_too", [False, True])
@pytest.mark.parametrize("calm", [np.s_[:, :300], np.s_[:600, :600], np.s_[800:, 800:]])
def test_a_calm_part_of_the_sea_loses_no_ships(detector, tmp_path, hits, calm, ships_too):
    ships = [SimulatedShip(x, y, 25, x + y, 7) for x in range(100, 1200, 270) for y in range(100, 1200, 270)]
    scene, sea = (render_rows(part, 1200, 0, 1200, 0) for part in (ships, []))
    scene[calm] = scene[calm] / 10 if ships_too else np.where(scene > 3, scene, sea / 10)[calm]
    found = detector(write(tmp_path / "a.tif", scene))
    assert hits(ships, found) == [1] * 25 and len(found) == 25


def test_training_and_scoring_see_a_scene_as_detection_does(tmp_path):
    path = write(
        tmp_path / "a.tif",
        20 * np.log10(AMPLITUDE.astype(float)) - 22,
        transform=from_origin(4e5, 2e5, 30, 30),
    )
    labelled = record(path, 0, image_size(path), [annotation(SHIPS[0].box(), 0)])
    cfg = load_config("twin_lite_ssdd", ["INPUT.SAR.CROP_SIZE", "0", "INPUT.SAR.DIHEDRAL", "False"])
    image, _ = read_record(labelled, cfg.INPUT)
    assert np.abs(image[..., 0] - simulated_picture(SHIPS, 400, 320).astype(float)).mean() < 2.5
    for example in (EvaluationMapper(cfg)(labelled), SarMapper(cfg, [labelled])(0, np.random.default_rng(0))):
        assert example["image"].shape == (1, 640, 800)  # 15 m pixels


def test_the_wide_range_tells_a_hull_from_its_side_lobes_and_leaves_faint_boats_as_they_are():
    scene = render_rows([], 400, 0, 320, seed=0)
    scene[100, 100:104] = np.median(scene) * 10 ** (np.array([10, 25, 35, 45]) / 20)
    greys = []
    for wide in (False, True):
        with open_scene(scene, Greys(wide=wide)) as opened:
            greys.append(opened.rows(100, 101)[0, 100:104].astype(int))
    assert greys[0].tolist() == [greys[1][0], 255, 255, 255] and (np.diff(greys[1]) > 20).all()
