"""What the lessons share."""

import ast
import inspect
import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType
from typing import Any

__all__ = ["load_lesson", "show_figure", "show_source", "use_whole_library"]

DESCRIPTION = re.compile(r"^# Plot: (.+(?:\n# .+)*)", re.MULTILINE)


def lessons_folder() -> Path:
    """A wheel carries the lessons inside this package. In a clone they lie beside it."""
    in_a_wheel = Path(__file__).parent / "tutorials"
    return in_a_wheel if in_a_wheel.is_dir() else Path(__file__).parents[1] / "tutorials"


def lesson_scripts() -> dict[int, Path]:
    """Each lesson's script, by its number, in order."""
    return {int(path.name[:2]): path for path in sorted(lessons_folder().glob("[0-9][0-9]_*.py"))}


def description_in(code: str) -> str:
    """What the plot that this cell draws shows, in words."""
    found = DESCRIPTION.search(code)
    if not found:
        raise ValueError('a cell that draws a plot needs a comment that begins "# Plot: "')
    return found[1].replace("\n#", "")


def use_whole_library() -> None:
    """Import the installed library, even in a handout's folder, whose own copy has blanks."""
    sys.path[:] = [folder for folder in sys.path if not Path(folder, "handout.json").is_file()]


def load_lesson(name: str) -> ModuleType:
    """What an earlier lesson built by hand, as a module. `name` is its file's, without the number.

    Only the lesson's imports, functions and CONSTANTS are run, and none of its experiments.
    """
    scripts = list(lessons_folder().glob(f"[0-9][0-9]_{name}.py"))
    if not scripts:
        raise ValueError(f"there is no lesson {name!r} in {lessons_folder()}")
    code = ast.parse(scripts[0].read_text("utf-8"))
    code.body = [statement for statement in code.body if _is_definition(statement)]
    lesson = ModuleType(name)
    exec(compile(code, scripts[0], "exec"), vars(lesson))
    return lesson


def _is_definition(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        names = ast.unparse(statement.targets[0])
        is_literal = not any(isinstance(node, ast.Name) for node in ast.walk(statement.value))
        return names.isupper() and is_literal
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef)


def show_source(*parts: Any) -> None:
    """Show the source of functions or classes, as the running library has it."""
    for part in parts:
        plain = getattr(part, "py_func", part)  # a compiled function keeps its Python original
        text = f"# {plain.__module__.replace('.', '/')}.py: {plain.__qualname__}\n"
        text += textwrap.dedent(inspect.getsource(plain))
        if "ipykernel" in sys.modules:
            notebook = sys.modules["IPython.display"]
            notebook.display(notebook.Markdown(f"```python\n{text}```"))
        else:  # a console may lack the formulas' symbols
            encoding = sys.stdout.encoding or "utf-8"
            print(text.encode(encoding, "replace").decode(encoding))


def show_figure(name: str) -> None:
    """Show one of the lessons' diagrams in a notebook. Elsewhere, say where its file is."""
    path = lessons_folder() / "figures" / f"{name}.svg"
    drawing = path.read_text("utf-8")
    if "ipykernel" in sys.modules:
        notebook = sys.modules["IPython.display"]
        notebook.display(notebook.SVG(drawing))
    else:
        print(f"See {path}")
