"""The state of some rows' cells."""

import numpy as np

from tinygbm.tabular.rows import UNSEEN, Field, Rows
from tinygbm.tabular.storage.section import Section, State


def rows_state(rows: Rows) -> State:
    fields = []
    for field in rows.fields:
        sizes = field.sizes.astype(np.int32)
        fields.append({"ids": field.ids, "sizes": sizes, "multi_valued": field.multi_valued})
    return {"numbers": np.ascontiguousarray(rows.numbers), "fields": fields}


def read_rows(section: Section) -> Rows:
    numbers = section.array("numbers", np.float64, None, None)
    fields = []
    for field in section.sections("fields"):
        ids = field.indices("ids", np.integer, below=2**31, low=UNSEEN).astype(np.int32)
        sizes = field.indices("sizes", np.integer, below=len(ids) + 1)
        multi_valued = field.flag("multi_valued")
        fits = len(sizes) == len(numbers) and sizes.sum() == len(ids)
        field.require(fits and (multi_valued or (sizes == 1).all()), "has the wrong sizes")
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        fields.append(Field(ids, offsets, multi_valued))
    return Rows(numbers, fields)
