"""What `train`, `update` and `evaluate` do with a ranker, whose rows are clicks with no target."""

import argparse
import json
import warnings
from typing import Any

import pandas as pd

from gbcent import GBCENTClassifier, GBCENTRanker, cut_at_one_moment, hold_out_latest
from tinygbm_lab.commands.saved import ModelReader
from tinygbm_lab.commands.settings import read_setting
from tinygbm_lab.commands.table import Table
from tinygbm_lab.files import report, say

HELD_OUT_SHARE = 0.1
FEWEST_CLICKS = 100  # for a score


def wants_ranker(options: argparse.Namespace) -> bool:
    """Other models learn clicks with sampled negatives. So does GB-CENT, if --set asks for that."""
    if options.task != "clicks" or options.model not in (None, "gbcent", "cat_e"):
        return False
    of_classifier = GBCENTClassifier().get_params().keys() - GBCENTRanker().get_params().keys()
    for text in options.set:
        key, value = read_setting(text)
        if key in of_classifier or (key, value) in [("variant", "cat_nt"), ("id_prior", 0)]:
            say(f"A ranker has no {key}={value}, so this trains a classifier on sampled negatives.")
            return False
    return True


def print_validation_score(model: GBCENTRanker, table: Table, options: argparse.Namespace) -> None:
    """Fit a copy of the model, and score it on clicks that it never meets."""
    clicks = table.rows.X
    user, item = options.user[0], options.item[0]
    if table.in_time_order:
        which = "the last tenth of the"
        try:
            rest, held_out = cut_at_one_moment(clicks, model.time, HELD_OUT_SHARE)
        except ValueError as error:
            say(f"There is no validation score, since {error}.")
            return
    else:
        which = "some of each user's"
        shuffled = clicks.sample(frac=1, random_state=0)
        rest, held_out = hold_out_latest(shuffled, user, item, fraction=HELD_OUT_SHARE)
    n_pairs = len(clicks.drop_duplicates([user, item]))
    if len(rest) < FEWEST_CLICKS or len(rest.drop_duplicates([user, item])) == n_pairs:
        say("There are too few clicks to hold any out, so there is no validation score.")
        return
    say(f"Trying the ranker with {which} clicks held out, {len(held_out):,} in all ...")
    trial = fitted(model.unfitted_copy(), rest)
    report(f"Validation: {_line(trial.evaluate(held_out))}")


def fitted(model: GBCENTRanker, clicks: pd.DataFrame) -> GBCENTRanker:
    with warnings.catch_warnings():  # `say_what_is_unused` has it in the command's words
        warnings.filterwarnings("ignore", "the column.* are not used")
        return model.fit(clicks)


def say_what_is_unused(model: GBCENTRanker, table: Table) -> None:
    unused = [name for name in table.rows.X if name not in model.reader_.names]
    if unused:
        say(
            f"Not used: {unused}. They describe neither user nor item, or only repeat an id. "
            "To use one, name it in --user, --item or --time."
        )


def evaluate_ranker(model: GBCENTRanker, options: argparse.Namespace) -> None:
    clicks = _read_clicks(model, [options.file], options)
    scores = model.evaluate(clicks, options.k)
    if options.json:
        print(json.dumps({"rows": len(clicks), **scores.to_dict("index")}, indent=1))
        return
    print(f"{len(clicks):,} clicks\n")
    print(scores.to_string(float_format="{:.4f}".format))


def update_ranker(model: GBCENTRanker, options: argparse.Namespace) -> str:
    """Learn the files' clicks. Returns a line on how well the model had predicted them."""
    clicks = _read_clicks(model, options.files, options)
    n_updates = len(model.updates_)
    model.partial_fit(clicks, force=options.force)
    if len(model.updates_) == n_updates:
        return f"Learnt 0 of these {len(clicks):,} clicks."
    line = model.updates_.iloc[-1]
    return (
        f"Learnt {line['rows']:,.0f} of these {len(clicks):,} clicks. Before that, their AUC "
        f"against random items was {line['AUC']:.4g}."
    )


def _read_clicks(model: Any, paths: list[str], options: argparse.Namespace) -> pd.DataFrame:
    """All at once: a ranking is judged user by user."""
    reader = ModelReader(model, options)
    return pd.concat([reader.features(chunk) for chunk in reader.chunks(paths)])


def _line(scores: pd.DataFrame) -> str:
    parts = []
    for metric, row in scores.iterrows():
        rivals = ", ".join(f"{name}: {score:.4g}" for name, score in row.drop("model").items())
        parts.append(f"{metric} {row['model']:.4g} ({rivals})")
    return ", ".join(parts)
