import numpy as np
import pytest
from PIL import Image

from twin_det.config import load_config
from twin_det.files.errors import InputError
from twin_det.files.images import image_size, list_images, read_image
from twin_det.files.outputs import atomic_output, check_output


def test_a_failed_write_keeps_the_earlier_file_and_leaves_nothing(tmp_path):
    (target := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(OSError), atomic_output(target) as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "earlier"


def test_an_output_that_is_an_input_by_another_name_is_refused(tmp_path):
    (source := tmp_path / "a.json").touch()
    (link := tmp_path / "b.json").symlink_to(source)
    with pytest.raises(InputError, match="also an input"):
        check_output(link, [source])


def test_images_are_listed_as_people_count(tmp_path):
    for name in ("10.jpg", "2.JPG", "1.png", "._1.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["1.png", "2.JPG", "10.jpg"]


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "LA"])
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_every_mode_reads_as_upright_rgb(tmp_path, mode, name):
    pixels = np.arange(6, dtype=np.uint8).reshape(2, 3) * 40
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).convert(mode).save(tmp_path / name, exif=exif)
    assert (read_image(tmp_path / name) == np.rot90(pixels, -1)[..., None]).all()
    assert image_size(tmp_path / name) == (2, 3)


def test_transparent_pixels_are_black_whatever_colour_they_hide(tmp_path):
    Image.fromarray(np.array([[[255, 255, 255, 0], [9, 8, 7, 255]]], np.uint8)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").tolist() == [[[0, 0, 0], [9, 8, 7]]]


def test_our_configs_are_found_by_name_also_as_a_base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text(
        "_base_: twin_r101_ssdd\r\nsolver:\r\n  epochs: 3\r\nTEST:", "utf-8-sig"
    )
    cfg = load_config("mine.yaml", ["model.twin.top_k", "4"])
    assert (cfg.MODEL.RESNETS.DEPTH, cfg.SOLVER.EPOCHS, cfg.MODEL.TWIN.TOP_K) == (101, 3, 4)
    assert load_config("configs/study/twin_r101_ssdd.yaml") == load_config("twin_r101_ssdd")
    with pytest.raises(InputError, match="ours include twin_r50_ssdd"):
        load_config("twin_r50_sdd")


def test_a_base_is_never_downloaded(tmp_path):
    (file := tmp_path / "config.yaml").write_text("_BASE_: http://127.0.0.1:9/base.yaml")
    with pytest.raises(InputError, match="no such config file"):
        load_config(file)


@pytest.mark.parametrize("settings", [["MODEL.NOPE", "1"], ["SEED"], ["SEED", "many"], ["SEED", "None"]])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=settings[0]):
        load_config(overrides=settings)


def test_whole_numbers_and_lower_case_booleans_are_taken_as_meant(tmp_path):
    (file := tmp_path / "config.yaml").write_text("SOLVER:\n  BASE_LR: 1\n  WEIGHT_DECAY: 1e-3")
    cfg = load_config(file, ["MODEL.TWIN.RRC.WEIGHT", "0", "INPUT.SAR.DIHEDRAL", "true"])
    assert (cfg.SOLVER.BASE_LR, cfg.SOLVER.WEIGHT_DECAY, cfg.MODEL.TWIN.RRC.WEIGHT) == (1, 0.001, 0)
    assert cfg.INPUT.SAR.DIHEDRAL is True
