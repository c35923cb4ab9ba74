"""The state of the frame reader: each column's name and kind, and each category's values."""

from types import NoneType

from tinygbm.tabular.reading.columns import Vocabulary
from tinygbm.tabular.reading.dates import Calendar
from tinygbm.tabular.reading.frame import FrameReader
from tinygbm.tabular.storage.section import Section, State

KINDS_OF_NUMBER = ("number", "date", "duration")


def reader_state(reader: FrameReader) -> State:
    columns = []
    for name in reader.names:
        vocabulary = reader.categorical.get(name)
        columns.append(
            {
                "name": name,
                "as_number": reader.numeric.get(name),
                "calendar": reader.calendars[name]._asdict() if name in reader.calendars else None,
                "as_category": None if vocabulary is None else _vocabulary_state(vocabulary),
            }
        )
    return {"by_name": reader.by_name, "columns": columns}


def read_reader(section: Section) -> FrameReader:
    reader = FrameReader([], {}, {}, by_name=section.flag("by_name"))
    for column in section.sections("columns"):
        name = column.anything("name")
        column.require(isinstance(name, str | int), "needs text or a number as 'name'")
        reader.names.append(name)
        if not column.is_none("as_number"):
            reader.numeric[name] = column.text("as_number", among=KINDS_OF_NUMBER)
        if not column.is_none("calendar"):
            calendar = column.section("calendar")
            calendar.require(reader.numeric.get(name) == "date", "belongs to no date")
            zone = None if calendar.is_none("zone") else calendar.text("zone")
            reader.calendars[name] = Calendar(zone)
        if not column.is_none("as_category"):
            reader.categorical[name] = _read_vocabulary(column.section("as_category"))
        column.require(name in reader.numeric or name in reader.categorical, "has no kind")
    section.require(len(set(reader.names)) == len(reader.names), "names a column twice")
    return reader


def _vocabulary_state(vocabulary: Vocabulary) -> State:
    """A value's id is its position in the list."""
    return {"separator": vocabulary.separator, "values": list(vocabulary.ids)}


def _read_vocabulary(section: Section) -> Vocabulary:
    separator = None if section.is_none("separator") else section.text("separator")
    section.require(separator != "", "has an empty separator")
    values = section.items("values", str, NoneType)
    ids = {value: position for position, value in enumerate(values)}
    section.require(len(ids) == len(values), "lists a value twice")
    return Vocabulary(separator, ids)
