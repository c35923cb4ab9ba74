"""All that follows from whether a table's rows are in time order.

A model that is fitted on the past is used on the future. Training should be like that use: it is
judged on the last rows, and a row's features are made from earlier rows only.
"""

from typing import NamedTuple

MOST_HIDDEN = 0.2  # of the rows before it, a training row may not see this latest share


class Order(NamedTuple):
    # How the trees read a category. If there are several ways, the validation rows choose.
    encodings: tuple[tuple[str, ...], ...]
    # The share of the features that a tree may use, if some are made from categories.
    colsample: float
    # The share of the validation loss that combinations of columns must save.
    margin: float
    # Whether sums and differences of two numbers are searched for, if there are categories too.
    adds_pairs: bool
    # Whether the refit also grows the rounds that came after the best one.
    grows_on: bool
    # The most rows in a network's batch, on a large table.
    largest_batch: int
    # The factor by which new rows' errors are expected to exceed those of the validation rows.
    widening: float


SHUFFLED = Order(
    encodings=(("mean", "count", "one-hot"),),
    colsample=0.3,  # those features overlap, so a tree needs only some of them
    margin=0.0,
    adds_pairs=True,
    grows_on=False,
    largest_batch=512,
    widening=1.0,
)

# Some categories keep their character for years, as a shop's departments do. Trees then do best
# with features that never move, and so always name the same category. Others come and go, or
# change from week to week, and need features that follow them.
STEADY = ("id", "early")
MOVING = (*STEADY, "detrended", "recent", "share")

IN_TIME = Order(
    encodings=(MOVING, STEADY),
    colsample=0.5,  # or too few trees would get the time itself
    margin=0.02,  # the last rows are one stretch of time, on which a smaller lead is often luck
    adds_pairs=False,  # on such tables, those that a hasty fit liked did harm later
    grows_on=True,  # if the last rows differ from the earlier ones, stopping comes too soon
    largest_batch=256,  # training may stop after an epoch or two, so those need their steps
    widening=1.15,  # the future has surprises that no one stretch of the past shows
)
