"""Example data. It all comes from packages that pip installs, so nothing is downloaded in use.

The flights come with tinygbm. The other tables need its extra `lessons`.
"""

from tinygbm_lab.data.flights import Flights, load_flights
from tinygbm_lab.data.groceries import load_first_purchases, load_groceries
from tinygbm_lab.data.small_tables import (
    load_caravans,
    load_crash,
    load_films,
    load_houses,
    load_texas,
)

__all__ = [
    "Flights",
    "load_caravans",
    "load_crash",
    "load_films",
    "load_first_purchases",
    "load_flights",
    "load_groceries",
    "load_houses",
    "load_texas",
]
