"""What a student has to read to follow a method. The import rules themselves are in setup.cfg."""

from tests.helpers import run_python

FILES_ENTERED = """
    import sys
    from pathlib import Path

    from distill import DeepGBMClassifier
    from distill.fit import fit_deepgbm
    from tests.helpers import shop
    from tinygbm.tabular import Run, hold_out, read_training_rows
    import distill.leaf_embedding

    distill.leaf_embedding.STEPS = 1
    X, y = shop(120)
    _, rows = read_training_rows(X, y > 0, [False, True])
    run = Run()
    split = hold_out(rows, 0.1, run.rng)
    small = {"teacher__n_estimators": 2, "gbdt2nn_hidden": (4,), "n_groups": 1, "epochs": 1}
    settings = DeepGBMClassifier.paper(**small).settings(split)

    files = set()
    sys.setprofile(lambda frame, event, _: files.add(frame.f_code.co_filename))
    fit_deepgbm(split.train, split.valid, settings, run)
    sys.setprofile(None)
    for package in ("tinygbm", "nn", "distill"):
        ours = [file for file in files if Path(file).is_relative_to(Path.cwd() / package)]
        print(*ours, sep="\\n")
"""


def test_the_published_fit_enters_few_files_and_no_departure():
    files = run_python(FILES_ENTERED, NUMBA_DISABLE_JIT="1").splitlines()
    assert 30 <= len(files) <= 40
    assert [file for file in files if "departures" in file or "explain" in file] == []


def test_the_network_library_and_the_methods_load_no_pandas():
    run_python("""
        import sys
        import nn
        assert not {"pandas", "tinygbm.grow", "tinygbm.bin"} & set(sys.modules)
        import distill.fit, gbcent.fit, gbcent.recommender.fit
        assert "pandas" not in sys.modules
    """)
