"""`tinygbm compile`."""

from tests.helpers import run_python
from tinygbm.runtime import compiling
from tinygbm_lab.cli import main

# A kernel gains a signature when it is compiled, or loaded from disk, for new types.
AFTER_COMPILE = """
    import gc
    from numba.core.dispatcher import Dispatcher
    from tests.helpers import *
    from tinygbm_lab.cli import main
    import distill.leaf_embedding

    def signatures():
        kernels = [one for one in gc.get_objects() if type(one).__mro__[1:2] == (Dispatcher,)]
        return {(str(one), str(types)) for one in kernels for types in one.signatures}

    distill.leaf_embedding.STEPS = 1
    assert main(["compile"]) == 0
    before = signatures()
    X, y = shop(500)
    numbers = X[["size", "price"]]
    for kind in (GBDTClassifier, DeepGBMRegressor, GBCENTRegressor):
        for table in (X, numbers.to_numpy(), np.asfortranarray(numbers, np.float32)):
            model = quick(kind, **({} if kind is GBDTClassifier else {"epochs": 1}))
            model.fit(table[:300], target(kind, y[:300]))
            model.partial_fit(table[300:], target(kind, y[300:])).save("model.tgbm")
            for n_rows in (1, 40, 500):
                output(kind.load("model.tgbm"), table[:n_rows])
    print(len(before) > 25, sorted(signatures() - before))
"""


def test_nothing_is_left_to_compile(tmp_path):
    script = AFTER_COMPILE.replace('"model.tgbm"', repr(str(tmp_path / "model.tgbm")))
    assert run_python(script) == "True []\n"


def test_it_fails_if_the_code_cannot_be_kept(monkeypatch, capsys):
    monkeypatch.setattr(compiling, "_failures_to_save", ["No space left on device"])
    assert main(["compile"]) == 1
    assert "NUMBA_CACHE_DIR" in capsys.readouterr().err
