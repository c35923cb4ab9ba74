"""Read dates, in the three forms that files have them."""

import pandas as pd

# 2024-12-31, with or without a time.
ISO_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?(?:[T ].*)?"

# 31 Dec 2024, Dec 31, 2024 or 31-Dec-24.
MONTH = "(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
NAMED_DATE = rf"(?:\d\d?[ -]{MONTH}[ -]|{MONTH} \d\d?, )\d{{4}}|\d\d?-{MONTH}-\d\d"

# 31/12/2024 or 12/31/2024: the form does not say which number is the day. 1.2.10 is a version.
NO_VERSION = r"(?!(?:\d\.\d\d?|\d\d\.\d)\.\d\d$)"
YEAR_LAST_DATE = NO_VERSION + r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?:\d{4}|\d\d)(?:,? .*)?"

OFFSET = r":\d\d(?:\.\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)$"


def look_like_dates(texts: pd.Series) -> pd.Series:
    """For each text, whether it has one of the three forms."""
    return texts.str.match(f"(?:{ISO_DATE}|{NAMED_DATE}|{YEAR_LAST_DATE})$")


def read_dates(texts: pd.Series, day_first: dict[str, bool]) -> pd.Series:
    """The texts as times, with NaT for a text that is no date.

    If some have an offset from UTC, the column is in the commonest one. Otherwise it has no zone.

    `day_first` remembers, for each column by name, whether the day comes before the month. It is
    updated when these texts show the order, which takes a day above 12.
    """
    name = str(texts.name)
    numbers = texts.str.extract(f"^{YEAR_LAST_DATE}$").astype(float)
    is_year_last = numbers["first"].notna()
    shows_day_first = bool((numbers["first"] > 12).any())
    shows_month_first = bool((numbers["second"] > 12).any())
    shows_both = shows_day_first and shows_month_first
    if shows_day_first != shows_month_first:
        day_first[name] = shows_day_first
    elif is_year_last.any() and (shows_both or name not in day_first):
        example = texts[is_year_last].iloc[0]
        raise ValueError(
            f"in column {name!r}, is the day or the month first in {example!r}? "
            "Write dates as 2024-12-31"
        )

    dates = pd.to_datetime(texts.mask(is_year_last), format="ISO8601", errors="coerce", utc=True)
    dates = dates.dt.as_unit("us")
    not_iso = is_year_last | texts.str.fullmatch(NAMED_DATE).astype(bool)
    if not_iso.any():
        order = day_first.get(name, False)
        others = pd.to_datetime(
            texts[not_iso], format="mixed", dayfirst=order, errors="coerce", utc=True
        )
        dates = dates.where(~not_iso, others.dt.as_unit("us").reindex(dates.index))

    offsets = texts[dates.notna()].str.extract(OFFSET, expand=False).dropna()
    if offsets.empty:
        return dates.dt.tz_localize(None)
    return dates.dt.tz_convert(pd.Timestamp(f"2000-01-01 00:00{offsets.mode().iloc[0]}").tzinfo)
