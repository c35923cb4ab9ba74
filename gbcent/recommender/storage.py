"""A ranker's state in the model file: that of a GB-CENT, and its log of clicks."""

import numpy as np

from gbcent.cat_e import Factor
from gbcent.parts import parts_of
from gbcent.recommender.clicks import Pairs
from gbcent.recommender.log import ClickLog
from gbcent.recommender.model import RankerModel
from gbcent.recommender.recency import Calendar, Pace, Recency
from gbcent.recommender.side_columns import Binning
from gbcent.storage import gbcent_state, read_gbcent
from tinygbm.bin import N_BINS
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.storage.rows import read_rows, rows_state
from tinygbm.tabular.storage.section import Section, State


def ranker_state(model: RankerModel) -> State:
    log = model.log
    pace = None
    if model.recency is not None:
        pace = {name: float(value) for name, value in model.recency.pace._asdict().items()}
    return gbcent_state(model) | {
        "click_weight": float(model.click_weight),
        "prior": float(model.penalty),
        "trees_for_new_items": model.trees_for_new_items,
        "users": rows_state(log.users),
        "items": rows_state(log.items),
        "user_numbers": model.user_numbers,
        "binning": model.binning._asdict(),
        "field_weights": model.field_weights,
        "clicks": _pairs_state(log.by_user),
        "clicks_since": _pairs_state(log.since),
        "pace": pace,
        "calendar": None if model.calendar is None else model.calendar._asdict(),
    }


def _pairs_state(pairs: Pairs) -> State:
    ids = {"users": pairs.users.astype(np.int32), "items": pairs.items.astype(np.int32)}
    return pairs._asdict() | ids


def read_ranker(section: Section) -> RankerModel:
    gbcent = read_gbcent(section)
    parts = parts_of(gbcent)
    section.require(parts is not None and type(parts.factor) is Factor, "has no factor term")
    log = _read_log(section)
    binning = _read_binning(section.section("binning"), log.users.numbers.shape[1])
    n_fields = gbcent.columns.n_fields
    fields_fit = len(log.users.fields) == len(log.items.fields) == n_fields - len(binning.numbers)
    section.require(fields_fit, "has the wrong number of fields")

    model = RankerModel(
        **vars(gbcent),
        log=log,
        user_numbers=section.items("user_numbers", int),
        binning=binning,
        field_weights=section.array("field_weights", np.float32, n_fields),
        click_weight=section.number("click_weight"),
        trees_for_new_items=section.flag("trees_for_new_items"),
        penalty=section.number("prior"),
    )
    model.note_grams()
    if not section.is_none("pace"):
        pace = Pace(*map(section.section("pace").number, Pace._fields))
        section.require(pace.half_life > 0, "needs a half-life above 0")
        model.recency = Recency.of(log.pairs, len(log.items), pace)
    if not section.is_none("calendar"):
        calendar = section.section("calendar")
        times = calendar.array("times", np.float64, None)
        calendar.require(len(times) > 0, "has no times")
        model.calendar = Calendar(times, calendar.array("moments", np.float64, len(times)))
    return model


def _read_binning(section: Section, n_numbers: int) -> Binning:
    numbers = section.items("numbers", int)
    section.require(all(0 <= j < n_numbers for j in numbers), "names a number that is not there")
    return Binning(numbers, section.array("edges", np.float64, len(numbers), N_BINS))


def _read_log(section: Section) -> ClickLog:
    users = read_rows(section.section("users"))
    items = read_rows(section.section("items"))
    clicks = _read_pairs(section.section("clicks"), users, items)
    section.require(len(clicks.users) > 0, "has no clicks")
    since = _read_pairs(section.section("clicks_since"), users, items)
    nobody = users.take(np.arange(0))
    return ClickLog.of(users, items, clicks).extended(nobody, nobody, since)


def _read_pairs(section: Section, users: Rows, items: Rows) -> Pairs:
    who = section.indices("users", np.int32, below=len(users)).astype(np.int64)
    what = section.indices("items", np.int32, below=len(items)).astype(np.int64)
    counts = section.array("counts", np.float64, len(who))
    section.require(len(what) == len(who) and (counts > 0).all(), "does not list whole clicks")
    return Pairs(who, what, counts, section.array("moments", np.float64, len(who)))
