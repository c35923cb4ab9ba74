import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_sgd_with_momentum_and_decay(rng):
    w, u = rng.normal(size=(3, 2)), 0
    parameter, optimizer = nn.Parameter(w.copy()), nn.SGD(0.1, momentum=0.9, weight_decay=0.01)
    for g in rng.normal(size=(5, 3, 2)):
        parameter.grad = g
        optimizer.step({"w": parameter})
        u = 0.9 * u + g + 0.01 * w
        w = w - 0.1 * u
    assert_allclose(parameter.value, w, rtol=1e-12)


def test_adamw(rng):
    w, m, v = rng.normal(size=(3, 2)), 0, 0
    parameter, optimizer = nn.Parameter(w.copy()), nn.AdamW(0.1, weight_decay=0.01)
    for t, g in enumerate(rng.normal(size=(5, 3, 2)), 1):
        parameter.grad = g
        optimizer.step({"w": parameter})
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        w = w - 0.1 * (m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8) + 0.01 * w)
    assert_allclose(parameter.value, w, rtol=1e-12)


@pytest.mark.parametrize("optimizer", [nn.SGD(0.1, 0.9, 0.1), nn.AdamW(0.1, weight_decay=0.1)])
def test_a_step_touches_only_its_batchs_rows_also_after_growth(optimizer, rng):
    layer = nn.Embedding(4, 2, rng)
    for n_ids, ids in [(4, [0, 2, 2]), (7, [1, 6])]:
        layer.grow(n_ids, rng)
        before, x = layer.table.value.copy(), nn.Bags.of([ids])
        layer.backward(np.ones((1, len(ids), 2)), x)
        assert sorted(layer.table.grad.rows) == sorted(set(ids))
        optimizer.step(layer.parameters())
        assert np.flatnonzero((layer.table.value != before).any(axis=1)).tolist() == sorted(
            set(ids)
        )


def test_a_gradient_of_the_wrong_shape_is_refused():
    for grad in (np.ones(5), nn.RowGradient(np.array([2]), np.ones((1, 2)))):
        with pytest.raises(ValueError, match="gradient of w"):
            nn.SGD(0.1).step({"w": nn.Parameter(np.ones((2, 2)), grad)})


def test_an_mlp_starts_near_chance_and_overfits_twenty_rows(rng):
    x, y = rng.normal(size=(20, 5)).astype(np.float32), rng.integers(2, size=20)
    objective, optimizer = nn.MeanLoss(nn.MLP([5, 32, 1], rng), nn.LogisticLoss()), nn.AdamW(0.02)
    assert abs(objective(nn.Batch(x, y)) - np.log(2)) < 0.2
    assert [nn.train_epoch(objective, nn.Batch(x, y), optimizer, 8, rng) for _ in range(150)][
        -1
    ] < 0.01


def test_an_epoch_uses_every_row_once(rng):
    seen = []

    class Spy(nn.Layer):
        def forward(self, batch, rng=None):
            seen.append(batch)
            return batch.mean(), None

        def backward(self, d_out, cache):
            pass

    assert nn.train_epoch(Spy(), np.arange(33.0), nn.SGD(1), 16, rng) == pytest.approx(16)
    assert_array_equal(np.sort(np.concatenate(seen)), np.arange(33))
    assert [len(batch) for batch in seen] == [11, 11, 11]


def test_the_prior_gives_the_ridge_solution(rng):
    ids, y = np.repeat([0, 1], [2, 30]), np.ones(32)
    network = nn.Sequential(nn.Embedding(2, 1, rng), nn.Flatten())
    prior, optimizer = nn.IdPrior({"layers.0.table": 6.0}, np.array([2, 30])), nn.SGD(0.5)
    for _ in range(200):
        nn.train_epoch(
            nn.MeanLoss(network, nn.SquaredLoss()),
            nn.Batch(nn.Bags.of(ids[:, None]), y),
            optimizer,
            8,
            rng,
            prior,
        )
    assert_allclose(network.layers[0].table.value[:, 0], [2 / (2 + 6), 30 / (30 + 6)], rtol=1e-4)


def test_averaged_weights_are_the_mean_and_beat_the_noisy_steps(rng):
    layer, average = nn.Dense(1, 1, rng), nn.WeightAverage()
    for value in (1, 2, 6):
        layer.bias.value[:] = value
        average.add(layer)
    assert average.weights["bias"] == 3

    layer, average, x = nn.Dense(20, 1, rng), nn.WeightAverage(), rng.normal(size=(4000, 20))
    nn.train_epoch(
        nn.MeanLoss(layer, nn.SquaredLoss()),
        nn.Batch(x, rng.normal(size=4000)),
        nn.SGD(0.1),
        8,
        rng,
        average=average,
    )
    assert average.n == 8 and np.linalg.norm(average.weights["weight"]) < 0.7 * np.linalg.norm(
        layer.weight.value
    )


def test_a_plain_tuple_is_refused_with_the_way_to_mend_it(rng):
    objective = nn.MeanLoss(nn.Dense(1, 1, rng), nn.SquaredLoss())
    data = (np.ones((4, 1)), np.ones(4))
    with pytest.raises(TypeError, match=r"nn.Batch\(x, y\)"):
        objective(data)
    with pytest.raises(TypeError, match=r"nn.Batch\(x, y\)"):
        nn.train_epoch(objective, data, nn.SGD(0.1), 2, rng)
