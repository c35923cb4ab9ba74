"""When a stage stops, and what a refit is told."""

from dataclasses import dataclass

import numpy as np
import pytest

from tinygbm.tabular import Rows, Run, Split, fit_and_refit

VALID_LOSSES = [5, 3, 4, 2, 6, 7, 8, 1]


@pytest.mark.parametrize(
    ("most_steps", "patience", "validated", "taken", "best"),
    [(8, 2, True, 6, 4), (7, None, True, 7, 4), (8, None, True, 8, 8), (7, 2, False, 7, 7)],
)
def test_the_stopping_rule(most_steps, patience, validated, taken, best):
    run = Run()
    with run.stage("steps", most_steps, patience) as stage:
        for step in stage:
            stage.record(0.0, VALID_LOSSES[step] if validated else None)
    assert (stage.step, stage.best_step, len(run.history)) == (taken, best, taken)


def test_a_refit_gets_all_rows_and_the_first_fits_choices():
    @dataclass
    class Settings:
        chosen: object = None

        def for_refit(self, first, split, run):
            return Settings(chosen=first)

    def fit(train, valid, settings, run):
        with run.stage("steps", 1) as stage:
            stage.record(0.0)
        return len(train), valid and len(valid), settings.chosen

    train, valid, both = (Rows(np.zeros((n, 1))) for n in (9, 1, 10))
    run = Run()
    assert fit_and_refit(fit, Split(train, valid, both), Settings(), run) == (
        10,
        None,
        (9, 1, None),
    )
    assert len(run.history) == 1


def test_a_fork_leaves_the_random_numbers_alone():
    run = Run(seed=3)
    assert run.fork("inner").rng.random() == run.rng.random()
