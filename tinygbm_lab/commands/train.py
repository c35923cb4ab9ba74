"""`tinygbm train`: score a trial fit on rows that are held out, then fit on all and save."""

import argparse
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gbcent import GBCENTRanker
from tinygbm.tabular.options import check_options
from tinygbm_lab.commands import clicks
from tinygbm_lab.commands.batches import batches_for
from tinygbm_lab.commands.saved import ModelReader
from tinygbm_lab.commands.scores import Scorecard
from tinygbm_lab.commands.settings import model_for
from tinygbm_lab.commands.table import Table, read_table
from tinygbm_lab.files import report, say
from tinygbm_lab.files.output import check_output
from tinygbm_lab.files.tables import number_rows
from tinygbm_lab.models import make_model

HELD_OUT_SHARE = 0.1
FEWEST_HELD_OUT = 10


def train(options: argparse.Namespace) -> None:
    check_output(options, "model")
    default_name = "gbcent" if options.user else "deepgbm"
    name = options.model or default_name
    ranks = clicks.wants_ranker(options)
    if ranks and options.sample:
        say("A ranker keeps all its clicks in memory, so --sample is not used.")
        options.sample = None
    can_be_updated = hasattr(make_model(name, classes=True), "partial_fit")
    if can_be_updated and options.sample and "-" in options.files:
        raise ValueError("--sample reads the rows twice, so it needs a file and not a pipe")

    table = read_table(options.files, options, ranks=ranks)
    model = model_for(table, name, options, options.set)
    check_options(model)
    if isinstance(model, GBCENTRanker):
        _train_ranker(model, table, options)
    else:
        _train_on_targets(model, name, table, options)
    model.save(options.output)
    say(f"Saved {options.output}")


def _train_on_targets(model: Any, name: str, table: Table, options: argparse.Namespace) -> None:
    _print_validation_score(model, name, table)

    say(f"Training {name} on all {len(table.rows.X):,} rows ...")
    model.fit(table.rows.X, table.rows.y, table.rows.weight, groups=table.groups)
    table.tell(model)
    n_unsampled = table.n_read - len(table.row_numbers)
    if n_unsampled and hasattr(model, "partial_fit"):
        _stream_other_rows(model, table, options)
    elif n_unsampled:
        say(
            f"This model learns from the sample alone, so the other {n_unsampled:,} rows go unused."
        )


def _train_ranker(model: GBCENTRanker, table: Table, options: argparse.Namespace) -> None:
    clicks.print_validation_score(model, table, options)
    say(f"Training the ranker on all {len(table.rows.X):,} clicks ...")
    clicks.fitted(model, table.rows.X)
    table.tell(model)
    clicks.say_what_is_unused(model, table)


def _print_validation_score(model: Any, name: str, table: Table) -> None:
    """Fit a copy of the model, and score it on rows that it never meets.

    The model's own validation rows would flatter it, because they choose its number of steps.
    """
    kept, left_out = table.split(HELD_OUT_SHARE)
    rest = table.part(kept)
    held_out = table.part(left_out)
    n_held_out = len(held_out.X)
    if n_held_out < FEWEST_HELD_OUT or len(pd.unique(rest.y)) < 2:
        say("There are too few rows to hold any out, so there is no validation score.")
        return
    which = f"the last {n_held_out:,}" if table.in_time_order else f"{n_held_out:,}"
    say(f"Trying {name} with {which} rows held out ...")
    trial = model.unfitted_copy()
    trial.set_params(refit=table.in_time_order and model.refit)
    trial.fit(rest.X, rest.y, rest.weight, groups=table.groups_of(kept))
    report(f"Validation: {Scorecard(trial, [held_out]).line()}")
    if trial.n_classes and len(pd.unique(held_out.y)) == 1:
        say("The held-out rows are all of one class, so these scores say little.")


def _stream_other_rows(model: Any, table: Table, options: argparse.Namespace) -> None:
    """Let the model learn the rows that were not in its sample."""
    reader = ModelReader(model, options)
    for rows in batches_for(model, map(reader.labelled, _other_rows(reader, table, options))):
        # They are training rows like those of the sample, which nobody judged either.
        model.partial_fit(rows.X, rows.y, sample_weight=rows.weight, force=True)


def _other_rows(
    reader: ModelReader, table: Table, options: argparse.Namespace
) -> Iterator[pd.DataFrame]:
    n_seen = 0
    for chunk in reader.chunks(options.files):
        # The sample's rows are numbered across all the files, and a chunk's within its own.
        row_numbers = number_rows(chunk, n_before=n_seen).index
        n_seen += len(chunk)
        others = chunk[~row_numbers.isin(table.row_numbers)]
        if len(others):
            yield others
        say(f"Streamed {n_seen:,} of {table.n_read:,} rows.")
