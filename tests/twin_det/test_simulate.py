from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

from twin_det.data.opensarship import read_chips
from twin_det.simulate import Sensor, SimulatedShip, render_rows
from twin_det.simulate.imaging import image


def imaged(ships, sensor=Sensor(), sea=1.0, side=128, seed=0):  # noqa: B008
    return image(np.full((side, side), sea, np.float32), ships, sensor, np.random.default_rng(seed))


def speckle_figures(power):
    """The equivalent number of looks, and the correlation of neighbours along x and y."""
    excess = power / power.mean() - 1
    neighbours = excess[:, 1:] * excess[:, :-1], excess[1:] * excess[:-1]
    return 1 / excess.var(), *(pairs.mean() / excess.var() for pairs in neighbours)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_the_speckle_is_that_of_a_real_sentinel1_sea(shared):
    with rasterio.open(shared / "samples/sar/north_sea_10m.tiff") as file:
        real = file.read(1)[700:, :400].astype(float) ** 2
    simulated = render_rows([], 400, 0, 300, seed=0) ** 2
    assert speckle_figures(simulated) == pytest.approx(speckle_figures(real), rel=0.1)
    tails = (np.percentile(power / power.mean(), (1, 99.9)) for power in (simulated, real))
    np.testing.assert_allclose(*tails, rtol=0.1)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_ships_of_the_same_size_and_power_show_as_large_and_as_peaked_as_real_ones(shared):
    figures = []
    for seed, chip in enumerate(read_chips(shared / "datasets/opensarship/index.csv", "val")):
        real = chip.power()[..., -1]
        middle = len(real) / 2
        ship = replace(chip.ship, x=middle, y=middle, amplitude=100)
        echo = imaged([ship], sea=0, side=len(real), seed=seed).sum()
        ship = replace(ship, amplitude=100 * np.sqrt((real - 1)[real > 3].sum() / echo))
        simulated = imaged([ship], side=len(real), seed=seed)
        figures.append([((power > 4).sum(), power.max()) for power in (simulated, real)])
    area, peak = np.median(np.divide(*np.swapaxes(figures, 0, 1)), 0)
    assert 0.7 < area < 1.4 and abs(10 * np.log10(peak)) < 4


@given(st.integers(1, 8), st.floats(1, 3), st.floats(0.55, 1))
def test_any_sensors_sea_has_unit_power_and_its_number_of_looks(looks, resolution, taper):
    power = imaged([], Sensor((resolution, resolution), looks, taper), side=256)
    assert (power.mean(), speckle_figures(power)[0]) == pytest.approx((1, looks), rel=0.1)


@pytest.mark.parametrize(("taper", "decibels"), [(1, -13.3), (0.75, -21.2)])
def test_a_points_first_side_lobe_is_as_high_as_its_window_makes_it(taper, decibels):
    response = Sensor((1, 1), 1, taper).response(np.arange(1.2, 6, 0.01), 0)
    assert 20 * np.log10(np.abs(response).max()) == pytest.approx(decibels, abs=0.3)


@given(st.floats(2, 100), st.floats(0, 360), st.floats(0, 1), st.integers(0, 99))
def test_a_ships_echo_lies_in_its_box(length, angle, pointed, seed):
    ship = SimulatedShip(64, 64, length, angle, pointed=pointed, defocus=0)
    power, (x, y, w, h) = imaged([ship], sea=0, seed=seed), ship.box()
    assert power[int(y) : int(y + h) + 1, int(x) : int(x + w) + 1].sum() > 0.85 * power.sum()


def test_rolling_spreads_the_same_power_along_azimuth():
    still = SimulatedShip(64, 64, 12, 0, pointed=0.9)
    powers = [
        np.mean([imaged([ship], sea=0, seed=seed) for seed in range(40)], 0)
        for ship in (still, replace(still, smear=40))
    ]
    assert powers[1].sum() == pytest.approx(powers[0].sum(), rel=0.15)
    assert (
        powers[1][:60].sum() > 5 * powers[0][:60].sum() and powers[1][:, :54].sum() < 0.01 * powers[1].sum()
    )


def test_a_ship_beyond_the_edge_leaves_the_sea_as_it_is():
    assert imaged([SimulatedShip(-300, 500, 40, 10)]).max() < 8
