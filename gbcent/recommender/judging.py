"""How well a model ranks the validation clicks."""

import numpy as np

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.model import RankerModel
from gbcent.recommender.pairs import best_by_blocks
from nn.layer import Random
from tinygbm.runtime import Ints
from tinygbm.tabular.ranking import Listed, RankingMetric

JUDGED_USERS = 1000  # at most, so that the cost does not grow with users × items
JUDGED_PLACES = 50  # a top ten has so few hits that its score is noisy


class Judge:
    """Scores a model on the validation clicks. Each user's training clicks are out of the race."""

    def __init__(
        self,
        model: RankerModel,
        train: Pairs,
        valid: Pairs,
        metric: RankingMetric,
        rng: Random,
        items: Ints | None = None,
    ) -> None:
        """items: those that are in the race, in rising order. By default, all."""
        self.train = train
        self.metric = metric
        self.valid = valid
        self.items = np.arange(len(model.log.items)) if items is None else items
        candidates = np.unique(valid.users[np.isin(valid.items, self.items)])
        self.users = np.sort(rng.permutation(candidates)[:JUDGED_USERS])

        self.wanted = self._in_the_race(valid)
        seen = self._in_the_race(train)
        self.seen = np.sort(seen.users * len(self.items) + seen.items)

    def score(self, model: RankerModel) -> float:
        users = model.log.users.take(self.users)
        best = best_by_blocks(
            user_half=lambda block: model.half(users.take(block), is_user=True),
            n_users=len(users),
            item_half=model.half(model.log.items.take(self.items), is_user=False),
            trees=model.trees,
            k=JUDGED_PLACES,
            seen=self.seen,
        )
        return self.metric(self.wanted, Listed(best.users, best.items), JUDGED_PLACES)

    def _in_the_race(self, pairs: Pairs) -> Listed:
        """The pairs of the judged users and items, by their positions among those."""
        counts = np.isin(pairs.users, self.users) & np.isin(pairs.items, self.items)
        users = np.searchsorted(self.users, pairs.users[counts])
        items = np.searchsorted(self.items, pairs.items[counts])
        return Listed(users, items)
