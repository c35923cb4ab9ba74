"""Read a new table for `train` or `compare`, and work out its task and its columns' kinds."""

import argparse
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from gbcent import with_negatives
from tinygbm.losses import LOSSES
from tinygbm.runtime import Ints
from tinygbm.tabular import FrameReader, Rows
from tinygbm.tabular.holdout import whole_groups
from tinygbm.tabular.reading.groups import as_groups, find_copies
from tinygbm.tabular.reading.kinds import kind_of
from tinygbm.tabular.reading.order import find_timeline, timeline_of
from tinygbm.tabular.reading.quantity import Quantity
from tinygbm.tabular.reading.readings import STYLES
from tinygbm.tabular.reading.vocabulary import Vocabulary, is_filled
from tinygbm_lab.commands.sampling import Sample, random_rows
from tinygbm_lab.commands.source import read_rows, require
from tinygbm_lab.commands.spelling import FileSpelling
from tinygbm_lab.commands.summary import describe_columns, describe_task
from tinygbm_lab.commands.suspects import warn_of_suspects
from tinygbm_lab.commands.targets import Labelled, as_classes, as_labels, guess_task, with_targets
from tinygbm_lab.files import say
from tinygbm_lab.files.header import Layout


@dataclass
class Table:
    rows: Labelled
    task: str  # "classification", "regression", "ranking", or "clicks" with sampled negatives
    time: str | None  # the column by which the rows are sorted
    origin: dict[str, Any]  # how the files were read, for the model to remember
    spellings: dict[str, Quantity]  # of its numbers and dates, which `rows` holds converted
    row_numbers: pd.Index  # which of the files' rows were taken, counted from 1
    n_read: int  # how many rows the files have
    groups: Ints | None = None  # from --group, for each of `rows`

    @property
    def in_time_order(self) -> bool:
        return self.time is not None

    def part(self, positions: Ints) -> Labelled:
        X, y, weight = self.rows
        if weight is not None:
            weight = weight[positions]
        return Labelled(X.iloc[positions], np.asarray(y)[positions], weight)

    def split(self, share: float) -> tuple[Ints, Ints]:
        """Hold out this share of the rows: the last if they are in time order, else random ones.

        A group's rows stay together, and so do copies of a row.
        Returns the positions of the rest, and of the rows that are held out.
        """
        n_rows = len(self.rows.X)
        n_wanted = int(share * n_rows)
        rng = np.random.default_rng(0)
        groups = self._copies() if self.groups is None else self.groups

        is_held_out = np.zeros(n_rows, bool)
        if groups is not None and n_wanted > 0:
            blank = Rows(np.empty((n_rows, 0)), in_time_order=self.in_time_order, groups=groups)
            is_held_out = whole_groups(blank, n_wanted, rng)
        else:
            order = np.arange(n_rows) if self.in_time_order else rng.permutation(n_rows)
            is_held_out[order[n_rows - n_wanted :]] = True
        return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)

    def tell(self, model: Any) -> None:
        """The model was fitted on converted cells. Let it read later ones as the file had them."""
        model.origin_ = self.origin
        for name, quantity in model.reader_.quantities.items():
            if written := self.spellings.get(name):
                quantity.style = written.style
                quantity.own_gaps = written.own_gaps

    def groups_of(self, positions: Ints) -> Ints | None:
        return None if self.groups is None else self.groups[positions]

    def _copies(self) -> Ints | None:
        X, y, _ = self.rows
        objects = [name for name, dtype in X.dtypes.items() if dtype.kind == "O"]
        has_lists = [name for name in objects if infer_dtype(X[name]).startswith("mixed")]
        X = X.astype(dict.fromkeys(has_lists, str))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the model will give them
            rows = FrameReader.of(X).read(X, max_ids=np.inf)
        rows.y = pd.factorize(np.asarray(y))[0].astype(float)
        return find_copies(rows)


def read_table(paths: Sequence[str], options: argparse.Namespace, ranks: bool = False) -> Table:
    """Read the files, and tell the user what was decided. `ranks` says that it is for a ranker."""
    _check_task_options(options)
    sample = _read_sample(paths, options)
    kinds = _feature_kinds(sample.rows, options)
    if not kinds:
        message = f"{paths[0]} has no column to predict from. If it should have, check --sep"
        raise ValueError(message)
    task = "ranking" if ranks else options.task or _task_of_loss(options)
    task = task or guess_task(sample.rows[options.target], has_users=bool(options.user))

    others = {}  # the columns that are read as numbers or dates, though they are no features
    if options.time:
        others[options.time] = kind_of(sample.rows[options.time])
    if options.weight:
        others[options.weight] = "number"
    if task == "regression":
        others[options.target] = "number"
    rows, spellings = _converted(sample, others | kinds, options.decimal)
    time = options.time or _sorted_dates(rows, kinds, task, options)
    if time:
        rows = rows.iloc[_time_order(rows[time] if options.time else rows[time].ffill().bfill())]

    labelled = _label(rows[list(kinds)], rows, task, options)
    describe_task(labelled, task, options)
    describe_columns(labelled.X, kinds)
    if options.task != "clicks":
        no_ids = [name for name in kinds if kinds[name] in ("words", "date")]
        may_be_unique = [*options.user, *options.item, options.time, *no_ids]
        warn_of_suspects(labelled.X, labelled.y, task == "classification", may_be_unique)

    origin = {
        "target": options.target,
        "weight": options.weight,
        "columns": options.columns,
        "task": task,
        "decimal_marks": {
            name: spellings[name].style
            for name in (options.target, options.weight)
            if name in spellings
        },
        "sep": sample.rows.attrs.get("sep"),
        "joined": bool(options.join),
    }
    return Table(
        rows=labelled,
        task=task,
        time=time,
        origin=origin,
        spellings=spellings,
        row_numbers=rows.index,
        n_read=sample.n_read,
        groups=_groups(rows, labelled, options),
    )


def multi_valued_separators(options: argparse.Namespace) -> dict[str, str]:
    """From each --multi-valued COLUMN[=SEP], the column and what separates its values."""
    separators = {}
    for text in options.multi_valued:
        name, _, sep = text.partition("=")
        separators[name.strip()] = sep or "|"
    return separators


def _setting(options: argparse.Namespace, *keys: str) -> str:
    """The text that --set gives to one of these keys, or an empty one."""
    for setting in getattr(options, "set", []):
        key, _, value = setting.partition("=")
        if key.strip() in keys:
            return str(value.strip(" '\""))
    return ""


def _task_of_loss(options: argparse.Namespace) -> str | None:
    """A loss that is named with --set tells the task: counts are no classes for Poisson's."""
    loss = LOSSES.get(_setting(options, "loss", "teacher__loss"))
    if loss is None:
        return None
    return "classification" if loss.link in ("logit", "softmax") else "regression"


def _groups(rows: pd.DataFrame, labelled: Labelled, options: argparse.Namespace) -> Ints | None:
    if options.group is None:
        return None
    column = rows[options.group].loc[labelled.X.index]
    ids = Vocabulary().read(column, max_ids=np.inf).ids
    return as_groups(np.where(is_filled(column), ids, np.nan), len(ids))


def _check_task_options(options: argparse.Namespace) -> None:
    if options.task == "clicks":
        has_both_sides = options.user and options.item
        if options.target or options.weight or options.group or not has_both_sides:
            raise ValueError(
                "--task clicks needs --user and --item, and takes no --target, --weight or "
                "--group. Every row then counts as a click. If a column says which rows were "
                "clicked, make it the --target, and leave --task out"
            )
    elif not options.target:
        raise ValueError(
            "name the column to predict with --target; or for clicks alone, give --task clicks"
        )


def _id_columns(options: argparse.Namespace) -> list[str]:
    """The columns that the options make categories, whatever they hold."""
    return [*options.categorical, *options.user, *options.item, *multi_valued_separators(options)]


def _read_sample(paths: Sequence[str], options: argparse.Namespace) -> Sample:
    """All the rows, or as many as --sample says. Every column that an option names must exist."""
    named = [name for name in (options.target, options.weight, options.time, options.group) if name]
    named += _id_columns(options)
    named += options.text + options.drop
    layout = Layout(
        named,
        columns=options.columns,
        sep=options.sep,
        encoding=options.encoding,
        sheet=options.sheet,
    )
    chunks = read_rows(paths, layout, options.join)
    sample = random_rows(chunks, options.sample, options.target)
    require(sample.rows, named, paths[0])
    return sample


def _feature_kinds(rows: pd.DataFrame, options: argparse.Namespace) -> dict[str, str]:
    """The kind of each column to predict from."""
    named = dict.fromkeys(_id_columns(options), "category") | dict.fromkeys(options.text, "words")
    not_features = {options.target, options.weight, *options.drop}
    if options.group not in named:  # a new group's name would tell the model nothing
        not_features.add(options.group)
    features = [name for name in rows.columns if name not in not_features]
    return {name: named.get(name) or kind_of(rows[name]) for name in features}


def _converted(
    sample: Sample, kinds: dict[str, str], named_mark: str | None
) -> tuple[pd.DataFrame, dict[str, Quantity]]:
    """The rows with true numbers and dates, and the spelling of those in the last file.

    Two files may be written in different styles, so each is converted by itself.
    """
    kinds = {name: kind for name, kind in kinds.items() if kind in STYLES}
    parts = []
    for part in sample.by_file():
        spelling = FileSpelling(named_mark)
        quantities = {name: Quantity(name, kind) for name, kind in kinds.items()}
        parts.append(spelling.convert(part, quantities, learn=True))
    return pd.concat(parts), quantities


def _sorted_dates(
    rows: pd.DataFrame, kinds: dict[str, str], task: str, options: argparse.Namespace
) -> str | None:
    """A column of dates in whose order the rows stand, as an estimator would notice it."""
    dates = rows[[name for name, kind in kinds.items() if kind == "date"]]
    if dates.empty or task == "clicks" or _setting(options, "validation") == "random":
        return None
    timeline = find_timeline(dates, FrameReader.of(dates), time=None, validation=None)
    if timeline is None:
        return None
    say(f"The rows are in the order of {timeline.column!r}, so the last ones will validate.")
    return str(timeline.column)


def _time_order(times: pd.Series) -> Ints:
    try:
        return timeline_of(times).order
    except ValueError as error:
        raise ValueError(f"for --time, {error}") from None


def _label(X: pd.DataFrame, rows: pd.DataFrame, task: str, options: argparse.Namespace) -> Labelled:
    if task == "ranking":
        labelled = Labelled(X, np.ones(len(X)))
    elif task == "clicks":
        X, clicked = with_negatives(X, options.user[0], options.item[0])
        labelled = Labelled(X, clicked)
    else:
        y = rows[options.target] if task == "regression" else as_classes(rows[options.target], [])
        labelled = with_targets(rows, X, y, options.weight)
    if labelled.X.empty:
        raise ValueError(f"no row has a value for {options.target!r}")
    if task == "classification":
        return labelled._replace(y=as_labels(labelled.y))
    return labelled
