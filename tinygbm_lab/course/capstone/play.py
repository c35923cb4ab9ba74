"""Run one model through a stream: fit, and then for each day, predict and only then update."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinygbm_lab.course import Files, write_files
from tinygbm_lab.course.capstone import MEGABYTES, MODEL_FILE
from tinygbm_lab.course.capstone.player import Player
from tinygbm_lab.course.capstone.stream import Stream
from tinygbm_lab.course.process import Process, Stopped

SUREST = 1e-6  # chances count as at least this far from 0 and 1, so that the loss is finite


class Outcome(NamedTuple):
    log_loss: float | None  # None if the model did not finish
    problem: str = ""
    cost: str = ""  # in words: how much of its limits it used


def play(files: Files, stream: Stream, seconds: float) -> Outcome:
    if MODEL_FILE not in files:
        return Outcome(None, f"There is no file {MODEL_FILE}.")
    chances = []
    when = ""
    with tempfile.TemporaryDirectory(prefix="tinygbm-model-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        write_files(folder, files)
        with Process(folder, seconds, MEGABYTES) as process:
            try:
                process.ask(Player, folder)
                process.load_libraries()
                process.ask("fit", *stream.history)
                for X, y in stream.days():
                    when = f"In predict, on day {X['day'].iloc[0]}: "
                    chances += process.ask("predict", X)
                    when = f"In update, on day {X['day'].iloc[0]}: "
                    process.ask("update", X, y)
            except Stopped as stopped:
                return Outcome(None, f"{when}{stopped}")

    late = np.clip(chances, SUREST, 1 - SUREST)
    chances_of_truth = np.where(stream.later.y == 1, late, 1 - late)
    cost = (
        f"It used {process.seconds:.0f} of {seconds:g} seconds, "
        f"and {process.megabytes:.0f} of {MEGABYTES} MB."
    )
    return Outcome(float(-np.log(chances_of_truth).mean()), cost=cost)
