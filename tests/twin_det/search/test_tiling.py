from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from detectron2.structures import Boxes
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.mask import iou

from twin_det.detections import centres, record
from twin_det.modeling import voting
from twin_det.rasters.scenes import Picture
from twin_det.runtime.boxes import VOTING_SCORE, suppress, vote
from twin_det.runtime.compiled import in_batches
from twin_det.search.finding import Search
from twin_det.search.merging import merge
from twin_det.search.screening import STRIDE, bright_cells
from twin_det.search.tiling import MARGIN, TILE, owned, spans
from twin_det.search.windows import tight_windows, windows_around
from twin_det.simulate import SimulatedShip, scatter_ships, simulated_picture


@given(st.integers(1, 30_000), st.floats(0.125, 3))
def test_cores_cover_the_axis_and_each_has_its_margin(length, zoom):
    tiles = spans(length, zoom)
    assert tiles[0].core_start <= 0 and tiles[-1].core_stop >= length
    assert all((tile.stop - tile.start) * zoom <= TILE for tile in tiles)
    for left, right in pairwise(tiles):
        assert left.core_stop > right.core_start
        assert left.stop == length or (left.stop - right.start) * zoom > 2 * MARGIN - 6


@given(st.integers(0, 10_000))
def test_each_ship_comes_out_once_whatever_the_seams_cut(seed):
    rng = np.random.default_rng(seed)
    middles = np.dstack(np.meshgrid(*[np.arange(272, 3000, 272)] * 2)).reshape(-1, 2) + rng.uniform(
        -20, 20, (121, 2)
    )
    halves = rng.uniform(5, 105, (121, 2))
    ships, tiles = np.hstack([middles - halves, middles + halves]), {}
    for row, down in enumerate(spans(3200, 1)):
        for column, across in enumerate(spans(3200, 1)):
            seen = ships + rng.uniform(-0.5, 0.5, ships.shape)
            seen = seen.clip([across.start, down.start] * 2, [across.stop, down.stop] * 2)
            found = record(121, box=seen, score=rng.random(121), label=np.arange(121))
            tiles[row, column] = found[owned(centres(found), across, down)]
    merged = merge(tiles)
    assert sorted(merged["label"]) == list(range(121))
    np.testing.assert_allclose(merged["box"], ships[merged["label"].astype(int)], atol=0.5)


def test_suppression_keeps_the_best_of_each_place():
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [8, 0, 18, 10]], np.float32)
    assert suppress(boxes, np.array([0.5, 0.9, 0.7], np.float32), 0.5).tolist() == [1, 2]


@given(st.integers(0, 10_000), st.floats(0, 0.2))
def test_each_bright_cell_has_one_owner_whose_window_holds_its_context(seed, share):
    cells = np.random.default_rng(seed).random((20, 30)) < share
    windows, owners = windows_around(cells)
    for y, x in np.argwhere(cells):
        x1, y1, x2, y2 = np.array(windows[owners[y, x]]) // STRIDE
        assert x1 <= max(x - 1, 0) and y1 <= max(y - 1, 0) and x2 >= min(x + 2, 30) and y2 >= min(y + 2, 20)
        assert (owners[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] == owners[y, x]).all()


@given(st.integers(0, 10_000), st.floats(0, 0.2), st.sampled_from([12, 24, 200]))
def test_each_scouted_cell_lies_in_its_owners_window_within_the_tile(seed, share, reach):
    cells = np.random.default_rng(seed).random((20, 30)) < share
    windows, owners = tight_windows(cells, 16, reach)
    assert not (np.array(windows) % 16).any() and (owners[cells] >= 0).all()
    for y, x in np.argwhere(cells):
        x1, y1, x2, y2 = np.array(windows[owners[y, x]]) // 16
        assert 0 <= x1 <= x < x2 <= 30 and 0 <= y1 <= y < y2 <= 20


@given(st.lists(st.sampled_from([32, 64, 320]), max_size=30), st.sampled_from([2**10, 2**17]))
def test_batches_give_each_image_its_own_output_once(sides, pixels):
    images = [np.full((1, side, side), number) for number, side in enumerate(sides)]
    outputs = in_batches(lambda batch: (batch[:, 0, 0, 0],), images, pixels)
    assert sorted((place, value) for place, (value,) in outputs) == [(n, n) for n in range(len(sides))]


def test_a_crowded_sea_gives_each_ship_once(detector, hits):
    ships = scatter_ships(1300, 1300, 60, seed=3, lengths=(15, 50))
    assert hits(ships, detector(simulated_picture(ships, 1300, 1300))) == [1] * 60


def test_screening_passes_a_faint_boat_and_little_empty_sea():
    boat = SimulatedShip(500, 300, length=6, angle=30, amplitude=3)
    cells = bright_cells(simulated_picture([boat], 1024, 1024))
    assert cells[300 // STRIDE, 500 // STRIDE] and cells.mean() < 0.01
    assert not bright_cells(np.zeros((64, 64), np.uint8)).any()


@given(st.integers(0, 10_000), st.floats(0.3, 0.9))
def test_voting_is_the_weighted_mean_over_all_pairs(seed, overlap):
    rng = np.random.default_rng(seed)
    corners, sizes = rng.uniform(0, 30, (200, 2)), rng.uniform(10, 50, (200, 2))
    values, scores = np.column_stack([corners, corners + sizes, rng.random(200)]), rng.random((200, 2))
    scores[:20] += VOTING_SCORE
    classes = rng.integers(2, size=20)
    xywh = np.hstack([corners, sizes])
    say = (iou(xywh[:20], xywh, [0] * 200) > overlap) * ((scores >= VOTING_SCORE) * scores**2).T[classes]
    np.testing.assert_allclose(
        vote(values[:20], classes, scores, values, overlap), say @ values / say.sum(1)[:, None]
    )
    assert (vote(values[:20], classes, scores, values, 0) == values[:20]).all()
    kept, labels, scores, boxes = map(torch.tensor, (values[:20, :4], classes, scores, values[:, :4]))
    on_tensors = voting.vote(Boxes(kept), labels, scores.float(), boxes.float(), overlap).tensor
    np.testing.assert_allclose(on_tensors, say @ values[:, :4] / say.sum(1)[:, None], rtol=1e-4)


def test_screening_passes_every_boat_that_the_network_finds_down_to_its_limit(detector):
    rng = np.random.default_rng(0)
    boats = [
        replace(boat, length=rng.uniform(2, 4), amplitude=10 ** (rng.uniform(6, 13) / 20))
        for boat in scatter_ships(1024, 1024, 120, seed=0)
    ]
    picture = simulated_picture(boats, 1024, 1024)
    found = Search(detector.network, detector.threshold, screened=False)(Picture(picture, False), np.ones(2))
    x, y = (centres(found) // STRIDE).astype(int).T
    assert 50 < len(found) < 115 and (windows_around(bright_cells(picture))[1][y, x] >= 0).all()


@pytest.mark.parametrize(("reach", "sides"), [(24, [(64, 64)] * 2), (200, [(192, 96)])])
def test_near_patches_share_a_window_only_where_they_could_be_one_ship(reach, sides):
    cells = np.zeros((20, 30), bool)
    cells[8:10, 8:11] = cells[8:10, 13:16] = True
    assert [(x2 - x1, y2 - y1) for x1, y1, x2, y2 in tight_windows(cells, 16, reach)[0]] == sides
