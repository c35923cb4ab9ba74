"""What a moving figure says is worked out again here, in plain NumPy."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from gbcent import GBCENTRegressor
from tinygbm import GBDTRegressor
from tinygbm.tabular import rmse
from tinygbm_lab import moving
from tinygbm_lab.moving.drawing import Panel
from tinygbm_lab.moving.figure import Frame, MovingFigure, Slider

X = np.arange(40.0)
Y = 10 * np.sin(X / 6) + np.random.default_rng(0).normal(size=40)


def test_the_gain_of_a_threshold_is_the_fall_of_the_loss():
    figure = moving.threshold_and_gain(np.arange(1.0, 5), np.array([10.0, 20, 60, 70]), "x", "y")
    assert figure.sliders[0].values == [1.5, 2.5, 3.5]
    assert "The gain is 1,250, which is the best" in figure.draw(2.5, 0).caption
    assert "The gain is 600, and the best is 1,250" in figure.draw(1.5, 0).caption
    assert "Left: G = 30, H = 1, weight −15." in figure.draw(1.5, 1).caption


@pytest.mark.parametrize(("n_rounds", "rate", "depth"), [(1, 1.0, 1), (20, 0.1, 3), (100, 1.0, 5)])
def test_the_trees_add_up_to_what_a_booster_of_that_many_predicts(n_rounds, rate, depth):
    plain = {"reg_lambda": 0, "min_child_samples": 1, "early_stopping_rounds": None}
    model = GBDTRegressor(n_estimators=n_rounds, learning_rate=rate, max_depth=depth, **plain)
    predicted = model.fit(X[::2, None], Y[::2]).predict(X[:, None])
    caption = moving.trees_adding_up(X, Y, "x", "y").draw(n_rounds, rate, depth).caption
    assert f"RMSE {rmse(Y[::2], predicted[::2]):.1f} on the training" in caption
    assert f"{rmse(Y[1::2], predicted[1::2]):.1f} on the validation" in caption


def test_a_mean_of_trees_beats_a_typical_one_unless_it_is_alone():
    figure = moving.averaging_trees(X, Y, "x", "y")
    alone, many = (re.findall(r"\d+\.\d", figure.draw(n, 16).caption) for n in (1, 20))
    assert alone[0] == alone[1] and float(many[1]) < float(many[0])


def test_the_gradient_flows_back_as_on_paper():
    parameters = {"W1": [[3, 1], [-1, -2]], "b1": [1, 1], "W2": [[2], [3]], "b2": [0]}
    arrays = {name: np.array(value, float) for name, value in parameters.items()}
    figure = moving.gradient_flowing_back(arrays, np.array([[1.0, 2.0]]))
    assert "d_a = (6, 9), and times each a gives d_W2 = (6, 0)" in figure.draw("d_a", 1, 1).caption
    assert "d_z = (6, 0)" in figure.draw("d_z", 1, 1).caption
    assert "d_z = (12, 18)" in figure.draw("d_z", 4, 1).caption  # the second neuron speaks
    assert ">12<" in "".join(figure.draw("d_W1", 1, 1).panels[1].shapes)
    assert ">12<" not in "".join(figure.draw("d_z", 1, 1).panels[1].shapes)


def test_a_student_comes_to_say_what_its_tree_says():
    flights = np.random.default_rng(0).uniform([5, 12], [24, 100], (500, 2))
    one = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "early_stopping_rounds": None}
    tree = GBDTRegressor(num_leaves=2, **one).fit(flights, 1.0 * (flights[:, 0] > 14))
    figure = moving.tree_and_student(tree, flights)
    assert "says 1.00, and the student says 1.00" in figure.draw(300, 22).caption
    assert "the student says 1.00" not in figure.draw(0, 22).caption


def test_a_cut_off_counts_the_rows_at_or_above_it():
    figure = moving.cut_off(np.array([0, 0, 0, 1, 1]), np.array([0.01, 0.02, 0.1, 0.05, 0.5]))
    assert figure.draw(0.05).caption == (
        "3 rows are flagged, and 2 of them are in class 1. The precision is 67%, the recall 100%, "
        "and the false positive rate 33%."
    )


def test_a_stream_is_scored_up_to_the_chosen_week():
    week, y = np.array([1, 1, 2, 2]), np.array([0, 1, 1, 1])
    chances = {"a": np.full(4, 0.5), "b": np.full(4, 0.5), "c": np.array([0.5, 0.5, 0.9, 0.9])}
    figure = moving.stream(week, y, chances, {"all": week > 0})
    assert "0.693 for “a”, 0.693 for “c”" in figure.draw("c", 1, "all").caption
    assert "0.693 for “a”, 0.399 for “c”" in figure.draw("c", 2, "all").caption


def test_a_films_terms_make_the_models_prediction():
    rng = np.random.default_rng(0)
    film = rng.integers(30, size=600)
    ratings = pd.DataFrame({"user": rng.choice(["a", "b"], 600), "film": [f"f{n}" for n in film]})
    ratings["year"] = 1980.0 + film
    stars = 3.0 + ((ratings["user"] == "a") == (film > 15)).to_numpy()
    model = GBCENTRegressor(user=["user"], item=["film"]).fit(ratings, stars)
    caption = moving.users_tree(model, ratings, stars, ["a"]).draw("a", "100%").caption
    predicted = model.predict({"user": "a", "film": "f29", "year": 2009})[0]
    assert caption.startswith("f29 (2009)") and f"make {predicted:.2f} stars" in caption


def test_every_frame_is_in_the_page_and_names_stay_text():
    names = ["</script><b>", "a & b"]
    sliders = [Slider("<n>", [1, 2, 3], 1), Slider("name", names, 0)]
    figure = MovingFigure(sliders, lambda n, name: Frame([Panel(name)], f"{n} {name}"))
    page = figure.as_html()
    assert page.count("</script>") == 1 and "<n>" not in page

    data = json.loads(re.search(r'json">(.*)</script>', page)[1])
    assert [frame["caption"] for frame in data["frames"]] == [
        f"{n} {name}" for n in (1, 2, 3) for name in names
    ]
    assert [ElementTree.fromstring(shape).text for shape in data["shapes"]] == names
    still = " ".join(ElementTree.fromstring(figure._repr_svg_()).itertext())
    assert "2 </script><b>" in still
