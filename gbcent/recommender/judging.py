"""How well a model ranks the validation clicks."""

import numpy as np

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.model import RankerModel
from gbcent.recommender.pairs import best_by_blocks
from nn.layer import Random
from tinygbm.runtime import Floats
from tinygbm.tabular.ranking import Listed, RankingMetric

JUDGED_USERS = 1000  # at most, so that the cost does not grow with users × items
JUDGED_PLACES = 50  # a top ten has so few hits that its score is noisy


class Judge:
    """Scores a model on the validation clicks. Each user's training clicks are out of the race."""

    def __init__(
        self, model: RankerModel, train: Pairs, valid: Pairs, metric: RankingMetric, rng: Random
    ) -> None:
        self.train = train
        self.valid = valid
        self.metric = metric
        self.users = np.sort(rng.permutation(np.unique(valid.users))[:JUDGED_USERS])

        self.wanted = self._of_judged_users(valid)
        seen = self._of_judged_users(train)
        self.seen = seen.users * len(model.log.items) + seen.items

    def score(self, model: RankerModel, user_vectors: Floats | None = None) -> float:
        """user_vectors: for `self.users`, in place of the model's own."""
        users = model.log.users.take(self.users)
        user_half = model.half(users, is_user=True)
        if user_vectors is not None:
            user_half = user_half._replace(vectors=user_vectors)
        best = best_by_blocks(
            user_half=user_half.take,
            n_users=len(users),
            item_half=model.half(model.log.items, is_user=False),
            trees=model.trees,
            k=JUDGED_PLACES,
            seen=self.seen,
        )
        return self.metric(self.wanted, Listed(best.users, best.items), JUDGED_PLACES)

    def _of_judged_users(self, pairs: Pairs) -> Listed:
        """Their pairs, with each user's position among them."""
        theirs = pairs.take(np.isin(pairs.users, self.users))
        return Listed(np.searchsorted(self.users, theirs.users), theirs.items)
