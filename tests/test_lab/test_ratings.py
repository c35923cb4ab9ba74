import pandas as pd
import pytest

from tinygbm_lab.ratings import load_movielens, make_ratings

MOVIES = [(1, "Élan, The (1995) ", "Drama|War"), (2, "Undated", "(no genres listed)")]
RATINGS = [(7, 2, 4.5, 100), (8, 1, 3, 200)]


@pytest.mark.parametrize("edition", ["csv", "csv.gz", "1m", "10m"])
def test_each_edition_of_movielens_reads_the_same(edition, tmp_path):
    headers = {
        "movies": ["movieId", "title", "genres"],
        "ratings": ["userId", "movieId", "rating", "timestamp"],
    }
    for name, rows in (("movies", MOVIES), ("ratings", RATINGS)):
        if edition.startswith("csv"):
            pd.DataFrame(rows, columns=headers[name]).to_csv(
                tmp_path / f"{name}.{edition}", index=False
            )
        else:
            text = "".join("::".join(map(str, row)) + "\n" for row in rows)
            (tmp_path / f"{name}.dat").write_text(text, "latin-1" if edition == "1m" else "utf-8")
    if edition == "1m":
        (tmp_path / "users.dat").touch()
    ratings, movies = load_movielens(tmp_path)
    assert ratings.iloc[1].tolist() == [8, 1, 3.0, 200, "Élan, The (1995) ", "Drama|War", 1995.0]
    assert movies["year"].isna().tolist() == [False, True]


def test_a_wrong_folder_or_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no ratings\.csv"):
        load_movielens(tmp_path)
    (tmp_path / "ratings.csv").write_text("userId;movieId\n1;2\n", "utf-8")
    with pytest.raises(ValueError, match=r"ratings\.csv is not as MovieLens publishes it"):
        load_movielens(tmp_path)


def test_generated_ratings_hold_the_planted_steps_and_no_pair_twice():
    X, stars, users, _ = make_ratings(5000, 10, 1000)
    assert len(X) == 5000 and not X.duplicated(["user", "item"]).any()
    for user, column, threshold, step in users.itertuples(index=False):
        mine, above = X["user"] == user, X[column] > threshold
        assert stars[mine & above].mean() - stars[mine & ~above].mean() == pytest.approx(
            step, abs=0.25
        )


def test_the_100k_edition_is_read(tmp_path):
    (tmp_path / "u.data").write_text("7\t2\t4\t881250949\n7\t1\t3\t881250950\n")
    films = [
        '1|Café "Noir" (1995)|01-Jan-1995||http://x|0|1' + "|0" * 16 + "|1",
        "2|unknown||||1" + "|0" * 18,
    ]
    (tmp_path / "u.item").write_text("\n".join(films), "latin-1")
    ratings, movies = load_movielens(tmp_path)
    assert ratings["rating"].tolist() == [4, 3]
    assert ratings["genres"].tolist() == ["unknown", "Action|Western"]
    assert movies["title"][0] == 'Café "Noir" (1995)' and movies["year"][0] == 1995
