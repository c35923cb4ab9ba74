from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nn
from nn.strategies import bags, field_vectors, generators
from tests.gradient_cases import CASES
from tinygbm.tabular.rows import number_distinct


def contents(x, row, field):
    """A bag's (id, weight) pairs."""
    entries = slice(*x.offsets[row * x.shape[1] + field :][:2])
    return list(zip(x.ids[entries], x.weights[entries].astype(float), strict=True))


def randomised(layer, rng):
    for parameter in layer.parameters().values():
        parameter.value = rng.normal(size=parameter.value.shape)
    return layer


@pytest.mark.equation("DeepGBM Eq. 1")
@given(generators(), bags(6))
def test_an_embedding_looks_up_rows(rng, x):
    layer = randomised(nn.Embedding(6, 3, rng), rng)
    V, out = layer.table.value, layer(x)
    assert_array_equal(layer(nn.Bags.of([[4, 0]])), [[V[4], V[0]]])
    for row, field in np.ndindex(x.shape):
        assert_allclose(
            out[row, field], sum(weight * V[i] for i, weight in contents(x, row, field)), atol=1e-12
        )


@pytest.mark.equation("GB-CENT inner product")
@given(field_vectors())
def test_the_pairwise_term_is_the_sum_over_pairs(v):
    expected = [
        sum(a[f] * b[f] for a, b in combinations(row, 2) for f in range(len(a))) for row in v
    ]
    assert_allclose(nn.Pairwise()(v), expected, atol=1e-9)


@pytest.mark.equation("DeepGBM Eq. 2")
@pytest.mark.equation("GB-CENT FM")
@given(generators())
def test_the_factorization_machine(rng):
    fm, ids, x = (
        randomised(nn.FM(9, 3, rng), rng),
        rng.permutation(9)[:4],
        rng.integers(1, 9, 4) / 4,
    )
    w0, w, V = (
        fm.linear.bias.value[0],
        fm.linear.weights.table.value[:, 0],
        fm.embedding.table.value,
    )
    expected = w0 + sum(w[ids[i]] * x[i] for i in range(4))
    for i in range(4):
        for j in range(i + 1, 4):
            expected += V[ids[i]] @ V[ids[j]] * x[i] * x[j]
    assert_allclose(fm(nn.Bags.of([ids], [x])), [expected])


@pytest.mark.equation("GB-CENT bias")
@given(generators())
def test_the_bias_term_has_a_weight_for_all_rows_and_one_for_each_category(rng):
    linear, a = randomised(nn.Linear(9, rng), rng), rng.integers(9, size=3)
    assert_allclose(
        linear(nn.Bags.of([a])),
        linear.bias.value + sum(linear.weights.table.value[a_i] for a_i in a),
    )


@given(field_vectors())
def test_the_product_layer_appends_every_pairs_product(v):
    assert_allclose(
        nn.Product()(v),
        [[*row.ravel(), *(a @ b for a, b in combinations(row, 2))] for row in v],
        atol=1e-12,
    )


def test_batch_norm_standardises_and_remembers():
    rng, layer = np.random.default_rng(0), nn.BatchNorm(2).astype(float)
    x = rng.normal([5, -3], [2, 0.5], (500, 2))
    for _ in range(150):
        out = layer.forward(x, rng)[0]
    assert_allclose([out.mean(axis=0), out.std(axis=0)], [[0, 0], [1, 1]], atol=1e-4)
    assert_allclose(layer(x[:1]), out[:1], atol=1e-2)
    assert_allclose(layer.forward(x[:1], rng)[0], layer(x[:1]))


def test_dropout_keeps_the_mean_and_rests_when_predicting():
    x = np.ones((300, 300))
    out = nn.Dropout(0.3).forward(x, np.random.default_rng(0))[0]
    assert_allclose([out.mean(), (out == 0).mean()], [1, 0.3], atol=0.01)
    assert_array_equal(nn.Dropout(0.3)(x), x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_losses_stay_finite_and_right_at_huge_logits(dtype):
    raw, y = np.array([[1000, -1000], [-1000, 1000]], dtype), np.array([[1, 0], [1, 0]], dtype)
    for loss in (nn.LogisticLoss(), nn.SoftmaxLoss()):
        assert_array_equal(loss.value(y, raw), [0, 2000])
        assert_array_equal(loss.gradient(y, raw), [[0, 0], [-1, 1]])


def in_float32(x):
    if isinstance(x, tuple):
        return type(x)(*map(in_float32, x)) if hasattr(x, "_fields") else tuple(map(in_float32, x))
    return x.astype(np.float32) if isinstance(x, np.ndarray) else x


@pytest.mark.parametrize(
    "cls", [cls for cls in CASES if issubclass(cls, nn.Layer)], ids=lambda cls: cls.__name__
)
@given(data=st.data())
def test_float32_stays_float32(cls, data):
    layer, x = data.draw(nn.strategies.cases(CASES[cls]))
    out, cache = layer.forward(in_float32(x), np.random.default_rng(0))
    d_x = layer.backward(np.ones_like(out), cache)
    grads = [getattr(p.grad, "values", p.grad) for p in layer.parameters().values() if p.trainable]
    assert {array.dtype for array in [out, *grads, out if d_x is None else d_x]} == {
        np.dtype(np.float32)
    }


@given(bags(20), generators())
def test_taking_rows_of_bags(x, rng):
    rows = rng.integers(len(x), size=4)
    for i, field in np.ndindex(4, x.shape[1]):
        assert contents(x[rows], i, field) == contents(x, rows[i], field)


@given(st.lists(st.integers(0, 40) | st.integers(0, 2**31 - 1)))
def test_numbering_distinct_ids(ids):
    distinct, slots = number_distinct(np.array(ids, np.int32))
    assert distinct.tolist() == list(dict.fromkeys(ids)) and distinct[slots].tolist() == ids


def test_indices_are_checked_before_compiled_code_follows_them():
    with pytest.raises(IndexError, match="3 rows"):
        nn.Embedding(3, 2, np.random.default_rng(0))(nn.Bags.of([[3]]))
    with pytest.raises(IndexError):
        nn.Bags.of([[3]])[np.array([1])]
    with pytest.raises(ValueError, match="offsets"):
        nn.Bags(np.zeros(2, np.int32), np.ones(2), np.array([0, 5]), (1, 1))


@pytest.mark.equation("GB-CENT FM parameters")
def test_an_fm_has_a_bias_a_weight_for_each_id_and_a_vector_for_each():
    parameters = nn.FM(9, 4, np.random.default_rng(0)).parameters().values()
    assert [parameter.value.shape for parameter in parameters] == [(1,), (9, 1), (9, 4)]
