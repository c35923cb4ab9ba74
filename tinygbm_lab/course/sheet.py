"""The sheets of a handout: TASKS.md, and ANSWERS.md with the written questions."""

from itertools import groupby

from tinygbm_lab.course.manifest import Assignment, Course, Task

INTRODUCTION = """# Your tasks

There are three kinds of task.

- **Warm-ups.** This folder is a working copy of the tinygbm library, with some functions left for
  you to write. Each says `raise NotImplementedError`, under a docstring that tells what it does.
- **Exercises**, under `exercises/`, ask for a loss, a layer or a test that the library lacks.
- **Builds**, under `builds/`, earn most of the points. Each is a whole algorithm, in 30 to 80 lines
  of plain NumPy. It differs from the lesson's version, so read the top of its file with care.

## Getting started

On Colab, open `colab.ipynb`. On your own computer, with Python 3.10 or later, run these in this
folder:

```
python -m venv .venv
source .venv/bin/activate        (on Windows: .venv\\Scripts\\activate)
pip install "install/{wheel}[lessons]"
tinygbm course check {first}
```

1. Read the lesson that a task names. Run it as `python lessons/NAME.py`, or open its notebook
   (`pip install notebook`). Close it before you write: you learn little by copying.
2. Write your code. Helpers of your own go in the same file. Use NumPy and what the file imports,
   and nothing like SciPy. A build may not use the library. Whichever Python you have, an answer
   may use only what Python 3.10 has.
3. Run `tinygbm course check TASK`, or leave the name out to check all. A failure shows a small
   input that fails, a hint, and the last lines that you printed. The tests are in `tests/`. The
   grader runs its own copy of them on the same inputs, so `check` shows the points that you get.
4. If there is an `ANSWERS.md`, answer its questions there. A person marks those.
5. Hand in this folder as a zip. Only the files named below, `ANSWERS.md` and `handout.json` are
   needed, in their folders. Leave `.venv` out.

Do the tasks in any order: each is checked with our versions of all the others. A task with parts
earns each part's points on its own, so check it as soon as one function is written. Take the parts
in order: a gradient, say, is checked against your own value. To start a file afresh, delete it and
run `{again}`.

A function marked `@kernel` is compiled by Numba. Use plain loops over numbers and arrays, which it
makes fast. A helper that it calls needs `@kernel` too."""

RUN_THE_WARM_UPS = """## Run your own code

`python train.py` trains the library's three models with your warm-ups in them."""
RUN_THE_BUILDS = """\
`python builds/run.py` joins your builds into your own small DeepGBM and GB-CENT, and scores them on
real flights. Copy your builds from earlier assignments into `builds/`, and it uses them. In place
of any of the first four that is missing or unfinished, it uses ours. DeepGBM appears once you have
build 5, and GB-CENT once you have build 6. Build 7, the ranker, stands apart: its own last part
trains it on real flights.

The forms in which builds hand their work on, such as `Tree`, `Forest` and `RowGradient`, are in
`builds/kit.py`. That is a copy to read: editing it changes nothing."""

QUESTIONS = """# Your written answers

Write each answer under its question. A few sentences and a formula or an example are enough."""


def task_sheet(course: Course, tasks: list[Task], wheel: str) -> str:
    """`wheel` is the name of the file under the handout's install/."""
    first = tasks[0].name if tasks else ""
    again = _command_to_write_again(course, tasks)
    paragraphs = [INTRODUCTION.format(wheel=wheel, first=first, again=again)]
    for number, its_tasks in groupby(tasks, lambda task: task.assignment):
        assignment = course.assignments[number]
        paragraphs.append(f"## Assignment {number}: {assignment.title}")
        paragraphs.append(assignment.text.strip())
        if assignment.hours:
            paragraphs.append(f"Allow {assignment.hours} hours, once you have read the lessons.")
        for task in its_tasks:
            unit = "point" if task.points == 1 else "points"
            paragraphs.append(f"### `{task.name}` ({task.points:g} {unit})")
            paragraphs.append(_what_to_write(task))
            paragraphs.append(task.text)
            paragraphs.append(_list_of_parts(task))

    paragraphs.append(RUN_THE_WARM_UPS)
    if any(task.is_build for task in tasks):
        paragraphs.append(RUN_THE_BUILDS)
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph) + "\n"


def question_sheet(assignments: list[Assignment]) -> str:
    """The text of ANSWERS.md, or "" if these assignments have no written questions."""
    paragraphs = []
    for assignment in assignments:
        for i, question in enumerate(assignment.questions, 1):
            paragraphs += [f"## Question {assignment.number}.{i}", question, "**Your answer:**"]
    return "\n\n".join([QUESTIONS, *paragraphs]) + "\n" if paragraphs else ""


def _list_of_parts(task: Task) -> str:
    parts = ", ".join(f"`{part.name}` ({part.points:g})" for part in task.parts if part.name)
    return f"Parts: {parts}." if parts else ""


def _command_to_write_again(course: Course, tasks: list[Task]) -> str:
    """The command that writes this same handout, from inside it."""
    command = "tinygbm course handout ."
    if tasks != course.tasks:
        for number in sorted({task.assignment for task in tasks}):
            command += f" --assignment {number}"
    if course.own_manifest:
        command += " --manifest instructor/manifest.ini"
    return command


def _what_to_write(task: Task) -> str:
    place = f"`{task.function}` in `{task.file}`" if task.function else f"`{task.file}`"
    text = f"Write {place}."
    if task.lesson:
        text += f" Lesson: `{task.lesson}`."
    if task.without and not task.is_build:
        text += f" Do without {', '.join(f'`{name}`' for name in task.without)}."
    return text
