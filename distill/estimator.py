"""DeepGBM as an estimator. `_distil` follows the paper's training section step by step."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from distill.baselines import CatNNModel
from distill.catnn import catnn
from distill.deepgbm import DeepGBMNetwork, OfflineLoss, beta_at
from distill.gbdt2nn import GBDT2NN, GroupNetwork
from distill.groups import Group, Grouping, group_trees
from distill.inputs import Inputs, standardised
from distill.leaf_embedding import embed_rows, fit_leaf_embedding
from distill.ramps import ramps
from nn.estimator import NetworkEstimator, Scale
from nn.layer import Random
from tinygbm.bin import fit_bins
from tinygbm.estimator import GBDT, GBDTClassifier, GBDTRegressor
from tinygbm.model import Run, TreeModel
from tinygbm.runtime import Floats
from tinygbm.tabular.estimator import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import check_options, choice, option, real, whole, widths
from tinygbm.tabular.progress import Log
from tinygbm.tabular.rows import Field, Rows
from tinygbm.tabular.state import stored

N_BINS = 32  # of each number, for CatNN


@stored
@dataclass(kw_only=True, eq=False)
class DeepGBMModel(CatNNModel):
    """Of the teacher, only the encoder is used after the fit, except by the variant "gbdt+catnn"."""

    variant: str
    teacher: TreeModel
    groups: list[Group] = field(default_factory=list)

    def fields(self, rows: Rows) -> list[Field]:
        return [] if self.variant == "gbdt2nn" else super().fields(rows)

    def inputs(self, rows: Rows, matrix: Floats | None = None) -> Any:
        """Training rows bring their own `matrix`: encoded again as if new, each would see its own target."""
        matrix = self.teacher.encoder.transform(rows) if matrix is None else matrix
        if self.variant == "gbdt+catnn":
            return (self.teacher.forest.scores(matrix)[0] - self.scale.center) / self.scale.spread, self.bags(rows)
        return np.ascontiguousarray(matrix), self.bags(rows)


@dataclass(kw_only=True, eq=False, repr=False)
class DeepGBM(NetworkEstimator):
    variant: str = choice("deepgbm", "gbdt+catnn", "gbdt2nn")
    teacher: GBDT | None = option(None, "a GBDTClassifier or GBDTRegressor", lambda v: isinstance(v, GBDT))
    n_groups: int = whole(4)
    grouping: Grouping = option(
        "random", "'random', 'sequential' or a function", lambda v: callable(v) or v in ("random", "sequential")
    )
    n_top_features: int = whole(128)
    leaf_embedding_dim: int = whole(8)
    gbdt2nn_hidden: tuple[int, ...] = widths((64, 32))
    catnn_hidden: tuple[int, ...] = widths((32,))
    embedding_dim: int = whole(8)
    beta: float = real(0.5, "[0, 1]")
    beta_decay: float = real(0.9, "[0, 1]")
    beta_decay_epochs: int = whole(2)
    catnn_weight: float = real(1.0, "(-inf, inf)")
    n_ramps: int = whole(256, 0)
    input_dropout: float = real(0.1, "[0, 1)")

    def _fit_model(self, split: Split, rng: Random, log: Log) -> DeepGBMModel:
        teachers = self._teach(split, copy.deepcopy(rng), log)  # the very trees that a GBDT of this seed would grow
        model, best_epoch = self._distil(next(teachers), split.valid, self.epochs, rng, log)
        if split.refit:
            model, _ = self._distil(next(teachers), None, best_epoch, rng, log.aside("refit"))
        return model

    def _distil(self, run: Run, valid: Rows | None, n_epochs: int, rng: Random, log: Log) -> tuple[DeepGBMModel, int]:
        teacher, rows, matrix = run
        scale, edges = Scale.of(rows, self._n_classes > 0), fit_bins(rows.numbers, N_BINS, rng)
        model = DeepGBMModel(scale=scale, edges=edges, variant=self.variant, teacher=teacher)
        n_ids, n_fields = model.meet_ids(rows), len(model.ids.rows)

        gbdt2nn, leaf_embeddings = None, np.empty((len(rows), 0, 0), np.float32)
        if self.variant != "gbdt+catnn":
            gbdt2nn, leaf_embeddings = self._students(model, matrix, rng, log)
        categories = catnn(n_ids, n_fields, self.embedding_dim, self.catnn_hidden, rng) if n_fields else None
        model.network = network = DeepGBMNetwork(gbdt2nn, categories, self.catnn_weight)

        def offline_loss(epoch: int) -> OfflineLoss:
            beta = beta_at(epoch, self.beta, self.beta_decay, self.beta_decay_epochs) if gbdt2nn else 0.0
            return OfflineLoss(network, scale.loss, beta)

        data = model.inputs(rows, matrix), *scale.labels(rows), leaf_embeddings
        with log.stage("network", n_epochs) as stage:
            self._train(model, data, valid, n_epochs, rng, stage, offline_loss)
        return model, stage.best_step

    def _students(self, model: DeepGBMModel, matrix: Floats, rng: Random, log: Log) -> tuple[GBDT2NN, Floats]:
        """Group the trees and embed each group's leaves. Returns the untrained GBDT2NN, and its targets G."""
        forest, scale = model.teacher.forest, model.scale
        model.groups = group_trees(forest, self.n_groups, self.grouping, self.n_top_features, rng)
        inputs = np.concatenate([standardised(matrix), ramps(forest, matrix, self.n_ramps)])
        students, targets = [], []
        with log.stage("leaf embedding", len(model.groups)) as stage:
            for group in model.groups:
                trees = forest.only(group.trees)
                embedding, loss = fit_leaf_embedding(
                    trees, matrix, scale.loss, scale.spread, self.leaf_embedding_dim, rng
                )
                targets.append(embed_rows(embedding, trees, matrix))
                own_inputs = Inputs(inputs, group.features)
                students.append(
                    GroupNetwork(own_inputs, self.gbdt2nn_hidden, embedding.readout, self.input_dropout, rng)
                )
                stage.record(loss * scale.spread**2)
        return GBDT2NN(students, float(forest.start[0] - scale.center) / scale.spread), np.stack(targets, axis=1)

    def _teach(self, split: Split, rng: Random, log: Log) -> Iterator[Run]:
        teacher = self._new_teacher()
        check_options(teacher)
        if teacher._estimator_type != self._estimator_type:
            raise ValueError(f"the teacher of a {self._estimator_type} must be a {self._estimator_type} too")
        if teacher._choose_loss(split).link == "log":
            raise ValueError("the teacher's loss must predict y itself: the network has no log link")
        return teacher._runs(split, rng, log)

    def _new_teacher(self) -> GBDT:
        usual = GBDTClassifier if self._n_classes else GBDTRegressor
        teacher = (self.teacher or usual())._unfitted_copy()
        if self._n_classes:
            teacher.classes_ = self.classes_ if self._n_classes == 2 else np.array([False, True])
        return teacher

    @property
    def teacher_(self) -> Any:
        """The fitted GBDT. With more than two classes, a list: one for each class against the rest."""
        self._require_fit()
        teachers = [self._new_teacher() for _ in self._models]
        stages = ["trees"] if len(teachers) == 1 else [f"class {label}: trees" for label in self.classes_.tolist()]
        for teacher, model, stage in zip(teachers, self._models, stages, strict=True):
            teacher._reader, teacher._models = self._reader, [model.teacher]
            teacher._history = [record for record in self._history if record[0] == stage]
        return teachers[0] if len(teachers) == 1 else teachers


@stored
class DeepGBMClassifier(DeepGBM, Classifier):
    """A GBDT distilled into a network, beside CatNN, for classes. docs/deepgbm.md explains each parameter."""


@stored
class DeepGBMRegressor(DeepGBM, Regressor):
    """A GBDT distilled into a network, beside CatNN, for a number. docs/deepgbm.md explains each parameter."""
