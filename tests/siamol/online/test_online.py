import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from siamol.config import tracking_config
from siamol.online.augment import changed_crops, with_dropouts
from siamol.online.classifier import OnlineClassifier
from siamol.online.memory import SampleMemory
from siamol.online.solver import Linear, gauss_newton


@given(st.integers(0, 1000))
def test_one_step_solves_ridge_regression(seed):
    rng = np.random.default_rng(seed)
    matrix, goal, start = (rng.normal(size=shape) for shape in ((20, 5), 20, 5))
    *_, fit = gauss_newton(lambda w: Linear(matrix @ w - goal, matrix.dot, matrix.T.dot), start, 0.3, 1, 8)
    assert fit == pytest.approx(np.linalg.solve(matrix.T @ matrix + 0.3 * np.eye(5), matrix.T @ goal))


def test_several_steps_fit_a_curve():
    times = np.linspace(0, 1, 20)

    def residuals(w):
        curve = np.exp(w[1] * times)
        slopes = np.column_stack([curve, w[0] * times * curve])
        return Linear(w[0] * curve - 2 * np.exp(-times), slopes.dot, slopes.T.dot)

    *_, fit = gauss_newton(residuals, np.ones(2), 0, 8, 3)
    assert fit == pytest.approx([2, -1], abs=1e-3)


@pytest.mark.parametrize("attention", ["sigmoid", "softmax", "none"])
def test_the_written_out_derivatives_are_autograds(attention):
    rng, settings = np.random.default_rng(0), tracking_config().SIAMOL.ONLINE
    settings.ATTENTION, settings.CHANNELS, settings.FIRST_STEPS = attention, 8, 0
    samples, probe = rng.normal(size=(5, 7, 7, 4)), rng.normal(size=(7, 7, 4))
    classifier = OnlineClassifier(settings, samples.transpose(3, 1, 2, 0), np.ones((4, 4)))
    sizes = [rows * columns for rows, columns in classifier.shapes]
    weights, change = rng.normal(size=(2, sum(sizes)))

    def scores(weights):
        projection, squeeze, excite, kernel = map(torch.reshape, weights.split(sizes), classifier.shapes)
        maps = F.conv2d(torch.from_numpy(samples).permute(3, 0, 1, 2), projection[..., None, None])
        channel = ((maps.mean((2, 3)) @ squeeze.T).relu() @ excite.T).sigmoid()[..., None, None]
        mean = maps.mean(1, keepdim=True)
        spatial = mean.sigmoid() if attention == "sigmoid" else mean.flatten(1).softmax(1).view_as(mean)
        maps = maps if attention == "none" else maps * (channel + spatial)
        return F.conv2d(F.pad(maps, (1, 2, 1, 2)), kernel.T.reshape(1, 8, 4, 4))[:, 0].permute(1, 2, 0) / 2

    ours, at = classifier.residuals(weights, samples, 0 * probe), torch.from_numpy(weights)
    value, forward = torch.autograd.functional.jvp(scores, at, torch.from_numpy(change))
    _, backward = torch.autograd.functional.vjp(scores, at, torch.from_numpy(probe))
    assert ours.value == pytest.approx(value.numpy())
    assert ours.forward(change) == pytest.approx(forward.numpy())
    assert ours.backward(probe) == pytest.approx(backward.numpy())


@given(st.lists(st.sampled_from([0.01, 0.02, 0.3]), min_size=1, max_size=60))
def test_memory_is_bounded_and_keeps_the_first_frame(rates):
    memory = SampleMemory(np.zeros(3), np.zeros(3), capacity=8, first_share=0.25)
    for number, rate in enumerate(rates, 1):
        memory.add(np.array(number), np.array(number), rate)
    features, labels, weights = memory.features, memory.labels, memory.weights
    assert len(features) == 8 and np.array_equal(features, labels)
    assert not features[:3].any() and len(rates) in features
    assert weights.sum() == pytest.approx(1) and weights[:3].sum() >= 0.2499


def test_there_are_30_first_samples_and_each_is_labelled_where_the_target_went():
    crop = np.zeros((128, 128, 3), np.uint8)
    crop[60:68, 60:68] = 255
    crops, centres = changed_crops(crop, 23)
    found = [np.argwhere(changed[..., 0] > 100).mean(0)[::-1] - 63.5 for changed in crops]
    assert np.abs(found - centres).max() < 0.5
    assert [len(part) for part in with_dropouts(np.ones((len(crops), 2, 2, 8)), centres)] == [30, 30]


def scene(rng, *things):
    """Noise, with each (pattern, column, row) of `things` as a 2×2 block."""
    features = rng.normal(0, 0.3, (10, 10, 32)).astype(np.float32)
    for pattern, column, row in things:
        features[row : row + 2, column : column + 2] += pattern
    return features


@pytest.mark.parametrize("attention", ["sigmoid", "softmax", "none"])
def test_the_classifier_finds_its_target_and_learns_to_reject_a_distractor(attention):
    rng, settings = np.random.default_rng(0), tracking_config().SIAMOL.ONLINE
    settings.ATTENTION = attention
    target, noise = rng.normal(0, 2, (2, 32))
    rival, box = 0.8 * target + 0.6 * noise, np.array([0.0, 0, 48, 48])
    first = np.stack([scene(rng, (target, 4, 4)) for _ in range(12)])
    classifier = OnlineClassifier(settings, first, np.tile(box, (12, 1)))
    probe = classifier.compress(scene(rng, (target, 1, 6), (rival, 7, 1)))
    before = classifier.score(probe)
    assert before[6:8, 1:3].max() == before.max() > 0.4 and before[1:3, 7:9].max() > 0.3
    for _ in range(30):
        classifier.learn(classifier.compress(scene(rng, (target, 4, 4), (rival, 0, 0))), box, True)
        classifier.advance(2)
    after = classifier.score(probe)
    assert after[6:8, 1:3].max() > 0.4 and after[1:3, 7:9].max() < 0.7 * before[1:3, 7:9].max()


@pytest.mark.parametrize(("spread", "expected"), [(False, [10, 20]), (True, [11, 12, 13, 14, 15, 21])])
def test_the_filter_learns_from_every_tenth_sample_on(spread, expected):
    rng, settings = np.random.default_rng(0), tracking_config().SIAMOL.ONLINE
    settings.SPREAD, box = spread, np.array([0.0, 0, 48, 48])
    classifier = OnlineClassifier(settings, scene(rng)[None], box[None])
    updates = []
    for number in range(1, 22):
        kernel = classifier.kernel
        classifier.learn(classifier.compress(scene(rng)), box, False)
        classifier.advance(1)
        updates += [number] * (not np.array_equal(kernel, classifier.kernel))
    assert updates == expected
