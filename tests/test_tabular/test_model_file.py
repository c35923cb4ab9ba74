"""A file that is cut, altered or forged is refused before compiled code follows an index in it."""

import copy
import hashlib
import io
import json
import re
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tests.helpers import ROOT, output
from tinygbm import GBDTRegressor
from tinygbm.tabular.options import whole
from tinygbm.tabular.reading import vocabulary
from tinygbm.tabular.storage import archive as archive_module
from tinygbm_lab.models import load_model

FOLDER = ROOT / "tests" / "saved_models" / "v1"
X = pd.DataFrame(json.loads((FOLDER / "expected.json").read_text("utf-8"))["X"]).astype(
    {"day": "datetime64[s]"}
)
MORE = FOLDER.with_name("v1_more")
NAMES = ["GBDTClassifier", "DeepGBMRegressor", "GBCENTRegressor", "EncodedGBDTRegressor"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("forged") / "m.tgbm"


@pytest.fixture(scope="module")
def present(tmp_path_factory):
    """A folder with the same models as FOLDER, in the present format."""
    folder = tmp_path_factory.mktemp("present")
    for source in FOLDER.glob("*.tgbm"):
        load_model(source).save(folder / source.name)
    return folder


@pytest.fixture(scope="module", params=["version 1", "present"])
def folder(request, present):
    return FOLDER if request.param == "version 1" else present


def opened(source):
    with zipfile.ZipFile(source) as archive:
        arrays = {
            name: np.load(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        return json.loads(archive.read("model.json")), arrays, archive.read("sha256")


def forge(path, document, arrays, digest=None):
    """Follows docs/model-file.md. Without `digest`, it works out the right one."""
    members = {"model.json": json.dumps(document).encode()}
    for name in sorted(arrays):
        np.save(buffer := io.BytesIO(), arrays[name])
        members[name] = buffer.getvalue()
    right = hashlib.sha256(
        b"".join(name.encode() + hashlib.sha256(part).digest() for name, part in members.items())
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "sha256": digest or right.hexdigest()}.items():
            archive.writestr(name, content)
    return path


def refusal(path):
    with pytest.raises(ValueError, match=r"^cannot load") as caught:
        load_model(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_file_packed_again_opens_but_an_altered_one_does_not(path, folder):
    document, arrays, digest = opened(folder / "GBDTClassifier.tgbm")
    assert load_model(forge(path, document, arrays)).n_features_in_ == 6
    next(array for name, array in arrays.items() if name.endswith("start.npy"))[0] += 1
    assert "altered" in refusal(forge(path, document, arrays, digest))


def test_the_format_names_no_class_or_attribute_of_the_code(present):
    for source in present.iterdir():
        text = json.dumps(opened(source)[0])
        assert '"version": 3' in text
        assert not re.search(r'"(class|attributes|_\w+|\w+Model|Forest|Dense)"', text)


@pytest.mark.parametrize(
    ("estimator", "member", "value"),
    [
        ("GBDTClassifier", "nodes.left", 60_000),
        ("GBDTClassifier", "nodes.left", 0),  # a loop
        ("GBDTClassifier", "nodes.feature", 10**6),
        ("GBDTClassifier", "nodes.feature", -2),
        ("GBDTClassifier", "roots", 10**9),
        ("GBCENTRegressor", "categories", 10**6),
        ("GBCENTRegressor", "categories", -5),
        ("GBCENTRegressor", "fields.0.table_rows", 10**6),
        ("DeepGBMRegressor", "inputs.features", -7),
        ("DeepGBMRegressor", "inputs.features", 10**6),
        ("DeepGBMRegressor", "groups.0.trees", 10**6),
    ],
)
def test_a_forged_index_is_refused(path, present, estimator, member, value):
    document, arrays, _ = opened(present / f"{estimator}.tgbm")
    next(array for name, array in arrays.items() if name.endswith(f".{member}.npy"))[0] = value
    assert "damaged" in refusal(forge(path, document, arrays))


def test_a_forged_index_in_a_version_1_file_is_refused_too(path):
    document, arrays, _ = opened(FOLDER / "GBDTClassifier.tgbm")
    next(array for name, array in arrays.items() if name.endswith(".nodes.npy"))["left"][0] = 0
    assert "damaged" in refusal(forge(path, document, arrays))


@settings(max_examples=60)
@given(st.sampled_from(NAMES), st.data())
def test_cut_or_flipped_bytes_are_refused_or_do_not_matter(path, folder, name, data):
    source = folder / f"{name}.tgbm"
    content = bytearray(source.read_bytes())
    last = len(content) - 1
    at = data.draw(st.integers(0, last) | st.integers(last - 3000, last))
    flipped = bytes([content[at] ^ 0x41]) + content[at + 1 :]
    content[at:] = data.draw(st.sampled_from([b"", flipped]))
    path.write_bytes(content)
    with suppress(ValueError):
        assert_array_equal(output(load_model(path), X), output(load_model(source), X))


def places(value):
    """Every (container, key) of a JSON document, apart from the long lists of a history."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        is_long_list = key in ("_history", "stages") and isinstance(item, list)
        if isinstance(item, dict | list) and not is_long_list:
            yield from places(item)


@pytest.mark.parametrize("name", ["deepgbm_fitted_teacher", "gbcent_sgd", "svdfeature_s"])
def test_every_missing_or_unknown_key_is_refused(name, tmp_path):
    load_model(MORE / f"{name}.tgbm").save(tmp_path / "m")
    document, arrays, _ = opened(tmp_path / "m")
    tried = set()
    for container, key in list(places(document)):
        if not isinstance(container, dict) or (*container, key) in tried:
            continue
        tried.add((*container, key))
        original = dict(container)
        changes = [original | {"more": 1}]
        if "random_state" not in original:  # a parameter may be missing, as in an older file
            changes.append({k: v for k, v in original.items() if k != key})
        for changed in changes:
            container.clear()
            container.update(changed)
            refusal(forge(tmp_path / "forged", document, arrays))
        container.clear()
        container.update(original)
    assert len(tried) > 60


def test_a_thread_count_that_would_fail_in_predict_is_refused(path, present):
    document, arrays, _ = opened(present / "GBDTRegressor.tgbm")
    document["estimator"]["parameters"]["n_jobs"] = "two"
    assert "n_jobs" in refusal(forge(path, document, arrays))


def test_a_renamed_attribute_in_a_version_1_file_is_refused(path):
    document, arrays, _ = opened(FOLDER / "GBCENTRegressor.tgbm")
    model = document["estimator"]["attributes"]["_models"][0]["attributes"]
    model["tress"] = model.pop("trees")
    assert "'trees'" in refusal(forge(path, document, arrays))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150)
@given(st.sampled_from(NAMES), st.data())
def test_a_forged_file_is_refused_or_can_be_used(path, folder, name, data):
    document, arrays, _ = opened(folder / f"{name}.tgbm")
    if data.draw(st.booleans()):
        spots = list(places(document))
        positions = st.integers(0, len(spots) - 1)
        container, key = spots[data.draw(positions)]
        other, other_key = spots[data.draw(positions)]
        values = [None, -1, 2**40, "x", [], {}, copy.deepcopy(other[other_key])]
        container[key] = data.draw(st.sampled_from(values))
    else:
        member = data.draw(st.sampled_from(sorted(arrays)))
        changes = [lambda a: a[:-1], lambda a: a[::-1], lambda a: a[..., :1], lambda a: a[None]]
        change = data.draw(st.sampled_from([*changes, np.zeros_like]))
        arrays[member] = change(arrays[member]).copy()
    try:
        model = load_model(forge(path, document, arrays))
    except ValueError as error:
        assert str(error).startswith("cannot load") and "\n" not in str(error)
        return

    # One that opens may make no sense. It then raises an error that the command puts in one line.
    with suppress(ValueError, TypeError, FloatingPointError):
        predicted = model.predict(X)
        if hasattr(model, "partial_fit"):
            model.partial_fit(X, predicted)


def test_the_limits_are_refused_by_name(path, monkeypatch):
    with pytest.raises(ValueError, match="10,001 columns"):
        GBDTRegressor().fit(np.zeros((2, 10_001)), [0, 1])
    model = load_model(FOLDER / "GBDTClassifier.tgbm")
    monkeypatch.setattr(archive_module, "MAX_BYTES", 1000)
    for attempt in (lambda: model.save(path), lambda: load_model(FOLDER / "GBDTClassifier.tgbm")):
        with pytest.raises(ValueError, match="over the limit"):
            attempt()
    monkeypatch.setattr(vocabulary, "MAX_IDS", 2)
    with pytest.raises(ValueError, match="'id' has 3 different values"):
        GBDTRegressor().fit(pd.DataFrame({"id": list("abc")}), [0, 1, 2])


def test_a_kill_while_saving_leaves_the_old_file(path):
    path.write_bytes(before := (FOLDER / "GBDTRegressor.tgbm").read_bytes())
    code = f"""
import os, numpy, tinygbm
model = tinygbm.GBDTRegressor.load({str(path)!r})
numpy.save = lambda *_, **__: os.kill(os.getpid(), {int(signal.SIGTERM)})
model.save({str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode in (
        -signal.SIGTERM,
        signal.SIGTERM,
    )
    assert path.read_bytes() == before


def test_a_new_parameter_needs_no_new_format(present, monkeypatch, tmp_path):
    """To the code, a file from before a parameter is one that lacks it."""
    document, arrays, _ = opened(present / "GBDTRegressor.tgbm")
    for name in ("num_leaves", "max_bin"):
        del document["estimator"]["parameters"][name]
    declared = whole(255, before=63, about="")
    monkeypatch.setattr(
        GBDTRegressor.__dataclass_fields__["max_bin"], "metadata", declared.metadata
    )

    model = load_model(forge(tmp_path / "older", document, arrays))
    assert (model.num_leaves, model.max_bin) == (GBDTRegressor().num_leaves, 63)
    assert_array_equal(model.predict(X), load_model(present / "GBDTRegressor.tgbm").predict(X))
