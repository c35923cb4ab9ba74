"""The state of an estimator's trend and of its intervals."""

import math
from dataclasses import asdict

import numpy as np

from tinygbm.intervals import Intervals
from tinygbm.storage import read_tree_model, tree_model_state
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.storage.section import Section, State
from tinygbm.tabular.trend import Trend


def trend_state(trend: Trend) -> State:
    return asdict(trend)


def read_trend(section: Section, reader: FrameReader) -> Trend:
    column = section.anything("column")
    section.require(column in reader.quantities, "needs a column of numbers or dates")
    return Trend(
        column,
        slope=section.number("slope"),
        first=section.number("first"),
        last=section.number("last"),
        end=section.number("end"),
        is_taken_off=section.flag("is_taken_off"),
        carried=section.number("carried"),
    )


def intervals_state(intervals: Intervals) -> State:
    return {
        "spreads": [tree_model_state(model) for model in intervals.spreads],
        "surprises": intervals.surprises,
        "can_be_negative": intervals.floor < 0,
    }


def read_intervals(section: Section) -> Intervals:
    spreads = [read_tree_model(model) for model in section.sections("spreads")]
    surprises = section.array("surprises", np.float64, None)
    section.require(spreads and len(surprises), "is empty")
    return Intervals(spreads, surprises, -math.inf if section.flag("can_be_negative") else 0.0)
