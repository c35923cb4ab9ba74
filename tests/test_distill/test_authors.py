"""`paper()` follows the authors' code where their text is silent."""

import numpy as np
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import nn
from distill import DeepGBMRegressor
from distill.authors import emphasis_by_readout, fold_norm_into, freeze, with_norm_and_dropout
from distill.deepgbm import OfflineBatch, OfflineLoss
from distill.leaf_embedding import LeafEmbedding
from nn.fm import PairwiseTerms
from nn.products import OuterProduct
from nn.strategies import field_vectors, generators
from tests.gradient_cases import offline_loss
from tests.helpers import shop
from tests.test_nn.test_layers import randomised

X, y = shop()
SHORT = {"epochs": 3, "teacher__n_estimators": 10, "gbdt2nn_hidden": (8,), "n_groups": 2}


@given(generators())
def test_a_folded_norm_gives_the_same_leaf_embedding(rng):
    embedding = randomised(LeafEmbedding(9, 3, 2, rng), rng)
    norm = randomised(nn.BatchNorm(2), rng)
    norm.variance.value = rng.uniform(0.5, 2, 2)
    leaves = nn.Bags.of(rng.integers(9, size=(5, 1, 3)))
    expected = with_norm_and_dropout(embedding, norm)(leaves)
    fold_norm_into(embedding.H, norm, n_trees=3)
    assert_allclose(embedding(leaves), expected, atol=1e-9)


@given(offline_loss())
def test_with_frozen_readouts_each_error_counts_by_its_weight(case):
    objective, (x, y, _, G) = case
    students = objective.network.gbdt2nn
    expected = 0
    for j, student in enumerate(students.groups):
        freeze(student.readout)
        N = student.body(x[0])
        for k, w in enumerate(student.readout.weight.value[:, 0]):
            expected += abs(w) * np.mean((N[:, k] - G[:, j, k]) ** 2)

    only_eq_10 = OfflineLoss(objective.network, objective.loss, 1, emphasis_by_readout(students))
    assert_allclose(only_eq_10(OfflineBatch(x, y, np.ones(len(y)), G)), expected, rtol=1e-5)


def test_the_readout_stays_frozen_through_training_saving_and_updating(tmp_path):
    DeepGBMRegressor.paper("automl-2", **SHORT).fit(X, y).save(tmp_path / "model.tgbm")
    model = DeepGBMRegressor.load(tmp_path / "model.tgbm").partial_fit(X, y).model_
    for student, embedding in zip(model.network.gbdt2nn.groups, model.leaf_embeddings, strict=True):
        assert_array_equal(student.readout.weight.value, embedding.readout.weight.value)


def test_d1_starts_halfway_and_deepgbm_with_catnn_off():
    for variant, start in (("gbdt+catnn", [0.5, 0.5]), ("deepgbm", [1, 0])):
        model = DeepGBMRegressor.paper("automl-2", **SHORT, variant=variant, learning_rate=1e-9)
        assert_allclose(model.fit(X, y).model_.network.w.value, start, atol=1e-6)


@given(field_vectors(3, 2))
def test_the_outer_products_are_summed_over_all_pairs(v):
    expected = [sum(np.outer(v_i, v_j) for v_i in row for v_j in row).ravel() for row in v]
    assert_allclose(OuterProduct()(v), np.hstack([nn.Product()(v), expected]), atol=1e-9)


@given(field_vectors(3, 2))
def test_the_pairwise_terms_are_the_products_dimension_by_dimension(v):
    expected = [a * b + a * c + b * c for a, b, c in v]
    assert_allclose(PairwiseTerms()(v), expected, atol=1e-9)
