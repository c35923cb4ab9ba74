import io
from typing import NamedTuple

import pandas as pd
import pytest

from tinygbm_lab.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False)


@pytest.fixture
def tinygbm(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder of the test's own. Words are split at spaces."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more):
        try:
            code = main([*words.split(), *map(str, more)])
        except SystemExit as stop:
            code = stop.code
        return Run(code, *capsys.readouterr())

    return run
