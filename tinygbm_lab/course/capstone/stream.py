"""Which flights a model learns from, and which it is scored on."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import pandas as pd

from tinygbm_lab.course.flights import days_of
from tinygbm_lab.course.kit import Ints
from tinygbm_lab.data import load_flights

__all__ = ["Batch", "Stream", "practice"]

# Practice has as many flights as the final, so a model needs as much time and memory in both.
N_HISTORY = 40_000
N_LATER = 20_000


class Batch(NamedTuple):
    X: pd.DataFrame
    y: Ints  # 1 if the flight arrived more than 15 minutes late


class Stream(NamedTuple):
    name: str
    history: Batch  # known from the start
    later: Batch  # to be predicted

    def days(self) -> Iterator[Batch]:
        """The later flights, a day at a time."""
        X, y = self.later
        for rows in X.groupby("day").indices.values():
            yield Batch(X.iloc[rows].reset_index(drop=True), y[rows])


def practice() -> Stream:
    """Learn January to April, and predict May to August. It is the same each time."""
    return _stream("May to August", seed=0, first_month=5, last_month=8)


def final(seed: int) -> Stream:
    """Learn January to August, and predict September to December."""
    name = f"September to December, seed {seed}"
    # Reading the whole year takes as much memory as a model may. Only a process that ends gives all
    # of that back, and Gradescope has too little for both.
    with ProcessPoolExecutor(1, get_context("spawn")) as reader:
        return reader.submit(_stream, name, seed, first_month=9, last_month=12).result()


def _stream(name: str, seed: int, first_month: int, last_month: int) -> Stream:
    X, late, month = load_flights()
    X["day"] = days_of(X)
    rng = np.random.default_rng(seed)

    def drawn_from(first: int, last: int, n_rows: int) -> Batch:
        of_months = np.flatnonzero((first <= month) & (month <= last))
        rows = np.sort(rng.choice(of_months, n_rows, replace=False))
        return Batch(X.iloc[rows].reset_index(drop=True), late[rows])

    history = drawn_from(1, first_month - 1, N_HISTORY)
    return Stream(name, history, drawn_from(first_month, last_month, N_LATER))
