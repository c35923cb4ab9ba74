"""Tell the user how a new table was read: its task, and the kind of each column."""

import argparse

import pandas as pd

from tinygbm_lab.commands.targets import Labelled
from tinygbm_lab.files import say

TITLES = {
    "number": "Numbers",
    "date": "Dates",
    "duration": "Durations",
    "category": "Categories",
    "words": "Words",
}


def describe_task(rows: Labelled, task: str, options: argparse.Namespace) -> None:
    if task == "ranking":
        say(f"{len(rows.X):,} clicks.")
        return
    if task == "clicks":
        n_clicks = rows.y.sum()
        n_negatives = (rows.y == 0).sum()
        say(f"{n_clicks:,} clicks, with {n_negatives:,} unseen pairs as negatives.")
        return
    message = f"{len(rows.X):,} rows. Task: {task} of {options.target!r}"
    if task == "classification":
        counts = pd.Series(rows.y).value_counts()
        sizes = [f"{label}: {count:,}" for label, count in counts.items()]
        message += f" into {len(counts)} classes ({_listed(sizes, most=6)})"
    if not options.task:
        message += " (--task changes that)"
    say(f"{message}.")


def describe_columns(X: pd.DataFrame, kinds: dict[str, str]) -> None:
    for kind, title in TITLES.items():
        names = [name for name in kinds if kinds[name] == kind]
        if kind == "category":
            names = [f"{name} ({X[name].astype(str).nunique():,} values)" for name in names]
        if names:
            say(f"{title}: {_listed(names, most=40)}")


def _listed(items: list[str], most: int) -> str:
    text = ", ".join(items[:most])
    if len(items) > most:
        text += f" and {len(items) - most:,} more"
    return text
