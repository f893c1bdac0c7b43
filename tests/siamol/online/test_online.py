import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from siamol.config import default_config
from siamol.online.augment import changed_crops, with_dropouts
from siamol.online.classifier import OnlineClassifier
from siamol.online.memory import SampleMemory
from siamol.online.solver import gauss_newton


@given(st.integers(0, 1000))
def test_one_step_solves_ridge_regression(seed):
    rng = np.random.default_rng(seed)
    matrix, goal, start = (torch.from_numpy(rng.normal(size=shape)) for shape in ((20, 5), 20, 5))
    exact = torch.linalg.solve(matrix.T @ matrix + 0.3 * torch.eye(5), matrix.T @ goal)
    torch.testing.assert_close(gauss_newton(lambda w: matrix @ w - goal, start, 0.3, 1, 8), exact)


def test_several_steps_fit_a_curve():
    times = torch.linspace(0, 1, 20)
    fitted = gauss_newton(lambda w: w[0] * (w[1] * times).exp() - 2 * (-times).exp(), torch.ones(2), 0, 8, 3)
    assert fitted.tolist() == pytest.approx([2, -1], abs=1e-3)


@given(st.lists(st.sampled_from([0.01, 0.02, 0.3]), min_size=1, max_size=60))
def test_memory_is_bounded_and_keeps_the_first_frame(rates):
    memory = SampleMemory(torch.zeros(3), torch.zeros(3), capacity=8, first_share=0.25)
    for number, rate in enumerate(rates, 1):
        memory.add(torch.tensor(number), torch.tensor(number), rate)
    features, labels, weights = memory.features, memory.labels, memory.weights
    assert len(features) == 8 and torch.equal(features, labels)
    assert not features[:3].any() and len(rates) in features
    assert weights.sum() == pytest.approx(1) and weights[:3].sum() >= 0.2499


def test_there_are_30_first_samples_and_each_is_labelled_where_the_target_went():
    crop = np.zeros((128, 128, 3), np.uint8)
    crop[60:68, 60:68] = 255
    crops, centres = changed_crops(crop)
    found = [np.argwhere(changed[..., 0] > 100).mean(0)[::-1] - 63.5 for changed in crops]
    assert np.abs(found - centres).max() < 0.5
    assert [len(part) for part in with_dropouts(torch.ones(len(crops), 2, 2, 8), centres)] == [30, 30]


def scene(rng, *things):
    """Noise, with each (pattern, column, row) of `things` as a 2×2 block."""
    features = torch.from_numpy(rng.normal(0, 0.3, (10, 10, 32))).float()
    for pattern, column, row in things:
        features[row : row + 2, column : column + 2] += pattern
    return features


@pytest.mark.parametrize("attention", ["sigmoid", "softmax", "none"])
def test_the_classifier_finds_its_target_and_learns_to_reject_a_distractor(attention):
    rng, settings = np.random.default_rng(0), default_config().SIAMOL.ONLINE
    settings.ATTENTION = attention
    target, noise = torch.from_numpy(rng.normal(0, 2, (2, 32))).float()
    rival, box = 0.8 * target + 0.6 * noise, np.array([0.0, 0, 48, 48])
    first = torch.stack([scene(rng, (target, 4, 4)) for _ in range(12)])
    classifier = OnlineClassifier(settings, first, np.tile(box, (12, 1)))
    probe = classifier.compress(scene(rng, (target, 1, 6), (rival, 7, 1)))
    before = classifier.score(probe)
    assert before[6:8, 1:3].max() == before.max() > 0.4 and before[1:3, 7:9].max() > 0.3
    for _ in range(30):
        classifier.learn(classifier.compress(scene(rng, (target, 4, 4), (rival, 0, 0))), box, True)
    after = classifier.score(probe)
    assert after[6:8, 1:3].max() > 0.4 and after[1:3, 7:9].max() < 0.7 * before[1:3, 7:9].max()


def test_the_filter_learns_every_tenth_sample():
    rng = np.random.default_rng(0)
    box = np.array([0.0, 0, 48, 48])
    classifier = OnlineClassifier(default_config().SIAMOL.ONLINE, scene(rng)[None], box[None])
    updates = []
    for number in range(1, 22):
        kernel = classifier.kernel
        classifier.learn(classifier.compress(scene(rng)), box, False)
        updates += [number] * (not torch.equal(kernel, classifier.kernel))
    assert updates == [10, 20]
