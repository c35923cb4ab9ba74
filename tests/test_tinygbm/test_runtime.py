"""Threads, forks and the cache of compiled code. Most need an interpreter of their own."""

import os
import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.helpers import QUICK, ROOT, output, quick, run_python, shop, target
from tinygbm import runtime
from tinygbm.runtime import kernel, parallel
from tinygbm.runtime.compiling import require_saving

FIT_ALL = """
    import numpy as np
    from tests.helpers import *
    X, y = shop({rows})
    models = [quick(kind).fit(X, target(kind, y)) for kind in {kinds}]
"""


@pytest.mark.parametrize("kind", QUICK)
def test_the_thread_count_changes_nothing(kind):
    X, y = shop(6000)
    options = {"n_groups": 2, "epochs": 1} if "DeepGBM" in kind.__name__ else {}
    on_one = quick(kind, n_jobs=1, **options).fit(X, target(kind, y))
    on_two = quick(kind, n_jobs=2, **options).fit(X, target(kind, y))
    assert_array_equal(output(on_one, X), output(on_two, X))


def test_uncompiled_kernels_give_the_same_models(tmp_path):
    script = """
        import pickle, sys
        import distill.leaf_embedding
        from tests.helpers import *
        distill.leaf_embedding.STEPS = 2
        X, y = shop(560)
        X["fine"] = np.arange(560) % 300  # fills every bin, up to the largest that a byte holds
        trees = quick(GBDTClassifier, n_estimators=4, num_leaves=6, subsample=0.9).fit(X, y > 0)
        exact = [trees.decision_function(X), trees.decision_function(X[:3]), trees.apply(X)]
        added = {{"n_estimators": 2, "num_leaves": 4, "n_thresholds": 2, "n_combinations": 0}}
        shared = GBDTClassifier(**added, shared_splits=True).fit(X, np.digitize(y, [-1, 1]))
        rising = GBDTRegressor(**added, loss="absolute", monotone_constraints={{"size": 1}})
        exact += [shared.decision_function(X), rising.fit(X, y).predict(X)]
        close = [trees.explain(X[:5]).to_numpy()]
        close += [quick(GBCENTRegressor, epochs=1, optimizer="sgd").fit(X, y).predict(X)]
        teacher = GBDTRegressor(n_estimators=2)
        student = quick(DeepGBMRegressor, epochs=1, refit=False, n_ramps=8, teacher=teacher)
        close.append(student.fit(X[:100], y[:100]).predict(X[:20]))
        with open({path!r}, "wb") as file:
            pickle.dump((exact, close), file)
    """
    results = []
    for disabled in "01":
        run_python(script.format(path=str(tmp_path / disabled)), NUMBA_DISABLE_JIT=disabled)
        results.append(np.load(tmp_path / disabled, allow_pickle=True))
    (exact, close), (exact_too, close_too) = results
    for a, b in zip(exact, exact_too, strict=True):
        assert_array_equal(a, b)
    for a, b in zip(close, close_too, strict=True):
        assert_allclose(a, b, atol=1e-3)


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_python_threads_and_forked_and_joblib_workers(layer):
    script = """
    import multiprocessing, os
    from concurrent.futures import ThreadPoolExecutor
    from joblib import Parallel, delayed
    expected = [output(model, X) for model in models]

    def same(k):
        slack = 0 if k < 2 else 1e-5  # the first two models are trees
        return np.allclose(output(models[k], X), expected[k], rtol=0, atol=slack)

    def refits(k):
        kind = type(models[k])
        again = quick(kind).fit(X, target(kind, y))
        return np.array_equal(output(again, X), expected[k])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(same, list(range(len(models))) * 5))
        assert all(pool.map(refits, [0, 1, 0, 1]))
    if hasattr(os, "fork"):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all(pool.map_async(same, range(len(models))).get(120))
            assert all(pool.map_async(refits, [0, 2]).get(120))
    from_workers = Parallel(2)(delayed(output)(model, X) for model in models)
    assert all(map(np.array_equal, from_workers, expected))
    print("done")
    """
    kinds = "[GBDTClassifier, GBDTRegressor, DeepGBMClassifier, GBCENTRegressor]"
    script = FIT_ALL.format(rows=5000, kinds=kinds) + script
    assert run_python(script, NUMBA_THREADING_LAYER=layer) == "done\n"


def blas_threads():
    pools = parallel.blas_controller().info()
    return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}


def test_blas_has_one_thread_while_ours_run_and_gets_its_own_back():
    with parallel.blas_controller().limit(limits=2, user_api="blas"):  # the tests start with one
        if blas_threads() != {2}:
            pytest.skip("this BLAS does not let its threads be set")
        with runtime.threads(2):
            assert blas_threads() == {1}
        assert blas_threads() == {2}


def test_our_threads_are_lent_to_one_block_of_one_python_thread():
    with runtime.threads(2), ThreadPoolExecutor(1) as other:
        assert other.submit(runtime.thread_count).result() == 1
    assert runtime.thread_count() == 1


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "100000 100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu.max": "max 100000"}, False),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_the_default_thread_count_follows_a_cpu_quota(files, limited, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    monkeypatch.setattr(parallel, "CGROUP", tmp_path)
    with runtime.threads():
        assert runtime.thread_count() == (1 if limited else numba.config.NUMBA_NUM_THREADS)


@pytest.mark.skipif(
    not hasattr(os, "sched_setaffinity"), reason="this system has no affinity masks"
)
def test_the_default_thread_count_follows_the_affinity_mask():
    script = """
        import os
        os.environ.pop("NUMBA_NUM_THREADS", None)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        from tinygbm.runtime import usable_cores
        print(usable_cores())
    """
    assert run_python(script) == "1\n"


@pytest.fixture
def installed_copy(tmp_path):
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "tinygbm", tmp_path / "tinygbm", ignore=caches)
    return tmp_path


def replace_in(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


# Prints the node at which a row ends, and 1 if the kernel came from the cache on disk.
WALK = """
    import numpy as np
    from tinygbm.predict import walk
    from tinygbm.tree import LEAF, NODE
    tree = np.zeros(3, NODE)
    tree["feature"] = [0, LEAF, LEAF]
    tree["bin"] = 5
    tree["left"] = 1
    first = np.zeros(1, int)
    ends = walk(tree, first, np.array([[3]], np.uint8), first)
    print(ends[0], sum(walk.stats.cache_hits.values()))
"""


def test_compiled_code_is_kept_until_a_kernel_that_it_calls_changes(installed_copy):
    assert run_python(WALK, installed_copy) == "1 0\n"
    assert run_python(WALK, installed_copy) == "1 1\n"
    replace_in(installed_copy / "tinygbm/tree.py", "row_bin <= split_bin", "row_bin > split_bin")
    assert run_python(WALK, installed_copy) == "2 0\n"


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """Makes the same kernel anew each time, as a new process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("tinygbm.runtime.compiling._failures_to_save", [])
    return lambda: kernel(a_function_with_a_name_that_is_far_too_long_for_a_path_on_windows)


def a_function_with_a_name_that_is_far_too_long_for_a_path_on_windows(x):
    return x + 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share_left", [0, 0.5])
def test_a_damaged_cache_is_replaced(new_kernel, tmp_path, suffix, share_left):
    new_kernel()(1)
    (path,) = tmp_path.glob(f"*/*.{suffix}")
    assert len(path.name) <= 20
    path.write_bytes(path.read_bytes()[: int(share_left * path.stat().st_size)])
    assert new_kernel()(1) == 2
    again = new_kernel()
    assert again(1) == 2 and again.stats.cache_hits


def test_a_full_disk_leaves_no_index_to_code_that_was_not_saved(new_kernel, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._save_data", full)
    assert new_kernel()(1) == 2
    assert list(tmp_path.glob("*/*.nbi")) == []
    with pytest.raises(OSError, match="No space left"):
        require_saving()


# A package whose kernel `total` calls one from another of its folders, and one from tinygbm.
PACKAGE = {
    "paper/__init__.py": "",
    "paper/parts/__init__.py": "",
    "paper/parts/base.py": """
        from tinygbm.runtime import kernel

        @kernel
        def base():
            return 10
    """,
    "paper/uses/__init__.py": "",
    "paper/uses/total.py": """
        from paper.parts.base import base
        from tinygbm.runtime import kernel
        from tinygbm.tree import goes_left

        @kernel
        def total():
            return base() + int(goes_left(3, 5, False))
    """,
}
TOTAL = """
    from paper.uses.total import total
    print(total(), sum(total.stats.cache_hits.values()))
"""


def test_a_kernel_in_a_subfolder_notices_edits_in_its_package_and_in_tinygbm(installed_copy):
    for name, text in PACKAGE.items():
        path = installed_copy / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text), "utf-8")
    assert run_python(TOTAL, installed_copy) == "11 0\n"

    (installed_copy / "paper/notes.py").write_text("PLAIN = 'nothing compiled'", "utf-8")
    assert run_python(TOTAL, installed_copy) == "11 1\n"

    replace_in(installed_copy / "paper/parts/base.py", "return 10", "return 200")
    assert run_python(TOTAL, installed_copy) == "201 0\n"

    replace_in(installed_copy / "tinygbm/tree.py", "row_bin <= split_bin", "row_bin > split_bin")
    assert run_python(TOTAL, installed_copy) == "200 0\n"


@pytest.mark.skipif(os.name == "nt", reason="the home folder cannot be moved by a variable")
def test_it_runs_with_nowhere_to_write(installed_copy):
    blocker = installed_copy / "tinygbm/__pycache__"
    blocker.touch()  # a file where the folder would go stops even root
    nowhere = {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker), "NUMBA_CACHE_DIR": ""}
    assert [run_python(WALK, installed_copy, **nowhere) for _ in range(2)] == ["1 0\n", "1 0\n"]


def test_cached_kernels_load_in_a_fresh_process_on_one_thread():
    run_python(FIT_ALL.format(rows=600, kinds="QUICK"))
    script = """
        from tests.helpers import *
        from tests.test_tinygbm.test_grow import Rules, grown, problem
        _, gradients, _, bins = problem(np.random.default_rng(0), 100)
        print(len(grown(bins, gradients, Rules(4))))
    """
    assert run_python(script) == "7\n"


def test_the_library_runs_without_scikit_learn_or_hypothesis():
    script = """
    import sys
    print({"sklearn", "hypothesis"} & set(sys.modules))
    """
    assert run_python(FIT_ALL.format(rows=200, kinds="QUICK") + script) == "set()\n"
