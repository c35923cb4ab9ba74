"""GBCENTRanker: from a frame of clicks to `fit_ranker`, and to the ways to use its model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from gbcent.cat_e import Sides
from gbcent.explain.methods import LookingInside
from gbcent.recommender import serving
from gbcent.recommender.clicks import ClickLog, hold_out_pairs
from gbcent.recommender.evaluation import evaluate
from gbcent.recommender.fit import RankerSettings, fit_ranker, new_ranker, update
from gbcent.recommender.model import RankerModel
from gbcent.recommender.reading.catalogue import Catalogue, as_frame
from gbcent.recommender.reading.columns import (
    Columns,
    choose_columns,
    keys_of,
    read_clicks,
    usable_clicks,
)
from gbcent.recommender.serving import PreparedItems
from gbcent.recommender.settings import RankerParameters
from gbcent.recommender.storage import ranker_state, read_ranker
from gbcent.sides import WithSides
from nn.training.online import online_rng
from tinygbm.runtime import Floats, threads
from tinygbm.runtime.progress import noting_compilation
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.update import undone_on_failure
from tinygbm.tabular.options import check_options, columns, like, option, values_of
from tinygbm.tabular.ranking import ndcg, recall
from tinygbm.tabular.reading.lists import on_frames, require_count
from tinygbm.tabular.reading.order import time_order
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import named_columns
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Name, Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State

METRICS = {"ndcg": ndcg, "recall": recall}

Self = TypeVar("Self", bound="Ranker")


def _is_metric(value: Any) -> bool:
    return callable(value) or value in list(METRICS)


@dataclass(kw_only=True, eq=False, repr=False)
class Ranker(RankerParameters, WithSides, LookingInside):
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
        "the rows are in time order, and holds out each user's latest. `None` is that if "
        "there is a `time`.",
    )
    validation_fraction: float = like(
        WithSides,
        "validation_fraction",
        about="The share of the clicked pairs that is held out, to choose the prior and the "
        "trees. If that is under 100, none are: the prior then follows a rule of thumb, "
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
        if self.time is not None:
            named_columns("time", [self.time], list(frame.columns))
            order = time_order(frame[self.time])
            frame, counts = frame.iloc[order], counts[order]
        reader, names = choose_columns(self, frame)
        log = ClickLog(*read_clicks(frame, counts, reader, names))

        settings = self._settings(reader, names)
        run = Run(self.seed(), self.verbose)
        with threads(self.n_jobs), noting_compilation(run.shown):
            model = new_ranker(log, settings, run.rng)
            latest = self.validation == "tail" or (self.time is not None and not self.validation)
            split = hold_out_pairs(log.pairs, self.validation_fraction, latest, run.rng, self.refit)
            fit_and_refit(partial(fit_ranker, model), split, settings, run)
        return self.become_fitted([model], reader, None, run.history)

    def partial_fit(
        self: Self, clicks: Any, y: None = None, sample_weight: Any = None, *, force: bool = False
    ) -> Self:
        """Add these clicks to those that the model remembers, and go on training on them all.

        New users and items get vectors. The trees stay. If it fails, the model is as it was.
        Clicks have no targets that could be broken, so `force` changes nothing.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(clicks, y, sample_weight)
        check_options(self, for_update=True)
        names = self.columns_
        keys = (names.user[0], names.item[0])
        frame, counts = usable_clicks(_clicks_frame(clicks, y), keys, sample_weight)

        with threads(self.n_jobs), undone_on_failure(self.reader_):
            log = self.model_.log.extended(*read_clicks(frame, counts, self.reader_, names))
            rng = online_rng(self.model_, self.seed())
            self.models_ = [update(self.model_, log, self._settings(self.reader_, names), rng)]
        return self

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
        sides: Sides = self.model_.sides
        return sides

    @property
    def columns_(self) -> Columns:
        """The columns that describe the user, and the item's. Each list starts with the id."""
        sides = self.sides()
        fields = list(self.reader_.categorical)
        names = Columns([fields[j] for j in sides.user], [fields[j] for j in sides.item])
        for j, (name, _, _) in enumerate(self.reader_.numbers):
            side = names.user if j in self.model_.user_numbers else names.item
            if name not in side:  # an ordinal column or a date may be there already
                side.append(name)
        return names

    # Using it

    def predict(self, X: Any) -> Floats:
        """The score of each row's pair. It is near 1 for a likely click, but is no probability."""
        return self.raw_scores(X)[0]

    def recommend(self, users: Any, items: Any, k: int = 10, seen: Any = None) -> pd.DataFrame:
        """Each user's k best items: a frame of user, item, rank (from 1) and score.

        users, items: a frame with the user's columns, and one with the item's.
        seen: a frame of clicks. Their pairs are left out. If the model has never met a user, it
        takes their taste from their clicks here, and does not change.
        """
        names = self.columns_
        require_count(k)
        with threads(self.n_jobs):
            return serving.recommend(self.model_, self.reader_, names, users, items, k, seen)

    def prepare(self, items: Any) -> PreparedItems:
        """Read a frame of items once. The result recommends among them for one user at a time."""
        names = self.columns_
        with threads(self.n_jobs):
            return PreparedItems(self.model_, self.reader_, names, items)

    def vectors(self, side: str, rows: Any = None) -> pd.DataFrame:
        """A vector for each user or each item, by id. A user's times an item's is CAT-E's score.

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
        vectors = self.model_.vectors(read, is_user)
        headings = [f"factor {k}" for k in range(vectors.shape[1] - 1)] + ["bias"]
        return pd.DataFrame(vectors, pd.Index(ids, name=names[0]), headings)

    def evaluate(self, clicks: Any, k: int = 10) -> pd.DataFrame:
        """Recall and NDCG at k on clicks that the model has not learnt, beside popularity's.

        Each user's list is drawn from the items that the model knows, less those that the user
        clicked in training. A click on any other item counts as missed.
        """
        names = self.columns_
        require_count(k)
        frame, _ = usable_clicks(as_frame(clicks, "clicks"), (names.user[0], names.item[0]))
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
