"""For each task: its reference answer, and plausible wrong ones.

No wheel and no handout holds this file. A task in the library is answered by the library. A short
exercise is answered by a body for each of its blanks, and the others by their files in solutions/.

    python -m tests.test_course.answers FOLDER

writes the reference answers over the tasks' files in a handout.
"""

import ast
import re
import sys
import textwrap
from pathlib import Path

from tests.test_course.wrong_builds import SLIPS_IN_BUILDS
from tinygbm_lab.course import source
from tinygbm_lab.course.manifest import load_course
from tinygbm_lab.course.submissions import assignments_in_handout

SOLUTIONS = Path(__file__).with_name("solutions")

BODIES = {
    "lasso_leaf": [
        """
        shrunk = g - alpha if g > alpha else g + alpha if g < -alpha else 0.0
        return -shrunk / (h + reg_lambda)
        """,
        """
        def saving(g, h):
            return 0.5 * max(abs(g) - alpha, 0) ** 2 / (h + reg_lambda)

        return saving(g_left, h_left) + saving(g - g_left, h - h_left) - saving(g, h)
        """,
    ],
    "tweedie": [
        """
        p = self.power
        rest = np.exp(raw)
        mean = self.fee + rest
        g = rest * mean**-p * (mean - y)
        h = g + rest**2 * mean ** (-p - 1) * ((1 - p) * mean + p * y)
        return g, np.where(h > 0, h, 1.0)
        """
    ],
    "leak_test": [
        """
        import numpy as np

        ids, y = np.array([0, 0, 1, 2, 2, 2, 3, 0, 4, 2, 0]), np.arange(11.0)
        for row in range(len(y)):
            changed = y + 100 * (np.arange(11) == row)
            assert encode(ids, y)[row] == encode(ids, changed)[row]
        """
    ],
    "layer_norm": [
        """
        deviation = np.sqrt(x.var(axis=1, keepdims=True) + self.eps)
        x_hat = (x - x.mean(axis=1, keepdims=True)) / deviation
        return self.gain.value * x_hat + self.bias.value, (x_hat, deviation)
        """,
        """
        x_hat, deviation = cache
        self.gain.grad, self.bias.grad = (d_out * x_hat).sum(axis=0), d_out.sum(axis=0)
        d_hat = d_out * self.gain.value
        through_variance = x_hat * (d_hat * x_hat).mean(axis=1, keepdims=True)
        return (d_hat - d_hat.mean(axis=1, keepdims=True) - through_variance) / deviation
        """,
    ],
    "gradient_test": [
        """
        import numpy as np
        from hypothesis import given, settings

        from nn.strategies import generators

        @settings(max_examples=10)
        @given(generators())
        def holds(rng):
            x, d_out = 3 * rng.normal(size=(3, 4)), rng.normal(size=(3, 4))
            nudges = 1e-5 * np.eye(12).reshape(12, 3, 4)
            slopes = []
            for nudge in nudges:
                change = passes(x + nudge, d_out)[0] - passes(x - nudge, d_out)[0]
                slopes.append((change * d_out).sum() / 2e-5)
            assert np.allclose(passes(x, d_out)[1].ravel(), slopes, rtol=1e-5, atol=1e-6)

        holds()
        """
    ],
    "cross_layer": [
        """
        x, inner = cache
        d_inner = d_out * x
        self.weight.grad, self.bias.grad = x.T @ d_inner, d_inner.sum(axis=0)
        return d_out * inner + d_inner @ self.weight.value.T + d_out
        """
    ],
    "soft_targets": [
        """
        import numpy as np

        from nn.losses import log_softmax

        T = self.temperature
        return -(T**2) * (np.exp(log_softmax(y / T)) * log_softmax(raw / T)).sum(axis=1)
        """,
        """
        import numpy as np

        from nn.losses import log_softmax

        T = self.temperature
        return T * (np.exp(log_softmax(raw / T)) - np.exp(log_softmax(y / T)))
        """,
    ],
    "pair_loss": [
        """
        import numpy as np

        return np.logaddexp(0, -((2 * y - 1) * raw).sum(axis=1))
        """,
        """
        from nn.losses import sigmoid

        signs = 2 * y - 1
        return -signs * sigmoid(-(signs * raw).sum(axis=1, keepdims=True))
        """,
    ],
}

# With λ = 0, the last threshold's gain is 0 / 0, and argmax takes NaN for the greatest.
BY_ARGMAX = """\
    for i in range(len(gains)):
        g, h, n = left[G, i] + extra[G], left[H, i] + extra[H], left[COUNT, i] + extra[COUNT]
        allowed = min(n, node[COUNT] - n) >= rules.min_child_samples
        allowed &= min(h, node[H] - h) > rules.min_child_weight
        gains[i] = allowed * split_gain(g, h, node[G], node[H], rules.reg_lambda, rules.gamma)
    top = np.argmax(gains)
    return (gains[top], top) if gains[top] > 0 else (0.0, 0)
    # No step of this loop"""

# Each slip replaces some text of the reference answer, wherever in the file it stands.
SLIPS = {
    "bin_of": [
        ("edge < x", "edge <= x"),
        ("MISSING if np.isnan(x) else below + 1", "below + 1"),
        (
            "np.isnan(x) else below + 1",
            "np.isnan(x) else int(min(max(np.ceil(x) + 1, 1), (edges < np.inf).sum()))",
        ),
    ],
    "histogram": [
        ("by_row[row, features[k]]", "by_row[row, k]"),
        ("row = rows[i]", "row = i"),
        (
            "    first_feature = features[0]\n",
            "    return add_close_rows(by_row.T, features, rows, gradients, cells)\n",
        ),
    ],
    "subtraction": [
        ("whole[i] -= part[i]", "part[i] -= whole[i]"),
        ("n_bins[features[k]]", "n_bins[k]"),
    ],
    "leaf_weight": [("return -g / (h", "return g / (h"), (" if h + reg_lambda > 0 else 0.0", "")],
    "split_gain": [
        ("- parent) - gamma", "- parent - gamma)"),
        ("(h_right + reg_lambda)", "h_right"),
    ],
    "best_threshold": [
        (" & (n_right >= rules.min_child_samples)", ""),
        ("g_left = left[G, i] + extra[G]", "g_left = left[G, i]"),
        ("allowed = enough_rows & enough_weight", "allowed = enough_rows"),
        ("if gains[i] > best_gain:", "if gains[i] >= best_gain and gains[i] > 0:"),
        ("    # No step of this loop", BY_ARGMAX),
    ],
    "lasso_leaf": [
        ("g + alpha if g < -alpha else 0.0", "g + alpha"),
        ("max(abs(g) - alpha, 0)", "(abs(g) - alpha)"),
    ],
    "logistic": [
        ("return p - y, p", "return y - p, p"),
        ("p * (1 - p)", "np.ones_like(p)"),
        ("p = sigmoid(raw)", "p = np.exp(raw) / (1 + np.exp(raw))"),
    ],
    "softmax": [
        ("p = softmax(raw)\n", "p = sigmoid(raw)\n"),
        ("p * (1 - p)", "p"),
        ("p = softmax(raw)\n", "p = np.exp(raw) / np.exp(raw).sum(axis=0)\n"),
    ],
    "other_folds": [
        (" if fold != folds[i] else 0.0", ""),
        ("folds[i]] += values[i]", "folds[i]] = values[i]"),
    ],
    "earlier_rows": [
        ("for i in order:", "for i in range(len(order)):"),
        ("np.zeros(_count(groups))", "np.zeros(3)"),
        ("= sums[groups[i]]\n", "= sums[groups[i]] + values[i]\n"),
    ],
    "tweedie": [
        ("return g,", "return -g,"),
        ("h = g + rest**2", "h = rest**2"),
        ("self.fee + rest", "rest"),
        ("np.where(h > 0, h, 1.0)", "h"),
    ],
    "leak_test": [
        ("in range(len(y))", "in range(3)"),
        ("[row] == encode(ids, changed)[row]", "[-1] == encode(ids, changed)[-1]"),
    ],
    "dense_backward": [
        ("self.bias.grad = column_sums(d_out)", "self.bias.grad = d_out.mean(0)"),
        ("x.T @ d_out", "d_out.T @ x"),
    ],
    "relu_backward": [("(out > 0)", "(out >= 0)"), ("d_out * (out > 0)", "1.0 * (out > 0)")],
    "batch_norm_backward": [
        (" - through_variance", ""),
        ("if from_batch:  # each", "if True:  # each"),
    ],
    "sequential_backward": [
        ("reversed(caches)", "caches"),
        ("            if d_out is None:\n                break\n", ""),
    ],
    "layer_norm": [(" - through_variance", ""), ("x.var(axis=1,", "x.var(axis=1, ddof=1,")],
    "gradient_test": [
        (", rng.normal(size=(3, 4))\n", ", np.ones((3, 4))\n"),
        ("rtol=1e-5", "rtol=1e-2"),
    ],
    "look_up": [("out[bag, k] = 0", "pass"), ("weight * table[row, k]", "table[row, k]")],
    "collect": [
        ("values[slot, k] +=", "values[slot, k] ="),
        ("uses[slot] += 1", "uses[slot] += weight"),
    ],
    "pairwise_forward": [("return 0.5 * (", "return ("), (" - sum_of_squares", "")],
    "pairwise_backward": [
        ("        d_v -= v\n", ""),
        ("        d_v *= d_out[:, None, None]\n", ""),
    ],
    "cross_layer": [(".T + d_out", ".T"), ("self.weight.value.T", "self.weight.value")],
    "tree_output": [
        ("beliefs @ leaf_values", "leaf_values[beliefs.argmax(axis=1)]"),
        ("np.exp(log_softmax(network(X)))", "network(X)"),
        ("log_softmax(network(X))", "log_softmax(X)"),
    ],
    "multi_hot": [
        ("np.cumsum(n_leaves) - n_leaves", "np.arange(len(n_leaves)) * n_leaves[0]"),
        ("[:, None, :]", ""),
    ],
    "embedding_loss": [
        ("share[:, None, None] * ", ""),
        ("0.5 * (emphasis", "(emphasis"),
        ("(emphasis * errors)", "errors"),
    ],
    "group_backward": [
        (" + d_embedding, cache", ", cache"),
        (" + d_embedding, cache", " + d_embedding.copy(), cache"),
        (
            "self.readout.backward(d_scores, cache.embedding)",
            "d_out[:, None] @ self.readout.weight.value.T",
        ),
    ],
    "deepgbm_backward": [
        ("w2 * d_out", "d_out"),
        ("cache.gbdt2nn, d_embeddings)", "cache.gbdt2nn)"),
        ("cache.gbdt2nn, d_embeddings)", "cache.gbdt2nn, d_embeddings.copy())"),
    ],
    "soft_targets": [
        ("return T * (", "return T**2 * ("),
        ("log_softmax(y / T)", "log_softmax(y)"),
        ("np.exp(log_softmax(y / T))", "(np.exp(y / T) / np.exp(y / T).sum(1, keepdims=True))"),
    ],
    "factor_forward": [
        ('"rk,rk->r"', '"rk,sk->r"'),
        ("q[:, self.item_fields].sum(axis=1)", "q[:, self.item_fields].mean(axis=1)"),
    ],
    "factor_backward": [
        ("d_out[:, None] * item", "d_out[:, None] * user"),
        ("np.zeros(shape,", "np.ones(shape,"),
    ],
    "falling_support": [
        ('np.argsort(-train.sizes, kind="stable")', "np.argsort(train.sizes)[::-1]"),
        (">= min_support", "> min_support"),
        (', kind="stable")\n    return order', ', kind="heapsort")\n    return order'),
    ],
    "tree_gain": [
        ("return float(self.weights[rows] @ (", "return -float(self.weights[rows] @ ("),
        ("self.weights[rows] @ (", "np.mean("),
    ],
    "pair_loss": [
        (
            "np.logaddexp(0, -((2 * y - 1) * raw).sum(axis=1))",
            "np.log(1 + np.exp(-((2 * y - 1) * raw).sum(axis=1)))",
        ),
        ("return -signs *", "return -y *"),
    ],
    "pooling_properties": [
        ("[1, 0, 2, 3, 6, 12, 20]", "[1, 0, 2, 3]"),
        ("        assert np.array_equal(lent, table)\n", ""),
        ("@given(cases())", "@given(st.just((np.eye(2), [[0, 0, 1], [], [1] * 11 + [0]])))"),
        ("st.integers(0, n_ids - 1)", "st.integers(0, n_ids)"),
    ],
    "stream_properties": [
        ("st.integers(0, 3))", "st.just(0))"),
        (" | st.lists(a_batch, min_size=12)", ""),
        ("\n    is_the_mean_of_the_known()", ""),
        ("assert len(predictions) == len(batches)", "assert False"),
    ],
    "ranking_properties": [
        ("st.integers(-3, 3)", "st.integers(1, 3)"),
        ("        assert len(set(top)) == len(top)\n", ""),
        (
            "[scores[item] for item in top] == best_scores[:k]",
            "top == sorted(unseen, key=lambda i: -scores[i])[:k]",
        ),
    ],
}
SLIPS |= {name: [slip.edit for slip in slips] for name, slips in SLIPS_IN_BUILDS.items()}


def reference(task):
    text, bodies = task.original.read_text("utf-8"), iter(BODIES.get(task.name, []))
    if task.function:
        return text
    if task.name not in BODIES:
        return filled(text, (SOLUTIONS / f"{task.name}.py").read_text("utf-8"))

    def fill(blank):
        return textwrap.indent(textwrap.dedent(next(bodies)).strip(), blank[1])

    return re.sub(r"( +)raise NotImplementedError", fill, text)


def filled(outline, solution):
    """The outline with the solution's functions in its blanks, and its helpers at the end."""
    blanks = source.blank_functions(ast.parse(outline))
    lines = solution.split("\n")
    for function in ast.parse(solution).body:
        if function.name not in blanks:
            outline += f"\n\n{ast.get_source_segment(solution, function)}\n"
            continue
        body = textwrap.dedent("\n".join(lines[function.lineno : function.end_lineno]))
        start = outline.index(f"def {function.name}(")
        blank = re.compile(rf"( +){source.BLANK}").search(outline, start)
        outline = (
            outline[: blank.start()] + textwrap.indent(body, blank[1]) + outline[blank.end() :]
        )
    return outline


def solve(handout):
    for task in load_course().of(assignments_in_handout(handout)):
        (handout / task.file).write_text(reference(task), "utf-8")


def wrong_answers(task):
    text = reference(task)
    for old, _ in SLIPS[task.name]:
        assert old in text, f"a slip of {task.name} no longer fits its source: {old}"
    return [text.replace(old, new) for old, new in SLIPS[task.name]]


if __name__ == "__main__":
    solve(Path(sys.argv[1]))
