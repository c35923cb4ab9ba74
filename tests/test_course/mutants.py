"""Change each reference answer in many small ways, and see that each change loses marks.

    python -m tests.test_course.mutants [TASK ...]

It lists the mutants that keep full marks, and fails unless harmless_mutants.txt gives the reason
why. It forks for each mutant, so it needs Linux or macOS.
"""

import ast
import os
import signal
import sys
import tempfile
import warnings
from pathlib import Path

from tests.test_course.answers import reference
from tests.test_course.many_answers import COURSE, judge_of, verdicts_on
from tinygbm_lab.course import source
from tinygbm_lab.course.run import MARKING_SEED

HARMLESS = Path(__file__).with_name("harmless_mutants.txt")
SECONDS = 60  # after which a mutant counts as one that never ends
PASSED = 100  # an exit code. A lower one is the place of the part that failed

OPPOSITES = [
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
    (ast.Is, ast.IsNot),
    (ast.And, ast.Or),
    (ast.BitAnd, ast.BitOr),
    (ast.Mod, ast.FloorDiv),
    ("sum", "mean"),
    ("max", "min"),
    ("maximum", "minimum"),
    ("argmax", "argmin"),
    ("any", "all"),
    ("zeros", "ones"),
]
OTHER = dict(OPPOSITES) | {second: first for first, second in OPPOSITES} | {ast.MatMult: ast.Mult}


def changes_of(node):
    """The nodes that may take this one's place."""

    def changed(**fields):
        return type(node)(**{name: getattr(node, name, None) for name in node._fields} | fields)

    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp) and type(node.op) in OTHER:
        yield changed(op=OTHER[type(node.op)]())
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Div):
        yield node.left  # a term or a factor is lost
    if isinstance(node, ast.AugAssign):
        yield ast.Assign([node.target], node.value, lineno=0)
    if isinstance(node, ast.Compare) and type(node.ops[0]) in OTHER:
        yield changed(ops=[OTHER[type(node.ops[0])](), *node.ops[1:]])
    if isinstance(node, ast.UnaryOp):
        yield node.operand
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield ast.Constant(not node.value if isinstance(node.value, bool) else node.value + 1)
    if isinstance(node, ast.Attribute) and node.attr in OTHER:
        yield changed(attr=OTHER[node.attr])
    if isinstance(node, ast.Name) and node.id in ("max", "min"):
        yield changed(id=OTHER[node.id])
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "copy":
        yield node.func.value
    if isinstance(node, ast.Call) and node.keywords:
        yield changed(keywords=node.keywords[:-1])
    if isinstance(node, ast.Call) and len(node.args) == 1 and ast.unparse(node).startswith("np."):
        yield node.args[0]
    if isinstance(node, ast.Attribute) and node.attr == "T":
        yield node.value
    if isinstance(node, ast.IfExp):
        yield from (node.body, node.orelse)
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Break | ast.Continue):
        is_plain_name = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        if not is_plain_name or node.col_offset > 8:  # or else it is surely a NameError
            yield ast.Pass()
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        yield ast.Pass()


def own_functions(task, tree):
    """The functions of the reference answer that a student writes."""
    if task.function:
        return [source.find(tree, task.function)]
    outline = ast.parse(task.original.read_text("utf-8"))
    given = {ast.dump(node) for node in ast.walk(outline) if isinstance(node, ast.FunctionDef)}
    outer = [inner for node in tree.body for inner in [*getattr(node, "body", []), node]]
    return [f for f in outer if isinstance(f, ast.FunctionDef) and ast.dump(f) not in given]


def mutants_of(task):
    """Each mutant's function, its changed line, and its whole text."""
    text = reference(task)
    lines = text.encode().split(b"\n")
    nodes = {}
    for function in own_functions(task, ast.parse(text)):
        for statement in function.body:
            nodes |= dict.fromkeys(ast.walk(statement), function.name)
    for node, function in nodes.items():
        for new in changes_of(node):
            code = ast.unparse(new) if isinstance(new, ast.stmt) else f"({ast.unparse(new)})"
            before = lines[node.lineno - 1][: node.col_offset]
            line = before + code.encode() + lines[node.end_lineno - 1][node.end_col_offset :]
            mutant = lines.copy()
            mutant[node.lineno - 1 : node.end_lineno] = [line]
            shown = line.decode().split("  # ")[0].strip()
            if isinstance(new, ast.Pass):
                shown = f"without {ast.unparse(node)}"
            yield function, shown, b"\n".join(mutant).decode()


def first_failing(task, mutant, parts, scratch):
    """The place of the first part that the mutant fails, or PASSED."""
    child = os.fork()
    if child:
        _, status = os.waitpid(child, 0)
        return max(os.waitstatus_to_exitcode(status), 0)
    signal.alarm(SECONDS)
    outcome = 0
    try:
        if task.function:
            sys.modules["numba"].config.CACHE_DIR = tempfile.mkdtemp(dir=scratch)
        with judge_of(task, mutant, scratch) as judge:
            judge.read_answer()
            failing = (i for i, part in enumerate(parts) if judge.try_part(part, MARKING_SEED))
            outcome = next(failing, PASSED)
    finally:
        os._exit(outcome)


def survivors_of(task, scratch):
    assert not any(verdicts_on(task, reference(task), scratch).values()), task.name
    orders = {}  # for each function, the parts in the order in which to try them
    mutants = list(mutants_of(task))
    for function, shown, mutant in mutants:
        parts = orders.setdefault(function, [part.name for part in task.parts])
        place = first_failing(task, mutant, parts, scratch)
        if place == PASSED:
            yield f"{task.name}.{function}: {shown}"
        else:
            parts.insert(0, parts.pop(place))
    print(f"{task.name}: {len(mutants)} mutants", file=sys.stderr)


def main(names):
    """An answer that is itself a test is left out: its marks are the bugs that it catches."""
    warnings.simplefilter("ignore")
    harmless = {line.split("  # ")[0] for line in HARMLESS.read_text("utf-8").splitlines()}
    tasks = [task for task in COURSE.tasks if not task.name.endswith(("_test", "_properties"))]
    n_unexplained = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": scratch}
        os.environ |= {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        for task in sorted(tasks, key=lambda task: not task.function):  # the library's come first
            if not names or task.name in names:
                for survivor in survivors_of(task, scratch):
                    n_unexplained += survivor not in harmless
                    print("harmless" if survivor in harmless else "SURVIVES", survivor, flush=True)
    return n_unexplained > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
