"""Read one file's numbers and dates by their columns' schemas.

A file says more than its cells do. It has one decimal mark and one order of day and month, which
need not be those of training. So each file's *style* is found first, and the schema does the rest.
"""

from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd

from tinygbm.tabular.reading.quantity import Quantity
from tinygbm.tabular.reading.readings import Readings, shown_styles
from tinygbm_lab.files import say


@dataclass
class FileSpelling:
    """Serves one file, and those that are joined to it, from chunk to chunk."""

    named_mark: str | None  # from --decimal
    training_sep: str | None = None
    styles: dict[str, str] = field(default_factory=dict)  # for each column, once it is known

    def convert(
        self, chunk: pd.DataFrame, quantities: dict[str, Quantity], learn: bool = False
    ) -> pd.DataFrame:
        """The chunk, with true numbers, dates and durations in place of these columns' text.

        With `learn`, these are training rows, and the quantities note how they were written.
        """
        main = (None, chunk.attrs.get("sep"))
        joined = chunk.attrs.get("joined", {})  # by column: its file, and that file's separator
        by_file: dict[Any, dict[str, Readings]] = {}
        for name, quantity in quantities.items():
            if chunk[name].dtype.kind not in "fiubmM" or quantity.was_empty:
                of_file = by_file.setdefault(joined.get(name, main), {})
                of_file[name] = quantity.readings(chunk[name])

        columns: dict[Any, Any] = dict(chunk.items())
        for source, table in by_file.items():
            for name, shown in shown_styles(table).items():
                quantity = quantities[name]
                style = self.styles.get(name)
                style = style or self._style(quantity, table[name], shown, source, main)
                if style:
                    self.styles[name] = style
                elif table[name].unclear:
                    raise quantity.doubt(table[name].unclear[0])
                if learn:
                    table[name] = quantity.learn(chunk[name], table[name], style)
                    quantity.style = style if style == self.named_mark else quantity.style
                _point_out_units(chunk, name, table[name])
                values = replace(quantity, style=style).choose(table[name], chunk.index)
                columns[name] = _typed(values, table[name])
        return pd.DataFrame(columns, index=chunk.index)

    def _style(
        self, quantity: Quantity, readings: Readings, shown: str | None, source: Any, main: Any
    ) -> str | None:
        """The first that is known of: what the user says, the file shows, and training had."""
        if quantity.kind != "number":
            return shown or (quantity.style if readings.unclear else None)
        if source == main and self.named_mark:
            return self.named_mark
        if shown or not readings.unclear:
            return shown

        # A file with the same separator is likely to come from the same program.
        _, sep = source
        as_named = self.named_mark if sep == main[1] else None
        is_like_training = source != main or None in (sep, self.training_sep)
        as_in_training = quantity.style if is_like_training or sep == self.training_sep else None
        usual = None if sep == ";" else readings.usual_style()
        return as_named or as_in_training or usual or self.named_mark


def _typed(values: Any, readings: Readings) -> Any:
    if readings.kind == "number":
        return values
    if readings.kind == "duration":
        return values.astype("timedelta64[us]")
    times = pd.DatetimeIndex(values.astype("datetime64[us]"))
    offsets = readings.offsets[readings.codes]
    if np.isnan(offsets).all():
        return times
    with_offsets = times.to_numpy(object)  # no dtype of pandas lets each time keep its own
    for offset in np.unique(offsets[~np.isnan(offsets)]):
        zone = timezone(timedelta(microseconds=offset))
        with_offsets[offsets == offset] = times[offsets == offset].tz_localize(zone).astype(object)
    return pd.Index(with_offsets, dtype=object)


def _point_out_units(chunk: pd.DataFrame, name: str, readings: Readings) -> None:
    odd = readings.odd()
    if odd and "first_line" in chunk.attrs and list(chunk.index[readings.rows_with(odd)]) == [1]:
        line = chunk.attrs["first_line"]
        say(
            f"Only the first row has text in {name!r}. If line {line} is a row of units, delete it."
        )
