import re

import pytest
from matplotlib.image import imread

from tests.helpers import run_python
from tinygbm_lab.cli import main
from tinygbm_lab.data import load_flights


def test_the_flights_hold_nothing_from_after_departure():
    X, late, month = load_flights()
    assert X.shape == (327_346, 20) and late.sum() == 77_630 and (month[1:] >= month[:-1]).all()
    assert not {"dep_time", "dep_delay", "arr_time", "arr_delay", "air_time"} & set(X)


def test_the_demo_prints_scores_and_saves_its_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--rows", "8000"]) == 0
    out, err = capsys.readouterr()
    scores = dict(re.findall(r"^(\S+) +(0\.\d{3}) +\d+\.\d$", out, re.MULTILINE))
    assert (
        list(scores) == ["GBDT", "DeepGBM", "GB-CENT"] and min(map(float, scores.values())) > 0.62
    )
    assert (
        "sample of 8,000" in out
        and "DeepGBM, updated" in out
        and "Training" in err
        and out.isascii()
    )
    assert imread(tmp_path / "tinygbm_demo.png").std() > 0.05


def test_mistakes_give_one_line(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path / "nowhere" / "a.png")]) == 1
    assert re.fullmatch(r"tinygbm: cannot write .*nowhere.*\n", capsys.readouterr().err)
    with pytest.raises(SystemExit):
        main(["demo", "--rows", "5"])
    assert "2000" in capsys.readouterr().err


def test_compiling_is_announced_once():
    script = """
        import sys, numba
        from tinygbm.runtime.progress import noting_compilation
        sys.stderr = sys.stdout
        with noting_compilation(shown=True):
            numba.njit(lambda: 1)(), numba.njit(lambda: 2)()
    """
    assert run_python(script).count("Numba is compiling") == 1
