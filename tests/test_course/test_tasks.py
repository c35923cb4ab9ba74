import ast
import json
import re

import pytest

from tests.helpers import ROOT, run_python
from tests.test_course.answers import SLIPS, SOLUTIONS, reference
from tests.test_course.wrong_builds import SLIPS_IN_BUILDS
from tinygbm_lab.course import borrowing, source
from tinygbm_lab.course.manifest import load_course
from tinygbm_lab.course.run import run_task

COURSE = load_course()
TASKS = {task.name: task for task in COURSE.tasks}
LIBRARY_TASKS = [task for task in COURSE.tasks if task.function]
BUILDS = [task for task in COURSE.tasks if task.is_build]

# What the student must be told of a task's nth wrong answer.
DIAGNOSES = {
    ("histogram", 2): "uses add_close_rows",
    ("dense_backward", 0): "a constant factor",
    ("group_backward", 0): "a term is missing",
    ("logistic", 1): "a term is missing",
    ("softmax", 1): "a term is missing",
    ("tweedie", 1): "a term is missing",
    ("soft_targets", 2): "For large scores",
    ("pooling_properties", 2): "only 1 different input",
    ("pooling_properties", 3): "every id must be a row of the table",
    ("stream_properties", 2): "never calls the function",
    ("stream_properties", 3): "fails a version that is right",
}


def verdicts_on(tasks):
    """For each task, the reasons by part: of its reference answer, and of each wrong one."""
    names = [task.name for task in tasks]
    return json.loads(run_python(f"from tests.test_course.many_answers import main; main({names})"))


@pytest.mark.parametrize("number", COURSE.assignments)
def test_each_smaller_task_takes_its_reference_answer_and_rejects_wrong_ones(number):
    tasks = [task for task in COURSE.of([number]) if not task.is_build]
    verdicts = verdicts_on(tasks)
    for task in tasks:
        assert verdicts[task.name]["right"] == {part.name: "" for part in task.parts}
        assert len(SLIPS[task.name]) >= 2, task.name
        for i, reasons in enumerate(verdicts[task.name]["wrong"]):
            said = "".join(reasons.values())
            assert said, (task.name, i)
            assert DIAGNOSES.get((task.name, i), "") in said
            # A wrong answer must fail for its slip, and not because the slip broke the file.
            assert "cannot read" not in said, task.name
            assert "NameError" not in said, task.name


@pytest.mark.parametrize("task", BUILDS, ids=lambda task: task.name)
def test_a_build_takes_its_reference_answer_and_explains_wrong_ones(task):
    verdicts = verdicts_on([task])[task.name]
    assert verdicts["right"] == {part.name: "" for part in task.parts}
    slips = SLIPS_IN_BUILDS[task.name]
    assert len(slips) >= 3
    for slip, reasons in zip(slips, verdicts["wrong"], strict=True):
        if slip.told is None:
            assert reasons[slip.part] == ""
        else:
            assert slip.told in reasons[slip.part]


@pytest.mark.parametrize("task", BUILDS, ids=lambda task: task.name)
def test_a_build_is_30_to_80_lines(task):
    lines = (SOLUTIONS / f"{task.name}.py").read_text("utf-8").splitlines()
    assert 30 <= sum(bool(line.strip()) for line in lines) <= 80


@pytest.mark.parametrize("task", BUILDS, ids=lambda task: task.name)
def test_pasting_the_lessons_functions_into_a_build_earns_nothing(task):
    lesson = (ROOT / "tutorials" / f"{task.lesson}.py").read_text("utf-8")
    functions = [node for node in ast.parse(lesson).body if isinstance(node, ast.FunctionDef)]
    pasted = "\n\n".join(ast.unparse(node) for node in functions if not node.args.defaults)
    outline = task.original.read_text("utf-8").replace(source.BLANK, "pass")
    result = run_task(COURSE, task, f"{outline}\n\n{pasted}".encode(), seed=0, seconds=120)
    assert result.score == 0


@pytest.mark.parametrize("number", COURSE.assignments)
def test_points_follow_the_work(number):
    tasks = COURSE.of([number])
    [build] = [task for task in tasks if task.is_build]
    points = sum(task.points for task in tasks)
    assert points == 50
    assert build.points > points / 2
    # The lessons print parts of the library, so this bounds what pasting either can earn.
    assert sum(task.points for task in tasks if task.function) <= points / 5


def test_every_task_has_its_words_and_a_lesson_that_names_it():
    lessons = {path.stem: path.read_text("utf-8") for path in (ROOT / "tutorials").glob("*.py")}
    for task in COURSE.tasks:
        assert task.text, task.name
        assert task.hint or any(part.hint for part in task.parts), task.name
        assert f"`{task.name}`" in lessons[task.lesson], task.name


def test_every_written_question_has_a_model_answer_worth_five_points():
    text = (ROOT / "teaching" / "written-answers.md").read_text("utf-8")
    _, *pieces = re.split(r"\*\*(\d\.\d)\*\*", text.replace("2½ each", "5"))
    answers = dict(zip(pieces[::2], pieces[1::2], strict=True))
    numbers = []
    for assignment in COURSE.assignments.values():
        numbers += [f"{assignment.number}.{i + 1}" for i in range(len(assignment.questions))]
    assert list(answers) == numbers
    for number, answer in answers.items():
        assert sum(map(int, re.findall(r"\*\*\[(\d)\]\*\*", answer))) == 5, number


def objection_to(name, added):
    task = TASKS[name]
    answer = ast.parse(f"{reference(task)}\n\n{added}")
    return borrowing.objection(answer, task.original.read_text("utf-8"), "its.module", task.without)


@pytest.mark.parametrize(
    ("name", "added", "phrase"),
    [
        ("histogram", "helper = build_histogram", "uses build_histogram"),
        ("layer_norm", "from nn import BatchNorm as Other", "uses BatchNorm"),
        ("layer_norm", "import nn\nclass Mine(nn.BatchNorm): pass", "uses BatchNorm"),
        ("gradient_test", "from nn.checking.check import check_layer", "uses checking"),
        ("pair_loss", "import nn\nloss = nn.SoftmaxLoss()", "uses SoftmaxLoss"),
        ("pooling_properties", "from nn.strategies import bags", "uses nn"),
        ("tree", "from tinygbm.split import leaf_weight", "uses tinygbm"),
        ("tree", "from tinygbm_lab.course import ours", "imports tinygbm_lab.course.ours"),
        ("booster", "from builds.tree import grow_tree", "in its own file"),
    ],
)
def test_an_answer_may_not_borrow_from_a_neighbour(name, added, phrase):
    assert phrase in objection_to(name, added)


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("gradient_test", "def check_gradients(): pass\ncheck_gradients()"),
        ("tree", "def mine(nn): return nn"),
        ("tree", "from tinygbm_lab.course.kit import sigmoid\nimport itertools"),
    ],
)
def test_a_students_own_names_are_no_borrowing(name, added):
    assert objection_to(name, added) is None


@pytest.mark.parametrize("task", LIBRARY_TASKS, ids=lambda task: task.name)
def test_blanking_takes_out_one_body_and_grafting_puts_it_back(task):
    text = task.original.read_text("utf-8")
    blank = source.blanked(text, task.function, task.name)
    before = source.find(ast.parse(text), task.function)
    after = source.find(ast.parse(blank), task.function)
    assert not source.blank_functions(before)
    assert source.blank_functions(after)
    assert ast.get_docstring(after) == ast.get_docstring(before)

    your_turn = f"raise NotImplementedError  # your turn: task {task.name}"
    broken = blank.replace(your_turn, "return (1 +\n) oops ( #")
    for version in (blank, broken):
        grafted = source.isolated(version, text, [task.function], "")
        assert ast.dump(grafted) == ast.dump(ast.parse(text))
