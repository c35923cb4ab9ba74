"""Letting the held-out later clicks choose how much the present counts. See `recency`.

Those clicks are one stretch of time, and the next may be calmer or wilder. So the choice leans
towards a usual pace: each step away from it must earn some score.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.fold_in import tastes
from gbcent.recommender.judging import Judge
from gbcent.recommender.model import RankerModel
from gbcent.recommender.recency import Pace, Recency, half_life_of
from tinygbm.runtime import Floats

USUAL_HALF_LIFE = 0.03  # as a share of the log
STEP_COST = 0.015  # as a share of the score
FEW_USERS = 4  # whose lists may go either way by luck

HALF_LIVES = (0.001, 0.003, 0.01, USUAL_HALF_LIFE, 0.1, 0.3)
WEIGHTS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)  # from taste alone to hardly more than popularity
POWERS = (0.0, 0.3, 0.6, 1.0)
FADINGS = (0.0, 0.3, 0.6, 1.0, 1.6)


def usual_pace(pairs: Pairs) -> Pace:
    return Pace(half_life_of(USUAL_HALF_LIFE, pairs.moments.max()))


def choose_pace(model: RankerModel, judge: Judge) -> Recency:
    """One setting after another. No trial needs any training."""
    model.note_grams()
    their_pairs = judge.train.take(np.isin(judge.train.users, judge.users))

    def recency_at(pace: Pace) -> Recency:
        return Recency.of(judge.train, len(model.log.items), pace)

    @cache
    def user_vectors(fading: float) -> Floats | None:
        if fading == 0:
            return None  # the model's own will do
        pace = usual_pace(judge.train)._replace(fading=fading)
        return tastes(replace(model, recency=recency_at(pace)), their_pairs)

    @cache
    def score(pace: Pace) -> float:
        return judge.score(replace(model, recency=recency_at(pace)), user_vectors(pace.fading))

    def climb(start: Pace, name: str, values: Sequence[float]) -> Pace:
        """Change one setting to a neighbouring value, for as long as that pays."""
        place = values.index(getattr(start, name))
        neighbours = values[max(place - 1, 0) : place + 2]
        best = max([start._replace(**{name: value}) for value in neighbours], key=score)
        if score(best) <= score(start) + STEP_COST * abs(score(start)):
            return start
        return climb(best, name, values)

    usual = climb(usual_pace(judge.train), "fading", FADINGS)
    half_lives = sorted({half_life_of(share, judge.train.moments.max()) for share in HALF_LIVES})
    pace = climb(usual, "half_life", half_lives)
    pace = climb(pace, "power", POWERS)
    pace = climb(pace, "weight", WEIGHTS)

    # The score may have a second peak, where fashion is nearly all that matters.
    by_fashion = climb(usual._replace(weight=WEIGHTS[-1]), "half_life", half_lives)
    doubt = FEW_USERS / len(judge.users)  # a handful of users cannot vouch for the tastes
    tastes_pay = score(pace) > score(by_fashion) + doubt * abs(score(by_fashion))
    return recency_at(pace if tastes_pay else by_fashion)
