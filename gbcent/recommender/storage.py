"""A ranker's state in the model file: that of a GB-CENT, and its log of clicks."""

import numpy as np

from gbcent.cat_e import Factor
from gbcent.parts import parts_of
from gbcent.recommender.clicks import ClickLog, Pairs
from gbcent.recommender.model import RankerModel
from gbcent.storage import gbcent_state, read_gbcent
from tinygbm.tabular.rows import Field, Rows
from tinygbm.tabular.storage.section import Section, State


def ranker_state(model: RankerModel) -> State:
    log = model.log
    return gbcent_state(model) | {
        "click_weight": float(model.click_weight),
        "prior": float(model.prior),
        "trees_for_new_items": model.trees_for_new_items,
        "users": _rows_state(log.users),
        "items": _rows_state(log.items),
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
    users = _read_rows(section.section("users"), gbcent.columns.n_fields)
    items = _read_rows(section.section("items"), gbcent.columns.n_fields)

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
        prior=section.number("prior"),
    )


def _rows_state(rows: Rows) -> State:
    fields = []
    for field in rows.fields:
        sizes = field.sizes.astype(np.int32)
        fields.append({"ids": field.ids, "sizes": sizes, "multi_valued": field.multi_valued})
    return {"numbers": np.ascontiguousarray(rows.numbers), "fields": fields}


def _read_rows(section: Section, n_fields: int) -> Rows:
    numbers = section.array("numbers", np.float64, None, None)
    fields = []
    for field in section.sections("fields"):
        ids = field.array("ids", np.int32, None)
        sizes = field.indices("sizes", np.int32, below=len(ids) + 1)
        multi_valued = field.flag("multi_valued")
        fits = len(sizes) == len(numbers) and sizes.sum() == len(ids)
        field.require(fits and (multi_valued or (sizes == 1).all()), "has the wrong sizes")
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        fields.append(Field(ids, offsets, multi_valued))
    section.require(len(fields) == n_fields, "has the wrong number of fields")
    return Rows(numbers, fields)
