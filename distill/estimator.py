"""DeepGBM as an estimator: from a user's parameters to `fit_deepgbm` and `update`."""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from distill.baselines.with_trees import fit_trees_with_catnn
from distill.catnn import catnn
from distill.departures.later_rows import weighing_by
from distill.explain.columns import contributions, importances
from distill.explain.stages import measuring_stages, stage_table
from distill.explain.trace import trace
from distill.fit import DeepGBMSettings, fit_deepgbm, update
from distill.model import DeepGBMModel
from distill.parameters import DeepGBMParameters
from distill.published import deepgbm_parameters
from distill.storage import deepgbm_state, read_deepgbm
from distill.typical import refreshed
from nn.estimator import NetworkEstimator
from nn.training.online import online_rng
from tinygbm.estimator import GBDT, GBDTClassifier, GBDTRegressor
from tinygbm.explain.columns import BASELINE, ColumnView
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats, threads
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.large import LargeEstimator
from tinygbm.tabular.estimator.protocol import Undo
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import check_options, choice, option, values_of
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State
from tinygbm.tabular.trend import Trend

Self = TypeVar("Self", bound="DeepGBM")


class TreeGroup(NamedTuple):
    trees: list[int]  # as `teacher_` numbers its rounds
    features: list[str]  # by falling gain


def _is_gbdt(value: Any) -> bool:
    return isinstance(value, GBDT)


@dataclass(kw_only=True, eq=False, repr=False)
class DeepGBM(DeepGBMParameters, NetworkEstimator, LargeEstimator):
    """The sum of two networks: GBDT2NN, which imitates a GBDT, and CatNN, which embeds the ids."""

    variant: str = choice(
        "deepgbm",
        "gbdt+catnn",
        "gbdt2nn",
        about='`"deepgbm"` is the whole model. `"gbdt+catnn"` keeps the trees in place of '
        'GBDT2NN (the paper\'s D1). `"gbdt2nn"` has no CatNN (D2).',
    )
    teacher: GBDT | None = option(
        None,
        "a GBDTClassifier or GBDTRegressor",
        _is_gbdt,
        about="An unfitted GBDT, whose trees GBDT2NN learns to imitate. Only its tree "
        "parameters and its `part_rows` count. `None` is a GBDT at its defaults.",
    )

    model_class = DeepGBMModel
    model_per_class = False

    @classmethod
    def paper(cls: type[Self], name: str = "flight", **changes: Any) -> Self:
        """The method as published, with the settings of Tables 6 and 7 for one of its data sets."""
        return cls(**deepgbm_parameters(name, cls.is_classifier)).set_params(**changes)

    def fit_model(self, split: Split[Rows], run: Run) -> DeepGBMModel:
        fit = fit_trees_with_catnn if self.variant == "gbdt+catnn" else fit_deepgbm
        return fit_and_refit(measuring_stages(fit), split, self.settings(split), run)

    def settings(self, split: Split[Rows]) -> DeepGBMSettings:
        """The parameters as `fit_deepgbm` takes them."""
        teacher = self._teacher()
        check_options(teacher)
        if teacher.is_classifier != self.is_classifier:
            task = "classifier" if self.is_classifier else "regressor"
            raise ValueError(f"the teacher of a {task} must be a {task} too")
        return DeepGBMSettings(
            **values_of(self, DeepGBMParameters),
            teacher=teacher.settings(split),
            make_catnn=None if self.variant == "gbdt2nn" else catnn,
        )

    def rows_in_a_part(self) -> int | None:
        teacher = self._teacher()
        check_options(teacher)
        return teacher.part_rows

    def learn_held_out(self, model: Any, split: Split[Rows], trend: Trend | None) -> Trend | None:
        is_large_in_time = split.train.whole is not None and split.train.in_time_order
        if split.valid is None or not is_large_in_time or model.network.gbdt2nn is None:
            return super().learn_held_out(model, split, trend)
        with weighing_by(split.valid if trend is None else trend.taken_off(split.valid), model):
            return super().learn_held_out(model, split, trend)

    def update_model(self, model: DeepGBMModel, rows: Rows) -> None:
        rng = online_rng(model, self.seed())
        update(model, rows, self, rng, self.max_ids)
        model.typical = refreshed(model.typical, rows, rng)

    def undoing(self, model: DeepGBMModel, rows: Rows) -> list[Undo]:
        of_statistics = [] if model.statistics is None else [model.statistics.undoing(rows)]
        return super().undoing(model, rows) + of_statistics

    def _teacher(self) -> GBDT:
        if isinstance(self.teacher, GBDT):
            return self.teacher
        return GBDTClassifier() if self.is_classifier else GBDTRegressor()

    def model_state(self, model: DeepGBMModel) -> State:
        return deepgbm_state(model)

    def read_model(self, section: Section) -> DeepGBMModel:
        return read_deepgbm(section)

    # Looking inside

    def explain(self, X: Any) -> pd.DataFrame:
        """What each of your columns adds to the network's raw score, and a "(baseline)".

        Each row sums to its raw score. The values are estimates of the SHAP values.
        """
        rows = self.read_rows(X)
        with threads(self.n_jobs):
            values = np.concatenate([contributions(model, rows) for model in self.models_])

        index = X.index if isinstance(X, pd.DataFrame) else None
        names = pd.Index([*self.reader_.names, BASELINE])
        in_order = np.concatenate([self._by_column(values[..., :-1]), values[..., -1:]], axis=-1)
        frames = [pd.DataFrame(output, index, names) for output in in_order]
        return self.with_trend(self.side_by_side(frames, "column"), rows)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of what `explain` gives on typical rows, in the columns' order."""
        self.require_fit()
        with threads(self.n_jobs):
            sizes = self._by_column(np.sum([importances(model) for model in self.models_], axis=0))
        return sizes / sizes.sum() if sizes.any() else sizes

    def _by_column(self, values: Floats) -> Floats:
        """The last axis has the numbers, then the categories. An ordinal column is among both."""
        names = self.reader_.names
        totals = np.zeros((*values.shape[:-1], len(names)))
        of_numbers = [number.column for number in self.reader_.numbers]
        for j, name in enumerate([*of_numbers, *self.reader_.categorical]):
            totals[..., names.index(name)] += values[..., j]
        return totals

    @property
    def teacher_(self) -> Any:
        """The fitted GBDT."""
        self.require_fit()
        if len(self.models_) == 1:
            classes = self.classes_ if self.is_classifier else None
            return self._fitted_teacher(self.model_.teacher, classes, stage="trees")
        return [  # each class has a model of its own, against the rest
            self._fitted_teacher(model.teacher, [False, True], stage=f"class {label}: trees")
            for model, label in zip(self.models_, self.classes_.tolist(), strict=True)
        ]

    def _fitted_teacher(self, model: TreeModel, classes: Any, stage: str) -> GBDT:
        history = [step for step in self.steps_ if step.stage == stage]
        teacher = copy.copy(self._teacher()).adopt(copy.copy(model), self.reader_, classes, history)
        teacher.trend_ = self.trend_
        return teacher

    @property
    def stages_(self) -> pd.DataFrame:
        """What each stage reached on the validation rows, before any refit or update."""
        self.require_fit()
        metric = "AUC" if self.is_classifier else "RMSE"
        table = stage_table([stage for model in self.models_ for stage in model.stages], metric)
        if self.n_classes <= 2:
            return table
        # Each class's stages begin with the teacher.
        labels = self.classes_[np.cumsum(table.index == "teacher") - 1]
        return table.set_index([pd.Index(labels, name="class"), table.index])

    @property
    def groups_(self) -> Any:
        """Each group's `trees` and `features`."""
        return self.of_each_model(self._named_groups)

    def _named_groups(self, model: DeepGBMModel) -> list[TreeGroup]:
        names = ColumnView(model.teacher, self.reader_).feature_names()
        named = []
        for group in model.groups:
            features = [names[feature] for feature in group.features]
            named.append(TreeGroup(group.trees.tolist(), features))
        return named

    def trace(self, X: Any) -> Any:
        """The arrays of Eq. 1 to 13, by name."""
        rows = self.read_rows(X)
        with threads(self.n_jobs):
            return self.of_each_model(lambda model: trace(model, rows))


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class DeepGBMClassifier(DeepGBM, Classifier):
    """DeepGBM, for two or more classes.

    DeepGBM adds two networks. GBDT2NN learns to imitate the trees of a GBDT, its teacher. CatNN
    learns a vector for each id. The sum has no trees in it, so `partial_fit` can go on training it.
    """

    saved_as = "DeepGBMClassifier"


@documented
class DeepGBMRegressor(DeepGBM, Regressor):
    """DeepGBM, for a numeric target.

    DeepGBM adds two networks. GBDT2NN learns to imitate the trees of a GBDT, its teacher. CatNN
    learns a vector for each id. The sum has no trees in it, so `partial_fit` can go on training it.
    """

    saved_as = "DeepGBMRegressor"
