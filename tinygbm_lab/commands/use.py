"""`tinygbm predict`, `evaluate` and `update`. Each holds one chunk of its file at a time."""

import argparse
import copy
import json
from typing import Any

import numpy as np
import pandas as pd

from gbcent import GBCENTRanker
from tinygbm.runtime import Floats
from tinygbm_lab.commands.batches import batches_for
from tinygbm_lab.commands.clicks import evaluate_ranker, update_ranker
from tinygbm_lab.commands.saved import ModelReader
from tinygbm_lab.commands.scores import Scorecard, quantile_of
from tinygbm_lab.commands.source import require
from tinygbm_lab.commands.targets import vocabulary_of
from tinygbm_lab.files import report, say
from tinygbm_lab.files.output import (
    check_output,
    named_apart,
    save_unless_changed,
    stamp_of,
    write_csv,
)
from tinygbm_lab.models import load_model

MOST_CLASSES_SHOWN = 30


def predict(options: argparse.Namespace) -> None:
    check_output(options)
    model = load_model(options.model)
    reader = ModelReader(model, options)
    _check_threshold(model, options)
    positive = _positive_class(model, options)
    if options.interval and not hasattr(model, "predict_interval"):
        raise ValueError(f"--interval is for a model of a number, and {options.model} is not one")

    def output_rows(chunk: pd.DataFrame) -> pd.DataFrame:
        require(chunk, options.keep, options.file)
        X = reader.features(chunk)
        predictions = _predictions(model, X, options.threshold, positive)
        if options.interval:
            predictions["low"], predictions["high"] = model.predict_interval(X, options.interval)
        return pd.concat([named_apart(chunk[options.keep], predictions), predictions], axis=1)

    chunks = reader.chunks([options.file], options.keep)
    write_csv(map(output_rows, chunks), options.output)


def _check_threshold(model: Any, options: argparse.Namespace) -> None:
    if (
        options.threshold is not None
        and model.n_classes != 2
        and not isinstance(model, GBCENTRanker)
    ):
        raise ValueError(
            f"--threshold is for a model of two classes, and {options.model} is not one"
        )


def _positive_class(model: Any, options: argparse.Namespace) -> int:
    """The position, among two classes, of the one to flag."""
    if options.positive is None:
        return 1
    if model.n_classes != 2:
        raise ValueError(
            f"--positive is for a model of two classes, and {options.model} is not one"
        )
    classes = vocabulary_of(model.classes_.tolist())
    if classes.id_of(options.positive) < 0:
        labels = model.classes_.tolist()
        raise ValueError(f"--positive takes one of {labels}, not {options.positive!r}")
    return classes.id_of(options.positive)


def _predictions(
    model: Any, X: pd.DataFrame, threshold: float | None, positive: int
) -> pd.DataFrame:
    """The column "prediction", and for a classifier also the probability of each class."""
    if isinstance(model, GBCENTRanker):
        return _click_predictions(
            model.predict(X), X.index, 0.5 if threshold is None else threshold
        )
    if not model.n_classes:
        return pd.DataFrame({"prediction": model.predict(X)}, index=X.index)
    probabilities = model.predict_proba(X)
    names = [f"probability_{label}" for label in model.classes_]
    predictions = pd.DataFrame(probabilities, index=X.index, columns=names)
    chosen = probabilities.argmax(axis=1)
    if threshold is not None:
        chosen = np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
    predictions.insert(0, "prediction", model.classes_[chosen])
    return predictions


def _click_predictions(scores: Floats, index: pd.Index, threshold: float) -> pd.DataFrame:
    """The columns of any other model of clicks, and the score, by which to rank."""
    chances = scores.clip(0, 1)
    columns = {
        "prediction": (chances >= threshold).astype(int),
        "probability_0": 1 - chances,
        "probability_1": chances,
        "score": scores,
    }
    return pd.DataFrame(columns, index=index)


def evaluate(options: argparse.Namespace) -> None:
    model = load_model(options.model)
    positive = _positive_class(model, options)
    if isinstance(model, GBCENTRanker):
        evaluate_ranker(model, options)
        return
    reader = ModelReader(model, options)
    chunks = reader.chunks([options.file])
    card = Scorecard(model, map(reader.labelled, chunks), positive)
    scores = {metric: score._asdict() for metric, score in card.scores().items()}
    reliability = card.reliability()
    confusion = card.confusion()
    thresholds = card.thresholds()

    if options.json:
        results = {"rows": len(card), **scores, "reliability": reliability.to_dict("records")}
        if confusion is not None:
            results["confusion"] = confusion.to_dict("index")
        if thresholds is not None:
            results["thresholds"] = json.loads(thresholds.to_json(orient="records"))
        print(json.dumps(results, indent=1))
        return
    print(f"{len(card):,} rows\n")
    print(pd.DataFrame(scores).T.to_string(float_format="{:.4f}".format))
    if card.is_no_more_accurate():
        print("\nIts accuracy is no better than a constant's. Judge it by the other scores.")
    if options.positive is None and card.watches_a_common_class():
        rare, common = model.classes_.tolist()
        print(
            f"\nAverage precision, precision and recall are about {common!r} here. "
            f"For the rarer class, {rare!r}, name it with --positive."
        )
    if confusion is not None and len(confusion) <= MOST_CLASSES_SHOWN:
        print("\nConfusion matrix, with a line for each true class:\n")
        print(confusion.rename_axis(columns="predicted").to_string())
    if thresholds is not None:
        print(f"\nIf `predict --threshold` flags rows by {_what_is_predicted(model, positive)}:\n")
        print(thresholds.to_string(index=False, float_format="{:.4g}".format, na_rep="-"))
    print(f"\nReliability, by {_what_is_predicted(model, positive)} as predicted:\n")
    print(reliability.to_string(index=False, float_format="{:.4f}".format))


def _what_is_predicted(model: Any, positive: int) -> str:
    if quantile_of(model) is not None:
        return f"the target's {quantile_of(model):g} quantile"
    if not model.n_classes:
        return "the target"
    if model.n_classes == 2:
        return f"the chance of {model.classes_.tolist()[positive]!r}"
    return "the chance of the likeliest class"


def update(options: argparse.Namespace) -> None:
    """The model's file is replaced only at the very end, and in one step."""
    check_output(options, "model")
    output = options.output or options.model
    stamp = stamp_of(output)
    model = load_model(options.model)
    if isinstance(model, GBCENTRanker):
        line = update_ranker(model, options)
    elif hasattr(model, "partial_fit"):
        line = update_in_chunks(model, options)
    else:
        raise ValueError(
            f"{options.model} holds trees on encoded categories, which cannot be updated: "
            "train again, or use --model gbdt or deepgbm"
        )
    save_unless_changed(model, output, stamp)
    report(line)
    say(f"Saved {output}")


def update_in_chunks(model: Any, options: argparse.Namespace) -> str:
    """Learn the files' rows. Returns a line on how well the model had predicted them."""
    reader = ModelReader(model, options)
    before = Scorecard(copy.deepcopy(model))
    n_updates = len(model.memory_.scores)
    labelled = map(reader.labelled, reader.chunks(options.files))
    for rows in batches_for(model, labelled):
        before.add(rows)
        model.partial_fit(rows.X, rows.y, sample_weight=rows.weight, force=options.force)

    n_learnt = sum(scores[0].rows for scores in model.memory_.scores[n_updates:])
    if n_learnt < len(before):  # a score that included the others would mislead
        return f"Learnt {n_learnt:,} of these {len(before):,} rows."
    return f"On these {len(before):,} rows, before learning them: {before.line()}"
