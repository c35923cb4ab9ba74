"""The state of the frame reader: each column's name and schema."""

from types import NoneType

import numpy as np

from tinygbm.tabular.reading.clock import Clock
from tinygbm.tabular.reading.drift import Usual
from tinygbm.tabular.reading.quantity import Quantity
from tinygbm.tabular.reading.readings import STYLES
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.vocabulary import Digits, Vocabulary, Words
from tinygbm.tabular.rows import Name
from tinygbm.tabular.storage.section import Section, State

VOCABULARIES = {"values": Vocabulary, "words": Words, "digits": Digits}


def reader_state(reader: FrameReader) -> State:
    columns = []
    for name in reader.names:
        quantity = reader.quantities.get(name)
        vocabulary = reader.categorical.get(name)
        columns.append(
            {
                "name": name,
                "as_number": None if quantity is None else _quantity_state(quantity),
                "as_category": None if vocabulary is None else _vocabulary_state(vocabulary),
            }
        )
    usual = [reader.drift.usual.get(name, Usual()) for name in reader.names]
    return {"by_name": reader.by_name, "columns": columns, "usual": np.array(usual, np.float64)}


def read_reader(section: Section) -> FrameReader:
    reader = FrameReader([], {}, {}, by_name=section.flag("by_name"))
    for column in section.sections("columns"):
        name = column.anything("name")
        column.require(isinstance(name, str | int), "needs text or a number as 'name'")
        reader.names.append(name)
        if not column.is_none("as_number"):
            reader.quantities[name] = _read_quantity(column.section("as_number"), name)
        if not column.is_none("as_category"):
            reader.categorical[name] = _read_vocabulary(column.section("as_category"))
        column.require(name in reader.quantities or name in reader.categorical, "has no kind")
    section.require(len(set(reader.names)) == len(reader.names), "names a column twice")

    usual = section.array("usual", np.float64, len(reader.names), len(Usual._fields))
    for name, of_column in zip(reader.names, usual.tolist(), strict=True):
        reader.drift.usual[name] = Usual(*of_column)
    return reader


def _quantity_state(quantity: Quantity) -> State:
    return {
        "kind": quantity.kind,
        "style": quantity.style,
        "own_gaps": quantity.own_gaps,
        "was_empty": quantity.was_empty,
        "last_year": quantity.last_year,
        "zone": quantity.clock.zone,
        "offsets": list(quantity.clock.offsets),
        "has_parts": quantity.has_parts,
    }


def _read_quantity(section: Section, name: Name) -> Quantity:
    kind = section.text("kind", among=list(STYLES))
    zone = None if section.is_none("zone") else section.text("zone")
    section.require(kind == "date" or not section.flag("has_parts"), "has parts, but is no date")
    return Quantity(
        name=name,
        kind=kind,
        style=None if section.is_none("style") else section.text("style", among=STYLES[kind]),
        own_gaps=section.items("own_gaps", str),
        was_empty=section.flag("was_empty"),
        last_year=section.whole("last_year"),
        clock=Clock(zone, tuple(section.items("offsets", int))),
        has_parts=section.flag("has_parts"),
    )


def _vocabulary_state(vocabulary: Vocabulary) -> State:
    """A value's id is its position in the list."""
    return {
        "separator": vocabulary.separator,
        "kind": next(name for name, kind in VOCABULARIES.items() if type(vocabulary) is kind),
        "blank_is_a_gap": vocabulary.blank_is_a_gap,
        "values": list(vocabulary.ids),
    }


def _read_vocabulary(section: Section) -> Vocabulary:
    separator = None if section.is_none("separator") else section.text("separator")
    section.require(separator != "", "has an empty separator")
    values = section.items("values", str, NoneType)
    ids = {value: position for position, value in enumerate(values)}
    section.require(len(ids) == len(values), "lists a value twice")
    kind = VOCABULARIES[section.text("kind", among=VOCABULARIES)]
    return kind(separator, ids, section.flag("blank_is_a_gap"))
