"""Read a new table for `train` or `compare`, and work out its task and its columns' kinds."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gbcent import with_negatives
from tinygbm.runtime import Ints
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

    def part(self, positions: Ints) -> Labelled:
        X, y, weight = self.rows
        if weight is not None:
            weight = weight[positions]
        return Labelled(X.iloc[positions], np.asarray(y)[positions], weight)

    def split(self, share: float) -> tuple[Labelled, Labelled]:
        """Hold out this share of the rows: the last if they are in time order, else random ones.

        Returns the rest, and the rows that are held out.
        """
        n_rows = len(self.rows.X)
        if self.in_time_order:
            order = np.arange(n_rows)
        else:
            order = np.random.default_rng(0).permutation(n_rows)
        n_rest = n_rows - int(share * n_rows)
        rest = np.sort(order[:n_rest])
        held_out = np.sort(order[n_rest:])
        return self.part(rest), self.part(held_out)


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

    task = options.task or guess_task(rows[options.target], cells, has_users=bool(options.user))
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
        "joined": bool(options.join),
    }
    return Table(
        rows=labelled,
        task=task,
        in_time_order=bool(options.time),
        origin=origin,
        row_numbers=rows.index,
        n_read=n_read,
    )


def multi_valued_separators(options: argparse.Namespace) -> dict[str, str]:
    """From each --multi-valued COLUMN[=SEP], the column and what separates its values."""
    separators = {}
    for text in options.multi_valued:
        name, _, sep = text.partition("=")
        separators[name.strip()] = sep or "|"
    return separators


def _check_task_options(options: argparse.Namespace) -> None:
    if options.task == "clicks":
        has_both_sides = options.user and options.item
        if options.target or options.weight or not has_both_sides:
            message = "--task clicks needs --user and --item, and takes no --target or --weight"
            raise ValueError(message)
    elif not options.target:
        raise ValueError(
            "name the column to predict with --target; or for clicks alone, give --task clicks"
        )


def _id_columns(options: argparse.Namespace) -> list[str]:
    """The columns that the options make categories, whatever they hold."""
    return [*options.categorical, *options.user, *options.item, *multi_valued_separators(options)]


def _read_sample(paths: Sequence[str], options: argparse.Namespace) -> Sample:
    """All the rows, or as many as --sample says. Every column that an option names must exist."""
    named = [name for name in (options.target, options.weight, options.time) if name]
    named += _id_columns(options)
    named += options.drop
    layout = Layout(named, columns=options.columns, sep=options.sep, encoding=options.encoding)
    chunks = read_rows(paths, layout, options.join)
    sample = random_rows(chunks, options.sample, options.target)
    require(sample.rows, named, paths[0])
    return sample


def _feature_kinds(rows: pd.DataFrame, cells: Cells, options: argparse.Namespace) -> dict[str, str]:
    """The kind of each column to predict from."""
    ids = _id_columns(options)
    not_features = {options.target, options.weight, *options.drop}
    kinds = {}
    for name in rows:
        if name not in not_features:
            kinds[name] = "category" if name in ids else cells.kind(rows[name])
    return kinds


def _features(rows: pd.DataFrame, kinds: dict[str, str], cells: Cells) -> pd.DataFrame:
    converted = cells.convert(rows, kinds)
    X = pd.DataFrame({name: converted.get(name, rows[name]) for name in kinds})
    # The columns that are still text are the categories.
    return X.apply(lambda column: as_categories(column) if is_text(column) else column)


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
