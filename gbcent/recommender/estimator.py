"""GBCENTRanker: from a frame of clicks to `fit_ranker`, and to the ways to use its model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gbcent.cat_e import Sides
from gbcent.explain.methods import LookingInside
from gbcent.recommender import serving
from gbcent.recommender.clicks import hold_out_at_random, hold_out_later
from gbcent.recommender.evaluation import evaluate, later_clicks
from gbcent.recommender.fit import RankerSettings, fit_ranker, new_ranker
from gbcent.recommender.log import ClickLog
from gbcent.recommender.model import RankerModel
from gbcent.recommender.reading import updates
from gbcent.recommender.reading.catalogue import (
    Catalogue,
    as_frame,
    narrowed,
    read_columns,
    widened,
)
from gbcent.recommender.reading.columns import Columns, keys_of, read_log, usable_clicks
from gbcent.recommender.recency import Calendar, Pace
from gbcent.recommender.serving import PreparedItems
from gbcent.recommender.settings import RankerParameters
from gbcent.recommender.storage import ranker_state, read_ranker
from gbcent.recommender.update import undoing, update
from gbcent.sides import WithSides
from nn.training.online import online_rng
from tinygbm.runtime import Floats, threads
from tinygbm.runtime.progress import noting_compilation
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.protocol import Undo, Updating
from tinygbm.tabular.options import check_options, columns, like, option, values_of
from tinygbm.tabular.ranking import ndcg, recall
from tinygbm.tabular.reading.lists import on_frames, require_count
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Name, Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State
from tinygbm.tabular.updating.memory import Memory
from tinygbm.tabular.updating.repeats import Fingerprints

METRICS = {"ndcg": ndcg, "recall": recall}

Self = TypeVar("Self", bound="Ranker")


def _is_metric(value: Any) -> bool:
    return callable(value) or value in list(METRICS)


@dataclass(kw_only=True, eq=False, repr=False)
class Ranker(RankerParameters, WithSides, LookingInside, Updating):
    """The parameters and the methods of `GBCENTRanker`."""

    user: Sequence[Name] | None = columns(
        about="The columns that describe the user, read as categories. The first is the user's id."
    )
    item: Sequence[Name] | None = columns(
        about="The columns that describe the item, read as categories. The first is the item's id."
    )
    validation: str | None = like(
        WithSides,
        "validation",
        about='Which clicks are held out. `"random"` draws them at random. `"tail"` says that '
        "the rows are in time order, and cuts the log at one moment. `None` is that if there is "
        "a `time`, or a column of dates in whose order the rows stand.",
    )
    time: Name | None = like(
        WithSides,
        "time",
        about="The column of dates or numbers that says when each click happened. Recent clicks "
        "then count for more.",
    )
    validation_fraction: float = like(
        WithSides,
        "validation_fraction",
        about="The share of the clicked pairs that is held out, to choose the prior, the pace "
        "and the trees. If that is under 100, none are: the first two then follow rules of thumb, "
        "and there are no trees.",
    )
    refit: bool = like(
        WithSides, "refit", about="Whether the last training run takes the held-out clicks too."
    )
    eval_metric: Any = option(
        None,
        'a function, "ndcg" or "recall"',
        _is_metric,
        about='What judges the held-out clicks: `"ndcg"`, `"recall"`, or a function that is '
        "called as `ndcg_at_k` is, with `k=50`, and is higher for better lists. `None` is "
        '`"ndcg"`.',
    )

    model_class = RankerModel
    is_classifier = False

    def fit(self: Self, clicks: Any, y: None = None, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Learn from a frame with a row for each click. There is no y.

        `sample_weight` says how many clicks each row stands for, such as a count of plays.
        """
        check_options(self)
        frame = _clicks_frame(clicks, y)
        frame, counts = usable_clicks(frame, keys_of(self, frame), sample_weight)
        read = read_log(self, frame, counts)
        clicks = read.clicks
        log = ClickLog.of(read.users, read.items, clicks)

        settings = self._settings(read.reader, read.columns)
        run = Run(self.seed(), self.verbose)
        memory = Memory(in_time_order=bool(clicks.moments.any()))
        with threads(self.n_jobs), noting_compilation(run.shown):
            model = new_ranker(log, settings, run.rng)
            if memory.in_time_order and self.validation != "random":
                split = hold_out_later(clicks, self.validation_fraction)
            else:
                split = hold_out_at_random(log.pairs, self.validation_fraction, run.rng)
            if split.valid is not None:  # the vectors always get a last run
                split.refit = log.pairs if self.refit else split.train
            fit_and_refit(partial(fit_ranker, model), split, settings, run)
            identities = updates.identities(clicks.users, clicks.items, clicks.counts, read.times)
            memory.fingerprints = Fingerprints.of(identities)

        if read.time is not None and read.times is not None:
            model.calendar = Calendar.of(read.times)
            memory.time_feature = [number.name for number in read.reader.numbers].index(read.time)
        self.become_fitted([model], read.reader, None, run.history)
        self.memory_ = memory
        return self

    # Learning more

    def partial_fit(
        self: Self, clicks: Any, y: None = None, sample_weight: Any = None, *, force: bool = False
    ) -> Self:
        """Learn from more clicks. Those that were learnt before are left out.

        New users and items get vectors. The trees stay. A batch that looks broken raises
        `BrokenBatch`, unless `force` is true. If it is refused or fails, the model is as it was.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(clicks, y, sample_weight)
        self.update_by(self._update_model, clicks, y, sample_weight, force)
        return self

    def read_batch(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        names = self.columns_
        keys = (names.user[0], names.item[0])
        frame, counts = usable_clicks(_clicks_frame(X, y), keys, sample_weight)
        if missing := [name for name in names.user + names.item if name not in frame.columns]:
            raise ValueError(f"clicks lacks the column(s) {missing}, which the model was fitted on")
        present = [name for name in self.reader_.names if name in frame.columns]
        rows = read_columns(frame, self.reader_, present, max_ids=np.inf, warn=False)
        rows.y = counts
        return rows

    def fingerprinted(self, rows: Rows) -> Rows:
        return updates.identities(*updates.ids_in(rows, self.model_), rows.y, self._times_in(rows))

    def judged(self, rows: Rows, force: bool, n_ids: list[int]) -> Rows:
        if not force:
            updates.require_some_known(rows, self.model_)
        rng = online_rng(self.model_, self.seed())
        self.memory_.scores.append([updates.score_of(rows, self.model_, rng)])
        return rows

    def name_of_score(self) -> str:
        return "AUC"

    def undoing(self, model: RankerModel, rows: Rows) -> list[Undo]:
        return [undoing(model, rows)]

    def _update_model(self, model: RankerModel, rows: Rows) -> None:
        names = self.columns_
        times = self._times_in(rows)
        clicks = updates.clicks_in(rows, model, times)
        if model.calendar is not None and times is not None:
            model.calendar = model.calendar.after(times, clicks.moments)
        of_users = rows.take(updates.first_rows_from(clicks.users, len(model.log.users)))
        of_items = rows.take(updates.first_rows_from(clicks.items, len(model.log.items)))
        new_users = narrowed(of_users, self.reader_, names.user)
        new_items = narrowed(of_items, self.reader_, names.item)
        update(model, new_users, new_items, clicks, self, online_rng(model, self.seed()))

    def _times_in(self, rows: Rows) -> Floats | None:
        position = self.memory_.time_feature
        return None if position is None else rows.numbers[:, position]

    # What it holds

    def _settings(self, reader: FrameReader, names: Columns) -> RankerSettings:
        fields = list(reader.categorical)
        metric = self.eval_metric or "ndcg"
        return RankerSettings(
            **values_of(self, RankerParameters),
            sides=Sides(
                user=[fields.index(name) for name in names.user if name in fields],
                item=[fields.index(name) for name in names.item if name in fields],
            ),
            user_numbers=[
                j for j, number in enumerate(reader.numbers) if number.column in names.user
            ],
            metric=on_frames(metric) if callable(metric) else METRICS.get(metric, ndcg),
        )

    def model_state(self, model: RankerModel) -> State:
        return ranker_state(model)

    def read_model(self, section: Section) -> RankerModel:
        return read_ranker(section)

    def sides(self, rows: Rows | None = None) -> Sides:
        """Where the two sides are among the fitted model's categorical columns."""
        user, item = self.model_.sides
        n_fields = len(self.reader_.categorical)  # the numbers' bins come after those
        return Sides([j for j in user if j < n_fields], [j for j in item if j < n_fields])

    @property
    def time_(self) -> Name | None:
        """The column that says when a click happened, if the model has one."""
        self.require_fit()
        position = self.memory_.time_feature
        return None if position is None else self.reader_.numbers[position].column

    @property
    def pace_(self) -> Pace | None:
        """How much recent clicks count. It is None if the log had no order."""
        recency = self.model_.recency
        return None if recency is None else recency.pace

    @property
    def column_weights_(self) -> "pd.Series[float]":
        """How much each column counts in CAT-E, from 0 to 1."""
        return pd.Series(self.model_.field_weights, self.field_names(), np.float64, "weight")

    def field_names(self) -> list[Name]:
        numbers = self.reader_.numbers
        of_bins = [f"bins({numbers[j].name})" for j in self.model_.binning.numbers]
        return [*self.reader_.categorical, *of_bins]

    @property
    def columns_(self) -> Columns:
        """The columns that describe the user, and the item's. Each list starts with the id."""
        sides = self.sides()
        fields = list(self.reader_.categorical)
        names = Columns([fields[j] for j in sides.user], [fields[j] for j in sides.item])
        for j, (name, _, _) in enumerate(self.reader_.numbers):
            side = names.user if j in self.model_.user_numbers else names.item
            is_listed = name in side  # an ordinal column or a date may be there already
            if not is_listed and name != self.time_:
                side.append(name)
        return names

    # Using it

    def read_rows(self, X: Any) -> Rows:
        """A pair's score is that of the present, so its row needs no time."""
        of_user, of_item = self.columns_
        names = of_user + of_item
        own = self.reader_.only(names).read(X, model=type(self).__name__)
        return widened(own, self.reader_, names)

    def _terms_of(self, rows: Rows, index: Any) -> pd.DataFrame:
        terms = super()._terms_of(rows, index)
        if self.pace_ is not None:
            terms["recency"] = self.model_.recency_terms(rows)
        return terms

    def predict(self, X: Any) -> Floats:
        """The score of each row's pair. It is near 1 for a likely click, but is no probability."""
        return self.raw_scores(X)[0]

    def recommend(
        self,
        users: Any,
        items: Any,
        k: int = 10,
        seen: Any = None,
        *,
        allowed: Any = None,
        blocked: Any = None,
        repeats: bool = False,
    ) -> pd.DataFrame:
        """Each user's k best items: a frame of user, item, rank (from 1) and score.

        users, items: a frame with the user's columns, and one with the item's.
        seen: a frame of clicks. Their pairs are left out. Those that the model has not learnt add
        to their users' tastes, for this call alone.
        allowed, blocked: the ids of the only items to recommend, and of items not to.
        repeats: whether to recommend items that the user clicked in the model's log.
        """
        names = self.columns_
        require_count(k)
        request = serving.Request(k, seen, allowed, blocked, repeats)
        with threads(self.n_jobs):
            return serving.recommend(self.model_, self.reader_, names, users, items, request)

    def prepare(self, items: Any) -> PreparedItems:
        """Read a frame of items once. The result recommends among them for one user at a time."""
        names = self.columns_
        with threads(self.n_jobs):
            return PreparedItems(self.model_, self.reader_, names, items)

    def vectors(self, side: str, rows: Any = None) -> pd.DataFrame:
        """A vector for each user or each item, by id. A user's times an item's is their score,
        but for the trees.

        side: "user" or "item".
        rows: a frame with that side's columns. By default, all that the model has learnt. Their
        ids are then given as text.
        """
        if side not in ("user", "item"):
            raise ValueError(f"side must be 'user' or 'item', not {side!r}")
        is_user = side == "user"
        names = self.columns_.user if is_user else self.columns_.item
        if rows is None:
            read = self.model_.log.users if is_user else self.model_.log.items
            ids = list(self.reader_.categorical[names[0]].ids)
        else:
            catalogue = Catalogue.of(as_frame(rows, "rows"), names[0], "rows", names)
            read = catalogue.read(self.reader_, names)
            ids = catalogue.frame[names[0]].tolist()
        vectors = self.model_.present_vectors(read, is_user)
        headings = [f"factor {k}" for k in range(vectors.shape[1] - 1)] + ["bias"]
        return pd.DataFrame(vectors, pd.Index(ids, name=names[0]), headings)

    def evaluate(self, clicks: Any, k: int = 10) -> pd.DataFrame:
        """Recall and NDCG at k on clicks that the model has not learnt, beside popularity's.

        Each user's list is drawn from the items that the model knows, less those that the user
        clicked in training. A click on any other item counts as missed. With a time, only
        later clicks count, and recent popularity is a second rival.
        """
        names = self.columns_
        require_count(k)
        frame, _ = usable_clicks(as_frame(clicks, "clicks"), (names.user[0], names.item[0]))
        frame = later_clicks(self.model_, self.reader_, frame, self.time_)
        with threads(self.n_jobs):
            return evaluate(self.model_, self.reader_, names, frame, k)

    def score(self, clicks: Any, y: None = None) -> float:
        """NDCG at 10, as `evaluate` measures it."""
        return float(self.evaluate(clicks)["model"].iloc[-1])


def _clicks_frame(clicks: Any, y: None) -> pd.DataFrame:
    if y is not None:
        raise ValueError(
            "a ranker takes no y: each row is a click. Pass only the rows that were clicked, "
            "or pass how often each was as sample_weight"
        )
    return as_frame(clicks, "clicks")


@documented
class GBCENTRanker(Ranker):
    """GB-CENT for a log of clicks, views or purchases. It recommends each user's best items.

    It learns from all the pairs of a user and an item, with no sampled negatives in its vectors.
    Columns that describe the items let it rank an item that nobody has clicked yet.
    """

    saved_as = "GBCENTRanker"
