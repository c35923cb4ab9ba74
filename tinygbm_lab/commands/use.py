"""`tinygbm predict`, `evaluate` and `update`. Each holds one chunk of its file at a time."""

import argparse
import copy
import json
from typing import Any

import pandas as pd

from gbcent import GBCENTRanker
from tinygbm.runtime import Floats
from tinygbm_lab.commands.clicks import evaluate_ranker, update_ranker
from tinygbm_lab.commands.saved import ModelReader
from tinygbm_lab.commands.scores import Scorecard, quantile_of
from tinygbm_lab.commands.source import require, side_paths
from tinygbm_lab.files import say
from tinygbm_lab.files.output import check_output, write_csv
from tinygbm_lab.models import load_model


def predict(options: argparse.Namespace) -> None:
    check_output(options.output, [options.model, options.file, *side_paths(options.join)])
    model = load_model(options.model)
    reader = ModelReader(model, options)

    def output_rows(chunk: pd.DataFrame) -> pd.DataFrame:
        require(chunk, options.keep, options.file)
        predictions = _predictions(model, reader.features(chunk))
        return pd.concat([chunk[options.keep], predictions], axis=1)

    chunks = reader.chunks([options.file], options.keep)
    write_csv(map(output_rows, chunks), options.output)


def _predictions(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """The column "prediction", and for a classifier also the probability of each class."""
    if isinstance(model, GBCENTRanker):
        return _click_predictions(model.predict(X), X.index)
    if not model.n_classes:
        return pd.DataFrame({"prediction": model.predict(X)}, index=X.index)
    probabilities = model.predict_proba(X)
    names = [f"probability_{label}" for label in model.classes_]
    predictions = pd.DataFrame(probabilities, index=X.index, columns=names)
    predictions.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    return predictions


def _click_predictions(scores: Floats, index: pd.Index) -> pd.DataFrame:
    """The columns of any other model of clicks, and the score, by which to rank."""
    chances = scores.clip(0, 1)
    columns = {
        "prediction": (chances > 0.5).astype(int),
        "probability_0": 1 - chances,
        "probability_1": chances,
        "score": scores,
    }
    return pd.DataFrame(columns, index=index)


def evaluate(options: argparse.Namespace) -> None:
    model = load_model(options.model)
    if isinstance(model, GBCENTRanker):
        evaluate_ranker(model, options)
        return
    reader = ModelReader(model, options)
    chunks = reader.chunks([options.file])
    card = Scorecard(model, map(reader.labelled, chunks))
    scores = {metric: score._asdict() for metric, score in card.scores().items()}
    reliability = card.reliability()

    if options.json:
        report = {"rows": len(card), **scores, "reliability": reliability.to_dict("records")}
        print(json.dumps(report, indent=1))
        return
    print(f"{len(card):,} rows\n")
    print(pd.DataFrame(scores).T.to_string(float_format="{:.4f}".format))
    print(f"\nReliability, by {_what_is_predicted(model)} as predicted:\n")
    print(reliability.to_string(index=False, float_format="{:.4f}".format))


def _what_is_predicted(model: Any) -> str:
    if quantile_of(model) is not None:
        return f"the target's {quantile_of(model):g} quantile"
    if not model.n_classes:
        return "the target"
    if model.n_classes == 2:
        return f"the chance of {model.classes_.tolist()[1]!r}"
    return "the chance of the likeliest class"


def update(options: argparse.Namespace) -> None:
    """The model's file is replaced only at the very end, and in one step."""
    output = options.output or options.model
    check_output(output, [*options.files, *side_paths(options.join)], model=True)
    model = load_model(options.model)
    if not hasattr(model, "partial_fit"):
        raise ValueError(
            f"{options.model} holds trees, which cannot be updated: "
            "train again, or use --model deepgbm"
        )
    learn = update_ranker if isinstance(model, GBCENTRanker) else _update_in_chunks
    line = learn(model, options)
    model.save(output)
    print(line, flush=True)
    say(f"Saved {output}")


def _update_in_chunks(model: Any, options: argparse.Namespace) -> str:
    """Learn the files' rows. Returns a line on how well the model had predicted them."""
    reader = ModelReader(model, options)
    before = Scorecard(copy.deepcopy(model))
    for chunk in reader.chunks(options.files):
        rows = reader.labelled(chunk)
        before.add(rows)
        if len(rows.X):
            model.partial_fit(rows.X, rows.y, sample_weight=rows.weight)
    return f"On these {len(before):,} rows, before learning them: {before.line()}"
