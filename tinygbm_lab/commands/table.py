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
from tinygbm_lab.commands.sampling import Sample, random_rows
from tinygbm_lab.commands.source import read_rows, require
from tinygbm_lab.commands.summary import describe_columns, describe_task
from tinygbm_lab.commands.suspects import warn_of_suspects
from tinygbm_lab.commands.targets import Labelled, as_labels, guess_task, with_targets
from tinygbm_lab.files.categories import as_categories
from tinygbm_lab.files.cells import Cells, is_text
from tinygbm_lab.files.header import Layout


@dataclass
class Table:
    rows: Labelled
    task: str  # "classification", "regression", "ranking", or "clicks" with sampled negatives
    in_time_order: bool
    origin: dict[str, Any]  # how the files were read, for the model to remember
    row_numbers: pd.Index  # which of the files' rows were taken, counted from 1
    n_read: int  # how many rows the files have
    groups: Ints | None = None  # from --group, for each of `rows`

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
    rows, n_read = _read_sample(paths, options)

    cells = Cells(options.decimal)
    kinds = _feature_kinds(rows, cells, options)
    if not kinds:
        message = f"{paths[0]} has no column to predict from. If it should have, check --sep"
        raise ValueError(message)
    time_kind = cells.kind(rows[options.time]) if options.time else None
    X = _features(rows, kinds, cells)
    if time_kind is not None:
        order = _time_order(rows, options.time, time_kind, cells)
        X = X.iloc[order]
        rows = rows.iloc[order]

    task = options.task or _task_of_loss(options)
    task = task or guess_task(rows[options.target], cells, has_users=bool(options.user))
    if ranks:
        task = "ranking"
    labelled = _label(X, rows, task, cells, options)
    describe_task(labelled, task, options)
    describe_columns(labelled.X, kinds)
    if options.task != "clicks":
        may_be_unique = [*options.user, *options.item, options.time]
        warn_of_suspects(labelled.X, labelled.y, task == "classification", may_be_unique)

    origin = {
        "target": options.target,
        "weight": options.weight,
        "columns": options.columns,
        "task": task,
        "day_first": cells.day_first,
        "decimal_marks": cells.marks_to_remember(),
        "sep": rows.attrs.get("sep"),
        "joined": bool(options.join),
    }
    return Table(
        rows=labelled,
        task=task,
        in_time_order=bool(options.time),
        origin=origin,
        row_numbers=rows.index,
        n_read=n_read,
        groups=_groups(rows, labelled, options),
    )


def multi_valued_separators(options: argparse.Namespace) -> dict[str, str]:
    """From each --multi-valued COLUMN[=SEP], the column and what separates its values."""
    separators = {}
    for text in options.multi_valued:
        name, _, sep = text.partition("=")
        separators[name.strip()] = sep or "|"
    return separators


def _task_of_loss(options: argparse.Namespace) -> str | None:
    """A loss that is named with --set tells the task: counts are no classes for Poisson's."""
    for setting in getattr(options, "set", []):
        key, _, value = setting.partition("=")
        loss = LOSSES.get(value.strip(" '\""))
        if key.strip() in ("loss", "teacher__loss") and loss is not None:
            return "classification" if loss.link in ("logit", "softmax") else "regression"
    return None


def _groups(rows: pd.DataFrame, labelled: Labelled, options: argparse.Namespace) -> Ints | None:
    if options.group is None:
        return None
    values = as_categories(rows[options.group]).loc[labelled.X.index]
    return as_groups(values, len(values))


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
    named += options.drop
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


def _feature_kinds(rows: pd.DataFrame, cells: Cells, options: argparse.Namespace) -> dict[str, str]:
    """The kind of each column to predict from."""
    ids = _id_columns(options)
    not_features = {options.target, options.weight, *options.drop}
    if options.group not in ids:  # a new group's name would tell the model nothing
        not_features.add(options.group)
    kinds = {}
    for name in rows:
        if name not in not_features:
            kinds[name] = "category" if name in ids else cells.kind(rows[name])
    return kinds


def _features(rows: pd.DataFrame, kinds: dict[str, str], cells: Cells) -> pd.DataFrame:
    converted = cells.convert(rows, kinds)
    columns = {name: converted[name] if name in converted else rows[name] for name in kinds}
    # The columns that are still text are the categories.
    texts = {name: as_categories(column) for name, column in columns.items() if is_text(column)}
    return pd.DataFrame(columns | texts)


def _time_order(rows: pd.DataFrame, name: str, kind: str, cells: Cells) -> pd.Index:
    """The rows' positions, sorted by the column `name`."""
    converted = cells.convert(rows, {name: kind})
    times = converted.get(name, rows[name])
    if kind == "category" or times.isna().any():
        message = f"--time needs a number or a date such as 2024-12-31 in every row of {name!r}"
        raise ValueError(message)
    return times.reset_index(drop=True).sort_values(kind="stable").index


def _label(
    X: pd.DataFrame, rows: pd.DataFrame, task: str, cells: Cells, options: argparse.Namespace
) -> Labelled:
    if task == "ranking":
        labelled = Labelled(X, np.ones(len(X)))
    elif task == "clicks":
        X, clicked = with_negatives(X, options.user[0], options.item[0])
        labelled = Labelled(X, clicked)
    else:
        classes: list[Any] | None = None if task == "regression" else []
        labelled = with_targets(X, rows, options.target, options.weight, classes, cells)
    if labelled.X.empty:
        raise ValueError(f"no row has a value for {options.target!r}")
    if task == "classification":
        return labelled._replace(y=as_labels(labelled.y))
    return labelled
