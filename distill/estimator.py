"""DeepGBM as an estimator: from a user's parameters to `fit_deepgbm` and `update`."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from distill.baselines.with_trees import fit_trees_with_catnn
from distill.broken_batch import warn_if_broken
from distill.catnn import catnn
from distill.explain.columns import contributions, importances
from distill.explain.stages import stage_table
from distill.explain.trace import of_class, trace
from distill.fit import DeepGBMSettings, fit_deepgbm, update
from distill.gbdt2nn import student_mlp
from distill.groups import GROUPINGS, Grouping
from distill.model import DeepGBMModel
from distill.published import deepgbm_parameters
from distill.settings import USUAL_MIN_BETA
from distill.storage import deepgbm_state, read_deepgbm
from nn.estimator import NetworkEstimator
from nn.training.settings import Training
from tinygbm.estimator import GBDT, GBDTClassifier, GBDTRegressor
from tinygbm.explain.columns import BASELINE, ColumnView
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats, threads
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import check_options, choice, flag, option, real, whole, widths
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.older.one_class import OneClassModel
from tinygbm.tabular.storage.section import Section, State

Self = TypeVar("Self", bound="DeepGBM")
MANY_ROWS = 50_000


class TreeGroup(NamedTuple):
    trees: list[int]  # as `teacher_` numbers them
    features: list[str]  # by falling gain


def _is_gbdt(value: Any) -> bool:
    return isinstance(value, GBDT)


def _is_grouping(value: Any) -> bool:
    return callable(value) or value in GROUPINGS


@dataclass(kw_only=True, eq=False, repr=False)
class DeepGBM(NetworkEstimator):
    """The sum of two networks: GBDT2NN, which imitates a GBDT, and CatNN, which embeds the ids.

    Parameters
    ----------
    variant : str
        `"deepgbm"` is the whole model. `"gbdt+catnn"` keeps the trees in place of GBDT2NN (the
        paper's D1). `"gbdt2nn"` has no CatNN (D2).
    teacher : GBDTClassifier, GBDTRegressor or None
        An unfitted GBDT, whose trees GBDT2NN learns to imitate. Only its tree parameters count.
        `None` is a GBDT at its defaults.
    n_groups : int
        The number of groups into which the teacher's trees are divided. Each group gets a network.
    grouping : str or function
        How the trees are divided: `"random"`, `"sequential"` (in their order), `"importance"` (by
        their total gain), `"similarity"` (by the features that they use), or a function of your
        own.
    n_top_features : int
        The most features that a group's network reads. It gets those from which its trees gained
        most.
    leaf_embedding_dim : int
        The length of a leaf embedding, the vector that stands for the leaves that a row reaches in
        one group. With more classes than this, it is their number.
    gbdt2nn_hidden : tuple of int
        The widths of the hidden layers in each group's network.
    catnn_hidden : tuple of int
        The widths of CatNN's hidden layers.
    embedding_dim : int
        The length of the vector that CatNN learns for each id.
    catnn_bins : int or None
        CatNN also reads each number, cut into this many quantile bins, up to 255. With 0 or `None`
        it reads only categories.
    beta : float
        The starting value of β in Eq. 14: the weight of imitating the trees. Predicting the target
        has the weight 1 − β.
    beta_decay : float
        β is multiplied by this once in every `beta_decay_epochs` epochs.
    beta_decay_epochs : int
        The number of epochs between two decays of β.
    catnn_weight : float
        The starting value of w₂ in Eq. 13: the weight of CatNN's output in the sum.
    n_ramps : int
        About how many ramps GBDT2NN gets as further inputs. A ramp rises between two of the
        teacher's thresholds, and is flat elsewhere.
    input_dropout : float
        The share of GBDT2NN's inputs that is set to 0 at random in training.
    made_up_rows : int or None
        How many rows are made up and labelled by the trees. The first epoch takes them all, and
        later ones fewer, in step with β. `None` is 20 for each real row up to 30,000, but at least
        one for each.
    average_memory : float
        With `average_weights`, the share that the earlier epochs' average has in an epoch's model.
    min_beta : float or None
        β decays no further than this. `None` is 0.25, but with no validation rows β does not
        decay.
    batch_norm : bool
        Whether each group's network has batch norm, and its leaf embedding is trained with batch
        norm and dropout.
    fixed_readout : bool
        Whether w and w₀ of Eq. 11 stay as Eq. 9 left them. Each dimension of Eq. 10 then counts as
        much as the size of its w.
    catnn_dropout : float
        The rate of dropout in CatNN's factorization machine.
    update_steps : int
        `partial_fit` passes over its rows until it has taken about this many steps, but at most 16
        times, and once for every 16 rows. 0 is a single pass.
    update_share : float or None
        The share of an update's change to the weights that is kept. `None` starts at 0.5, and then
        takes the share that would have predicted the latest batches best.
    update_statistics : bool
        Whether `partial_fit` adds its rows to the categories' mean targets and counts.
    patience : int or None
        Stop after this many epochs without a better validation loss. `None` runs them all.
    learning_rate : float
        The step size of the optimiser, AdamW.
    update_rate : float
        `partial_fit` multiplies the learning rates by this.
    """

    variant: str = choice("deepgbm", "gbdt+catnn", "gbdt2nn")
    teacher: GBDT | None = option(None, "a GBDTClassifier or GBDTRegressor", _is_gbdt)
    n_groups: int = whole(2)
    grouping: Grouping = option("random", f"a function or one of {GROUPINGS}", _is_grouping)
    n_top_features: int = whole(128)
    leaf_embedding_dim: int = whole(8)
    gbdt2nn_hidden: tuple[int, ...] = widths((128, 64))
    catnn_hidden: tuple[int, ...] = widths((32,))
    embedding_dim: int = whole(8)
    catnn_bins: int | None = whole(None, 0, 255)
    beta: float = real(0.5, "[0, 1]")
    beta_decay: float = real(0.75, "[0, 1]")
    beta_decay_epochs: int = whole(1)
    catnn_weight: float = real(1.0, "(-inf, inf)")
    n_ramps: int = whole(256, 0)
    input_dropout: float = real(0.1, "[0, 1)")
    made_up_rows: int | None = whole(None, 0)
    average_memory: float = real(0.7, "[0, 1)")
    min_beta: float | None = real(None, "[0, 1]")
    batch_norm: bool = flag(False)
    fixed_readout: bool = flag(False)
    catnn_dropout: float = real(0.0, "[0, 1)")
    update_steps: int = whole(100, 0)
    update_share: float | None = real(None, "(0, 1]")
    update_statistics: bool = flag(True)

    # Other defaults than those of all networks.
    patience: int | None = whole(5, optional=True)
    learning_rate: float = real(3e-3, "(0, inf)")
    update_rate: float = real(0.15, "(0, inf)")

    model_class = DeepGBMModel
    model_per_class = False

    @classmethod
    def paper(cls: type[Self], name: str = "flight", **changes: Any) -> Self:
        """The method as published, with the settings of Tables 6 and 7 for one of its data sets."""
        return cls(**deepgbm_parameters(name, cls.is_classifier)).set_params(**changes)

    def fit_model(self, split: Split, run: Run) -> DeepGBMModel:
        fit = fit_trees_with_catnn if self.variant == "gbdt+catnn" else fit_deepgbm
        return fit_and_refit(fit, split, self.settings(split), run)

    def update_model(self, model: DeepGBMModel, rows: Rows) -> None:
        if model is self.models_[0]:  # an old file may hold a model for each class
            warn_if_broken(rows, model.typical, model.scale)
        update(model, rows, self.training(), self.seed())

    def training(self) -> Training:
        shared = super().training()
        return replace(
            shared,
            average_memory=self.average_memory,
            update_steps=self.update_steps,
            update_share=self.update_share,
            update_statistics=self.update_statistics,
            max_groups=self.max_ids,
        )

    def settings(self, split: Split) -> DeepGBMSettings:
        """The parameters as `fit_deepgbm` takes them, with each None settled for these rows."""
        teacher = self._teacher()
        check_options(teacher)
        if teacher.is_classifier != self.is_classifier:
            task = "classifier" if self.is_classifier else "regressor"
            raise ValueError(f"the teacher of a {task} must be a {task} too")

        # Small batches learn more from each row, and large ones take less time. In time order,
        # training may stop after an epoch or two, so those epochs need their steps.
        is_small = len(split.train) < MANY_ROWS or split.train.in_time_order
        training = replace(self.training(), largest_batch=256 if is_small else 512)

        # With no validation rows to stop it, a network would learn its rows by heart once β fell.
        usual_min_beta = self.beta if split.valid is None else USUAL_MIN_BETA

        make_student = partial(student_mlp, batch_norm=self.batch_norm)
        make_catnn = partial(catnn, dropout=self.catnn_dropout)
        return DeepGBMSettings(
            teacher=teacher.settings(split),
            n_groups=self.n_groups,
            grouping=self.grouping,
            n_top_features=self.n_top_features,
            leaf_embedding_dim=self.leaf_embedding_dim,
            gbdt2nn_hidden=self.gbdt2nn_hidden,
            make_student=make_student,
            embedding_dim=self.embedding_dim,
            catnn_hidden=self.catnn_hidden,
            catnn_bins=self.catnn_bins or 0,
            make_catnn=None if self.variant == "gbdt2nn" else make_catnn,
            catnn_weight=self.catnn_weight,
            beta=self.beta,
            beta_decay=self.beta_decay,
            beta_decay_epochs=self.beta_decay_epochs,
            min_beta=usual_min_beta if self.min_beta is None else self.min_beta,
            training=training,
            leaf_batch_norm=self.batch_norm,
            fixed_readout=self.fixed_readout,
            made_up_rows=self.made_up_rows,
            n_ramps=self.n_ramps,
            input_dropout=self.input_dropout,
        )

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
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, axis=1, keys=self.classes_, names=["class", "column"])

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

    # With more than two classes, the next four speak of each class in turn. There is one model for
    # them all, unless it comes from an old file, which has one for each class against the rest.

    @property
    def teacher_(self) -> Any:
        """The fitted GBDT. With more than two classes, a list: it, seen from each class."""
        self.require_fit()
        if self.n_classes <= 2:
            classes = self.classes_ if self.is_classifier else None
            return self._fitted_teacher(self.model_.teacher, classes, stage="trees")
        teachers = []
        for k, label in enumerate(self.classes_.tolist()):
            if len(self.models_) == 1:
                model, stage = OneClassModel.of(self.model_.teacher, k), "trees"
            else:
                model, stage = self.models_[k].teacher, f"class {label}: trees"
            teachers.append(self._fitted_teacher(model, [False, True], stage))
        return teachers

    def _fitted_teacher(self, model: TreeModel, classes: Any, stage: str) -> GBDT:
        history = [step for step in self.steps_ if step.stage == stage]
        return copy.copy(self._teacher()).adopt(model, self.reader_, classes, history)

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
        """Each group's `trees` and `features`. With more than two classes, a list for each."""
        self.require_fit()
        if self.n_classes <= 2:
            return self._named_groups(self.model_)
        models = self.models_ * self.n_classes if len(self.models_) == 1 else self.models_
        return [self._named_groups(model) for model in models]

    def _named_groups(self, model: DeepGBMModel) -> list[TreeGroup]:
        names = ColumnView(model.teacher, self.reader_).feature_names()
        named = []
        for group in model.groups:
            features = [names[feature] for feature in group.features]
            named.append(TreeGroup(group.trees.tolist(), features))
        return named

    def trace(self, X: Any) -> Any:
        """The arrays of Eq. 1 to 13, by name. With more than two classes, a dict for each."""
        rows = self.read_rows(X)
        with threads(self.n_jobs):
            traces = [trace(model, rows) for model in self.models_]
        if self.n_classes <= 2:
            return traces[0]
        if len(traces) == 1:
            return [of_class(traces[0], k) for k in range(self.n_classes)]
        return traces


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
