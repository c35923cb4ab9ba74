"""Ratings: MovieLens from a folder of your own, and a generated table whose effects are known."""

import csv
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tinygbm.runtime import Floats, Ints

__all__ = ["MovieLens", "Ratings", "load_movielens", "make_ratings"]

RATING_COLUMNS = {"userId": int, "movieId": int, "rating": float, "timestamp": int}
MOVIE_COLUMNS = {"movieId": int, "title": str, "genres": str}
YEAR_IN_TITLE = r"\((\d{4})\)\s*$"

# The 100K edition has a column of 0 and 1 for each of these, after five columns about the film.
GENRES_OF_100K = [
    *["unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"],
    *["Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery"],
    *["Romance", "Sci-Fi", "Thriller", "War", "Western"],
]

GENRES = ["action", "comedy", "drama", "horror", "romance", "western"]
N_TASTES = 3  # the length of the hidden vectors that say which user likes which film


class MovieLens(NamedTuple):
    ratings: pd.DataFrame  # userId, movieId, rating, timestamp, and the film's columns as below
    movies: pd.DataFrame  # movieId, title, genres (separated by "|") and year


def load_movielens(folder: str | os.PathLike[str]) -> MovieLens:
    """Read an unzipped download from https://grouplens.org/datasets/movielens/.

    Its licence keeps it out of this package. This takes the editions with `ratings.csv` and
    `movies.csv` (latest, 20M, 25M, 32M), compressed or not, those with `ratings.dat` and
    `movies.dat` (1M, 10M), and that with `u.data` and `u.item` (100K). The data are by F. Maxwell
    Harper and Joseph A. Konstan: "The MovieLens Datasets: History and Context" (2015).
    """
    folder = Path(folder)
    if (folder / "u.data").exists():
        ratings = _read_file(
            folder / "u.data", RATING_COLUMNS, sep="\t", names=list(RATING_COLUMNS)
        )
        movies = _read_100k_movies(folder / "u.item")
    else:
        ratings = _read(folder, "ratings", RATING_COLUMNS)
        movies = _read(folder, "movies", MOVIE_COLUMNS)
    if movies["movieId"].duplicated().any():
        raise ValueError(f"the movies file in {folder} lists a movieId twice")
    movies["year"] = movies["title"].str.extract(YEAR_IN_TITLE, expand=False).astype(float)
    return MovieLens(ratings.merge(movies, on="movieId", how="left"), movies)


def _read(folder: Path, name: str, types: dict[str, type]) -> pd.DataFrame:
    found = [*sorted(folder.glob(f"{name}.csv*")), *folder.glob(f"{name}.dat")]
    if not found:
        raise FileNotFoundError(
            f"{folder} has no {name}.csv or {name}.dat: name the folder that the download unzips to"
        )
    path = found[0]
    if path.suffix != ".dat":
        return _read_file(path, types, usecols=list(types), encoding="utf-8-sig")
    if name == "ratings":
        # These hold only numbers, so pandas's fast reader can take "::" as two separators.
        names = ["userId", "gap 1", "movieId", "gap 2", "rating", "gap 3", "timestamp"]
        return _read_file(path, types, sep=":", names=names, usecols=list(types))
    is_1m_edition = (folder / "users.dat").exists()
    encoding = "latin-1" if is_1m_edition else "utf-8"
    return _read_file(path, types, names=list(types), sep="::", engine="python", encoding=encoding)


def _read_100k_movies(path: Path) -> pd.DataFrame:
    types = {"movieId": int, "title": str} | dict.fromkeys(GENRES_OF_100K, int)
    names = ["movieId", "title", "release", "video release", "address", *GENRES_OF_100K]
    films = _read_file(
        path, types, sep="|", names=names, encoding="latin-1", quoting=csv.QUOTE_NONE
    )
    has_genre = films[GENRES_OF_100K].to_numpy(bool)
    genres = ["|".join(np.array(GENRES_OF_100K)[row]) for row in has_genre]
    return films[["movieId", "title"]].assign(genres=genres)


def _read_file(path: Path, types: dict[str, Any], **options: Any) -> pd.DataFrame:
    try:
        return pd.read_csv(path, dtype=types, **options)[list(types)]
    except ValueError as error:
        message = f"{path} is not as MovieLens publishes it, with {', '.join(types)}: {error}"
        raise ValueError(message) from None


class Ratings(NamedTuple):
    X: pd.DataFrame  # user, item, genres, year and minutes
    stars: Floats
    users: pd.DataFrame  # user, and what was planted: column, threshold and step
    items: pd.DataFrame  # item, genres, year and minutes


def make_ratings(
    n_ratings: int = 20_000, n_users: int = 100, n_items: int = 500, seed: int = 0
) -> Ratings:
    """Generated ratings, made of biases, tastes for items and genres, noise and planted steps.

    Each user has one effect of a number: they add `step` to the films whose `column` is above
    `threshold`, which is just what a user's tree can find. No user rates a film twice, and some
    films are rated far more often than others.
    """
    if min(n_ratings, n_users, n_items) < 1 or n_ratings > n_users * n_items // 2:
        message = "the sizes must be positive, and n_ratings at most half of n_users × n_items"
        raise ValueError(message)
    rng = np.random.default_rng(seed)
    has_genre = _draw_genres(n_items, rng)
    items = _draw_items(has_genre, rng)
    users = _draw_users(n_users, rng)
    user, item = _draw_pairs(n_ratings, n_users, n_items, rng)
    raters = users.iloc[user].reset_index(drop=True)
    films = items.iloc[item].reset_index(drop=True)

    taste = rng.normal(0, 0.5, (n_users, N_TASTES))
    appeal = rng.normal(0, 0.4, (n_items, N_TASTES))
    genre_appeal = rng.normal(0, 0.25, (len(GENRES), N_TASTES))
    appeal += has_genre @ genre_appeal
    liking = (taste[user] * appeal[item]).sum(axis=1)

    user_bias = rng.normal(0, 0.3, n_users)
    item_bias = rng.normal(0, 0.3, n_items)
    biases = user_bias[user] + item_bias[item]
    noise = rng.normal(0, 0.3, n_ratings)
    stars = 3 + biases + liking + _planted_steps(raters, films) + noise

    X = pd.concat([raters[["user"]], films], axis=1)
    return Ratings(X, stars, users, items)


def _draw_genres(n_items: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Which film has which genre: (items, genres). Each film has at least one."""
    has_genre = rng.random((n_items, len(GENRES))) < 0.2
    sure_genre = rng.integers(len(GENRES), size=n_items)
    has_genre[np.arange(n_items), sure_genre] = True
    return has_genre


def _draw_items(has_genre: NDArray[np.bool_], rng: np.random.Generator) -> pd.DataFrame:
    n_items = len(has_genre)
    columns = {
        "item": [f"film {i}" for i in range(n_items)],
        "genres": ["|".join(np.array(GENRES)[row]) for row in has_genre],
        "year": rng.integers(1950, 2020, n_items),
        "minutes": rng.integers(70, 180, n_items),
    }
    return pd.DataFrame(columns)


def _draw_users(n_users: int, rng: np.random.Generator) -> pd.DataFrame:
    cares_for_year = rng.random(n_users) < 0.5
    year = rng.integers(1970, 2000, n_users)
    minutes = rng.integers(100, 150, n_users)
    direction = rng.choice([-1, 1], n_users)
    size = rng.uniform(0.8, 1.4, n_users)
    columns = {
        "user": [f"user {u}" for u in range(n_users)],
        "column": np.where(cares_for_year, "year", "minutes"),
        "threshold": np.where(cares_for_year, year, minutes) + 0.5,
        "step": direction * size,
    }
    return pd.DataFrame(columns)


def _draw_pairs(
    n_pairs: int, n_users: int, n_items: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The positions of the user and of the film for each rating, with no pair twice."""
    fame = rng.lognormal(0, 0.7, n_items)
    pairs = np.empty(0, np.int64)  # A pair is one number, user · n_items + item.
    while len(pairs) < n_pairs:
        user = rng.integers(n_users, size=n_pairs)
        item = rng.choice(n_items, n_pairs, p=fame / fame.sum())
        drawn = np.concatenate([pairs, user * n_items + item])
        pairs = pd.unique(drawn)[:n_pairs]
    return np.divmod(pairs, n_items)


def _planted_steps(raters: pd.DataFrame, films: pd.DataFrame) -> Floats:
    """For each rating, half of its user's step: up above the threshold, and down below it."""
    number = np.where(raters["column"] == "year", films["year"], films["minutes"])
    is_above = number > raters["threshold"].to_numpy()
    return raters["step"].to_numpy() * np.where(is_above, 0.5, -0.5)
