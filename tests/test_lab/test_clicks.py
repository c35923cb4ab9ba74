import json

import pandas as pd
import pytest

from gbcent import GBCENTClassifier, GBCENTRanker
from tests.test_gbcent.test_ranker import FILMS, TEST, TRAIN
from tinygbm_lab.cli import main
from tinygbm_lab.models import load_model

TRAIN_LINE = (
    "train clicks.csv --join films.csv:item --task clicks --user user --item item,genres "
    "--multi-valued genres -o m.tgbm"
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TRAIN[["user", "item", "hour"]].to_csv("clicks.csv", index=False)
    TEST[["user", "item"]].to_csv("later.csv", index=False)
    FILMS.to_csv("films.csv", index=False)

    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr()

    return run


def test_every_command_takes_a_ranker(run):
    out, said = run(TRAIN_LINE)
    assert "NDCG at 10" in out and "popularity" in out and "AUC" not in out
    assert "Not used: ['hour', 'title']" in said

    later = "m.tgbm later.csv --join films.csv:item"
    scores = json.loads(run(f"evaluate {later} --json -k 5").out)
    assert scores["recall at 5"]["model"] > 2 * scores["recall at 5"]["popularity"]

    run(f"predict {later} -o out.csv")
    predicted = pd.read_csv("out.csv")
    assert list(predicted) == ["prediction", "probability_0", "probability_1", "score"]
    assert len(predicted) == len(TEST)
    assert "factor" in run(f"explain {later}").out

    pd.DataFrame({"user": "stranger", "item": [1, 5, 9, 13, 17, 21]}).to_csv("new.csv", index=False)
    run("recommend m.tgbm new.csv films.csv --seen new.csv -k 3 -o best.csv")
    assert (pd.read_csv("best.csv")["item"] % 4 == 1).all()

    assert "Before that, their AUC" in run(f"update {later}").out
    assert len(load_model("m.tgbm").model_.log.pairs.users) == len(TRAIN) + len(TEST)
    assert "Learnt 0 of" in run(f"update {later}").out


def test_with_a_time_the_log_is_cut_at_one_moment_and_every_click_is_learnt(run):
    out, said = run(f"{TRAIN_LINE} --sample 1500 --time hour")
    assert "recent popularity" in out and "the last tenth" in said
    later = "m.tgbm later.csv --join films.csv:item"  # it has no time
    assert "recent popularity" in run(f"evaluate {later}").out
    run(f"predict {later} -o out.csv")
    model = GBCENTRanker.load("m.tgbm")
    assert model.model_.log.pairs.counts.sum() == len(TRAIN) and model.validation == "tail"


def test_a_setting_of_the_classifier_still_trains_one(run):
    out, said = run(f"{TRAIN_LINE} --set epochs=2")
    assert "AUC" in out and "sampled negatives" in said
    assert GBCENTClassifier.load("m.tgbm").epochs == 2


def test_a_list_has_repeats_only_if_they_are_asked_for(run):
    run(TRAIN_LINE)
    for flag in ("", "--repeats"):
        run(f"recommend m.tgbm clicks.csv films.csv {flag} -o best{flag}.csv")
        assert pd.read_csv(f"best{flag}.csv").merge(TRAIN).empty != bool(flag)


def test_every_file_of_seen_pairs_counts(run):
    run(TRAIN_LINE)
    run("recommend m.tgbm clicks.csv films.csv --seen clicks.csv --seen later.csv -o best.csv")
    best = pd.read_csv("best.csv")
    for name in ("clicks.csv", "later.csv"):
        assert len(best) and best.merge(pd.read_csv(name), on=["user", "item"]).empty
