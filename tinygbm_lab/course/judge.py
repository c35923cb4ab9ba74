"""What a task's own process does: it loads the student's file into our library, and tests it."""

import ast
import importlib.abc
import importlib.util
import random
import runpy
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from tinygbm_lab.course import borrowing, source
from tinygbm_lab.course.explain import NOT_DONE, explain
from tinygbm_lab.course.manifest import OUTLINE_FOLDERS, Task, belongs_to
from tinygbm_lab.course.portable import read_source, require_nothing_newer
from tinygbm_lab.course.worker import Guest

Test = Callable[[], None]


class Answer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes `import <module>` give the student's file."""

    def __init__(self, module: str, tree: ast.Module, path: str) -> None:
        self.module = module
        self.path = path
        self.code = compile(tree, path, "exec")

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.module:
            return None
        return importlib.util.spec_from_file_location(name, self.path, loader=self)

    def exec_module(self, module: ModuleType) -> None:
        exec(self.code, vars(module))


class Judge(Guest):
    """`others` are the other tasks' functions in the same file. `answer` is a copy of the file."""

    def __init__(self, task: Task, others: list[str], answer: Path) -> None:
        self.task = task
        self.others = others
        self.answer = answer
        self.failed: dict[str, tuple[str, int]] = {}  # for a part, its failing test and the seed
        self._tests = cache(self._load_tests)

    def explain(self, error: BaseException, printed: str = "") -> str:
        return explain(error, self.answer, self.task.file, printed)

    def read_answer(self) -> None:
        """Put the answer in its module's place, unless it is not worth running."""
        task = self.task
        original = read_source(task.original)
        tree = source.isolated(read_source(self.answer), original, self.others, str(self.answer))

        own_work = source.find(tree, task.function) if task.function else tree
        if own_work is None:
            raise AssertionError(
                f"{task.file} no longer has {task.function}. Keep the name that it came with."
            )
        still_blank = source.blank_functions(own_work)
        if still_blank and still_blank >= source.blank_functions(ast.parse(original)):
            raise AssertionError(f"{NOT_DONE}: replace `{source.BLANK}` with your code.")
        module = task.file.removesuffix(".py").replace("/", ".")
        objection = borrowing.objection(tree, original, module, task.without)
        if objection:
            raise AssertionError(objection)
        require_nothing_newer(tree)

        sys.meta_path.insert(0, Answer(module, tree, str(self.answer)))
        # An exercise is imported as `exercises.name`, so an empty package stands in for its folder.
        for name in OUTLINE_FOLDERS:
            package = ModuleType(name)
            package.__path__ = []
            sys.modules[name] = package

    def try_part(self, part: str, seed: int) -> str:
        """Why the part fails on the inputs that this seed draws, or "" if it passes."""
        for name, test in self._tests(shrink=False).items():
            reason = self._run(test, seed) if belongs_to(name, self.task.name, part) else ""
            if reason:
                self.failed[part] = (name, seed)
                return reason
        return ""

    def shrink(self, part: str) -> str:
        """Why a part failed, shown on the smallest input that Hypothesis can find."""
        name, seed = self.failed[part]
        test = self._tests(shrink=True)[name]
        return self._run(test, seed) if hasattr(test, "hypothesis") else ""

    def _load_tests(self, shrink: bool) -> dict[str, Test]:
        from hypothesis import HealthCheck, Phase, settings

        phases = [Phase.explicit, Phase.generate]
        if shrink:
            phases.append(Phase.shrink)
        settings.register_profile(
            "task",
            max_examples=100,
            phases=phases,
            report_multiple_bugs=False,
            deadline=None,
            database=None,
            derandomize=True,  # for a student's own properties
            suppress_health_check=list(HealthCheck),
        )
        settings.load_profile("task")
        return runpy.run_path(str(self.task.tests))

    def _run(self, test: Test, seed: int) -> str:
        import hypothesis
        import numpy

        if hasattr(test, "hypothesis"):
            test = hypothesis.seed(seed)(test)
        random.seed(seed)
        numpy.random.seed(seed % 2**32)  # noqa: NPY002
        printed: Any = sys.stdout  # the worker's `Printed`
        printed_before = printed.tell()
        try:
            test()
        except BaseException as error:
            return self.explain(error, printed.getvalue()[printed_before:])
        return ""
