"""Plausible wrong answers to the builds, and what the student must be told of each."""

from typing import NamedTuple


class Slip(NamedTuple):
    edit: tuple[str, str]  # some text of the reference answer, and what replaces it
    part: str  # one that must fail
    told: str | None  # a phrase of that part's message; None for a rewriting that must pass it


SLIPS_IN_BUILDS = {
    "tree": [
        Slip(
            (
                "(before - after).sum(axis=0)",
                "(before - after).sum(axis=0) * (cells[..., COUNT].sum(axis=0) + (np.arange(N_BINS) == 0) > 0)[..., None]",
            ),
            "gains",
            "at an empty bin",
        ),
        Slip((", minlength=n_leaves)", ")"), "weights", "shape of the values"),
        Slip(  # H in place of the count, and a total that is rounded otherwise than its parts
            ("total = cells.sum", "cells = cells[..., [G, H, H]]; total = cells[:, :, ::-1].sum"),
            "gains",
            "by its count",
        ),
        Slip(
            ("np.where(h_sums > 0, h_sums + reg_lambda, 1)", "(h_sums + reg_lambda)"),
            "weights",
            "no rows",
        ),
        Slip(
            ("leaves = np.zeros(len(bins), np.int64)", "leaves = np.zeros(len(bins), np.uint8)"),
            "leaves",
            "should be",
        ),
        Slip(
            (
                "np.where(own == MISSING, not question.missing_left, own > question.threshold)",
                "own > question.threshold",
            ),
            "leaves",
            "should be",
        ),
        Slip(
            (
                "np.where(has_rows, gamma - 0.5 * sums[..., G] ** 2 / curvature, 0)",
                "gamma - 0.5 * sums[..., G] ** 2 / curvature",
            ),
            "gains",
            "The gain of",
        ),
        Slip(
            (
                "np.where(has_rows, sums[..., H] + reg_lambda, 1)\n    return np.where(has_rows, gamma - 0.5 * sums[..., G] ** 2 / curvature, 0)",
                "sums[..., H] + reg_lambda\n    return has_rows * (gamma - 0.5 * sums[..., G] ** 2 / curvature)",
            ),
            "gains",
            "0 / 0",
        ),
        Slip(
            ("(before - after).sum(axis=0)", "(before - after).max(axis=0)"), "gains", "The gain of"
        ),
        Slip(("gains.max() <= 1e-9", "False"), "questions", "should have stopped"),
        Slip(
            ("np.where(h_sums > 0, h_sums + reg_lambda, 1)", "(h_sums + reg_lambda)"),
            "weights",
            "has no rows",
        ),
        Slip(
            (
                "own = bins[:, question.feature]",
                "own = np.array([row[question.feature] for row in bins])",
            ),
            "leaves",
            "too slow",
        ),
    ],
    "booster": [
        Slip(
            (
                "add_tree(forest, train, dropped, grow, settings.rate)",
                "add_tree(forest=forest, train=train, dropped=dropped, grow=grow, rate=settings.rate)",
            ),
            "stopping",
            None,
        ),
        Slip(  # the patience is never given back
            (
                "len(forest.trees) - len(best.trees) >=",
                "(misses := locals().get('misses', 0) + (best is not forest)) >=",
            ),
            "stopping",
            "give the patience back",
        ),
        Slip(("if t not in dropped]", "]"), "derivatives", "Without the dropped trees"),
        Slip(
            ("factors = list(forest.factors)", "factors = forest.factors"),
            "factors",
            "changes its argument",
        ),
        Slip((" if k else rate)", ")"), "factors", "factor of the new tree"),
        Slip(
            ("rng.random(len(forest.trees))", "np.full(len(forest.trees), rng.random())"),
            "dropping",
            "dropped",
        ),
        Slip(("rng.random(", "np.random.random("), "dropping", "Draw only from it"),
        Slip(
            (
                "    return best",
                "    n = len(best.trees)\n    return Forest(best.start, forest.trees[:n], forest.factors[:n])",
            ),
            "stopping",
            "Later rounds changed",
        ),
        Slip((">= settings.patience", "> settings.patience"), "stopping", "is 9, but should be 8"),
        Slip(("np.log(share / (1 - share))", "share"), "stopping", "At your start"),
    ],
    "training": [
        Slip(
            (
                "{name: value.copy() for name, value in parameters.items()}",
                "{name: parameters[name].copy() for name in gradients}",
            ),
            "best_epoch",
            "`rare`",
        ),
        Slip(
            (
                "gradients_of(order[start : start + plan.batch_size])",
                "gradients_of(rng.permutation(np.sort(order)[start : start + plan.batch_size]))",
            ),
            "batches",
            "the same rows",
        ),
        Slip(
            ("np.add.at(values, slots, gradient.values)", "values[slots] += gradient.values"),
            "merge",
            "array of values",
        ),
        Slip(
            ("norm > max_norm else 1.0", "0 < norm and max_norm < np.inf else 1.0"),
            "clip",
            "The norm was",
        ),
        Slip(("t[rows] += 1", "t += 1"), "adam", "After these steps, row"),
        Slip(
            ("own_rate * (1 - step / n_steps)", "optimiser.rate * (1 - step / n_steps)"),
            "steps",
            "learning rates",
        ),
        Slip(("rng.permutation(n_rows)", "np.arange(n_rows)"), "batches", "the same rows"),
        Slip(("value.copy()", "value"), "best_epoch", "that same array"),
        Slip(
            ("parameters[name][...] = value", "parameters[name] = value"),
            "best_epoch",
            "that same array",
        ),
    ],
    "fm": [
        Slip(
            (
                "train(parameters, gradients_of, len(y))",
                "train(parameters=parameters, gradients_of=gradients_of, n_rows=len(y))",
            ),
            "objective",
            None,
        ),
        Slip(
            (
                "    def gradients_of(batch):\n        p = sigmoid(fm_scores(parameters, ids[batch]))",
                "    stale = sigmoid(fm_scores(parameters, ids))\n    def gradients_of(batch):\n        p = stale[batch]",
            ),
            "objective",
            "gradients_of",
        ),
        Slip(
            ('parameters["table"][ids] * is_there[:, :, None]', 'parameters["table"][ids]'),
            "scores",
            "should be",
        ),
        Slip(
            (
                'np.triu(parameters["strengths"], 1) * products',
                'np.triu(parameters["strengths"]) * products',
            ),
            "scores",
            "should be",
        ),
        Slip(("(upper + upper.T) @ v", "upper @ v"), "table_gradient", "gradient of table"),
        Slip((".sum(axis=0), 1)", ".mean(axis=0), 1)"), "strengths_gradient", "a constant factor"),
        Slip(
            ("ids[is_there], d_w[is_there]", "ids.ravel(), d_w.ravel()"),
            "linear_gradients",
            "not all exist",
        ),
        Slip(("[rows] / len(batch)", "[rows]"), "objective", "finite differences"),
    ],
    "student": [
        Slip(
            (
                "train(parameters, gradients_of, len(G))",
                "train(parameters=parameters, gradients_of=gradients_of, n_rows=len(G))",
            ),
            "fit",
            None,
        ),
        Slip(
            (
                "has_label = ~np.isnan(rows.y)",
                "has_label = ~np.isnan(rows.y); rows.y[~has_label] = 0",
            ),
            "network_gradients",
            "changes its argument",
        ),
        Slip(("forest.start / dim", "float(forest.start)"), "embedding", "The sum of row"),
        Slip(
            (
                "np.where(has_label, sigmoid(scores) - rows.y, 0)",
                "has_label * (sigmoid(scores) - rows.y)",
            ),
            "label_gradients",
            "NaN",
        ),
        Slip(("max(has_label.sum(), 1)", "len(G)"), "label_gradients", "a constant factor"),
        Slip(
            ("from_labels + from_teacher", "from_labels"), "network_gradients", "a term is missing"
        ),
        Slip(
            (
                "rows, before.guess, beta",
                "rows, forward(parameters, rows.x, rows.ids, fm).guess, beta",
            ),
            "update",
            "In step 2",
        ),
        Slip(
            ("return before.scores", "return forward(parameters, rows.x, rows.ids, fm).scores"),
            "online_flights",
            "Score first",
        ),
    ],
    "category_trees": [
        Slip(("np.unique(ids[ids != ABSENT])", "np.unique(ids)"), "order", "list of categories"),
        Slip(
            ("np.flatnonzero((ids == category).any(axis=1))", "np.nonzero(ids == category)[0]"),
            "order",
            "should",
        ),
        Slip(("folds != fold, grow", "folds >= 0, grow"), "gain", "is grown on"),
        Slip(
            ("new_scores = rows.scores.copy()", "new_scores = rows.scores"),
            "gain",
            "changes its argument",
        ),
        Slip(("rows.scores[members] += ", "_ = "), "one_pass", "is judged"),
        Slip(("total[members] += ", "total[members] = "), "corrections", "should be"),
    ],
    "ranker": [
        *(
            Slip(
                ("1 + np.bincount(owners, minlength=n_owners)", "np.ones(n_owners)"),
                part,
                "lesson's prior",
            )
            for part in ("loss", "large", "solve", "rounds")
        ),
        Slip((" ** 2 - s**2)", " ** 2)"), "loss", "The loss is"),
        Slip(("return 1 + np.bincount", "return np.bincount"), "loss", "The loss is"),
        Slip(("q.T * (c - 1)", "q.T * c"), "solve", "every slope is 0"),
        Slip(("prior * n[user]", "prior"), "solve", "every slope is 0"),
        Slip(("range(n_rounds)", "range(1)"), "rounds", "every slope is 0"),
        Slip(('np.argsort(-scores, kind="stable")', "np.argsort(scores)[::-1]"), "lists", "should"),
        Slip(("min(k, len(clicked))", "len(clicked)"), "precision", "should be"),
    ],
}
