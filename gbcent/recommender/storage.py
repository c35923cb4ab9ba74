"""A ranker's state in the model file: that of a GB-CENT, and its log of clicks."""

import numpy as np

from gbcent.cat_e import Factor
from gbcent.parts import parts_of
from gbcent.recommender.clicks import ClickLog, Pairs
from gbcent.recommender.model import RankerModel
from gbcent.storage import gbcent_state, read_gbcent
from tinygbm.tabular.storage.rows import read_rows, rows_state
from tinygbm.tabular.storage.section import Section, State


def ranker_state(model: RankerModel) -> State:
    log = model.log
    return gbcent_state(model) | {
        "click_weight": float(model.click_weight),
        "prior": float(model.penalty),
        "trees_for_new_items": model.trees_for_new_items,
        "users": rows_state(log.users),
        "items": rows_state(log.items),
        "user_numbers": model.user_numbers,
        "clicks": {
            "users": log.pairs.users.astype(np.int32),
            "items": log.pairs.items.astype(np.int32),
            "counts": log.pairs.counts,
        },
    }


def read_ranker(section: Section) -> RankerModel:
    gbcent = read_gbcent(section)
    parts = parts_of(gbcent)
    section.require(parts is not None and type(parts.factor) is Factor, "has no factor term")
    users = read_rows(section.section("users"))
    items = read_rows(section.section("items"))
    fields_fit = len(users.fields) == len(items.fields) == gbcent.columns.n_fields
    section.require(fields_fit, "has the wrong number of fields")

    clicks = section.section("clicks")
    who = clicks.indices("users", np.int32, below=len(users)).astype(np.int64)
    what = clicks.indices("items", np.int32, below=len(items)).astype(np.int64)
    counts = clicks.array("counts", np.float64, len(who))
    clicks.require(len(what) == len(who) > 0 and (counts > 0).all(), "does not list whole clicks")
    return RankerModel(
        **vars(gbcent),
        log=ClickLog(users, items, Pairs(who, what, counts)),
        user_numbers=section.items("user_numbers", int),
        click_weight=section.number("click_weight"),
        trees_for_new_items=section.flag("trees_for_new_items"),
        penalty=section.number("prior"),
    )
