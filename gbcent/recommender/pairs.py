"""Score every user against every item, a block of users at a time, and keep each user's best.

No row is built for a pair. Each user is read once, as a row that lacks the item's columns, and each
item likewise. CAT-E of a pair is then what each half has alone, plus a product of their vectors.
For a whole block, that is one matrix product. Only the trees are walked pair by pair, because a
user's tree asks about the item's numbers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gbcent.cat_nt import NO_TREE, CategoryTrees, Memberships
from gbcent.model import GBCENTModel
from gbcent.parts import baseline, parts_of
from nn import Bags
from tinygbm.bin import to_bins
from tinygbm.predict import descend, walk
from tinygbm.runtime import Floats, Ints, Records, share, team_kernel, thread_count
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.trend import Trend

BLOCK_PAIRS = 2**19
MAX_BLOCK_USERS = 4096
FEWEST_GROUPS = 256  # see `top_items`


class OwnTrees(NamedTuple):
    """What some users, or some items, bring to CAT-NT."""

    bins: Ints  # (numbers, rows). A number of the other half is missing, which is bin 0
    roots: Ints  # row r has the trees that start at nodes[roots[offsets[r] : offsets[r + 1]]]
    offsets: Ints


class Half(NamedTuple):
    """What some users, or some items, bring to any pair."""

    alone: Floats  # their biases, and the factor term among their own columns: (rows,)
    vectors: Floats  # the user's times the item's is the rest of the factor term: (rows, width)
    trees: OwnTrees | None
    tree_shares: Floats | None = None  # of items: how much of a pair's trees counts. None is all

    def take(self, rows: slice) -> "Half":
        """The half of a stretch of the users."""
        trees = None
        if self.trees is not None:
            offsets = self.trees.offsets[rows.start : rows.stop + 1]
            roots = self.trees.roots[offsets[0] : offsets[-1]]
            trees = OwnTrees(self.trees.bins[:, rows].copy(), roots, offsets - offsets[0])
        return Half(self.alone[rows], self.vectors[rows], trees)

    def only(self, is_permitted: Any) -> "Half":
        """The same items, of which the others can never be recommended."""
        return self._replace(alone=np.where(is_permitted, self.alone, -np.inf))


class Best(NamedTuple):
    """Pairs, user after user. Each user's best item comes first."""

    users: Ints
    items: Ints
    scores: Floats  # raw


def best_items(
    model: GBCENTModel,
    users: Rows,
    items: Rows,
    k: int,
    seen: Ints,
    trend: Trend | None = None,
    is_permitted: Any = True,
) -> Best:
    """Up to k items for each user, both by their positions.

    seen: user × len(items) + item for each pair to leave out, in rising order.
    is_permitted: for each item, whether it may be recommended at all.
    """

    def with_trend(rows: Rows, is_user: bool) -> Half:
        """The half that lacks the time gets 0 from the trend."""
        half = half_of(model, rows, is_user)
        return half if trend is None else half._replace(alone=half.alone + trend.of_rows(rows))

    def user_half(block: slice) -> Half:
        return with_trend(users.take(np.arange(block.start, block.stop)), is_user=True)

    item_half = with_trend(items, is_user=False).only(is_permitted)
    return best_by_blocks(user_half, len(users), item_half, model.trees, k, seen)


def best_by_blocks(
    user_half: Callable[[slice], Half],
    n_users: int,
    item_half: Half,
    trees: CategoryTrees | None,
    k: int,
    seen: Ints,
) -> Best:
    """`best_items`, from the halves. `user_half` gives that of a stretch of the users."""
    n_items = len(item_half.alone)
    block_size = int(np.clip(BLOCK_PAIRS // n_items, 1, MAX_BLOCK_USERS))

    by_block = []
    for first in range(0, n_users, block_size):
        block = slice(first, min(first + block_size, n_users))
        scores = pair_scores(user_half(block), item_half, trees)

        first_pair = first * n_items
        start, stop = np.searchsorted(seen, [first_pair, first_pair + scores.size])
        scores.ravel()[seen[start:stop] - first_pair] = -np.inf
        by_block.append(top_items(np.arange(block.start, block.stop), scores, k))

    return Best(
        users=np.concatenate([best.users for best in by_block]),
        items=np.concatenate([best.items for best in by_block]),
        scores=np.concatenate([best.scores for best in by_block]),
    )


def top_items(users: Ints, scores: Floats, k: int) -> Best:
    """The k greatest of each user's scores, apart from those that are −∞. Of equals, the first.

    Sorting all the scores would be slow. So the items are dealt into groups, and each group shows
    its best score. At least k items reach the kth best of those, so no lower score matters.
    """
    n_groups = max(FEWEST_GROUPS, 4 * k)
    group_size = scores.shape[1] // n_groups
    floor = np.full((len(scores), 1), np.finfo(scores.dtype).min)
    if group_size > 0:
        dealt = scores[:, : group_size * n_groups].reshape(len(scores), group_size, n_groups)
        kth_best = np.partition(dealt.max(axis=1), -k)[:, -k, None]
        floor = np.maximum(floor, kth_best)

    places = np.flatnonzero(scores >= floor)
    rows, items = np.divmod(places, scores.shape[1])
    their_scores = scores.ravel()[places]
    best_first = np.lexsort((-their_scores, rows))
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept = best_first[ranks < k]
    return Best(users[rows[kept]], items[kept], their_scores[kept].astype(np.float64))


def half_of(model: GBCENTModel, rows: Rows, is_user: bool) -> Half:
    """What must count once in a pair, such as the baseline, goes with the user."""
    bags = model.bags(rows)
    spread = model.scale.spread
    alone = np.full(len(rows), baseline(model) if is_user else 0.0)
    vectors = np.zeros((len(rows), 0))

    parts = parts_of(model)
    if parts is not None:
        q = parts.embedding(bags).astype(np.float64)
        sums = parts.side_sums(q)
        alone += spread * (parts.biases(bags).sum(axis=1) + parts.factor(q))
        # Either half may hold columns of both sides. Its user side meets the other half's item
        # side, and its item side meets the other half's user side.
        vectors = spread * np.hstack(sums) if is_user else np.hstack(sums[::-1])

    trees = None if model.trees is None else own_trees(model.trees, rows, bags, is_user)
    return Half(alone, vectors, trees)


def own_trees(trees: CategoryTrees, rows: Rows, bags: Bags, is_user: bool) -> OwnTrees:
    members = Memberships.of(bags)
    numbers = trees.tree_of(members.categories)
    counts_here = numbers != NO_TREE
    if not is_user:
        counts_here &= members.categories > 0  # the tree of all rows goes with the user

    owners = members.rows[counts_here]
    by_row = np.argsort(owners, kind="stable")
    return OwnTrees(
        bins=to_bins(rows.numbers, trees.forest.edges),
        roots=trees.forest.roots[numbers[counts_here][by_row]],
        offsets=np.searchsorted(owners[by_row], np.arange(len(rows) + 1)),
    )


def pair_scores(users: Half, items: Half, trees: CategoryTrees | None) -> Floats:
    """Raw scores: (users, items)."""
    scores = users.vectors @ items.vectors.T
    scores += users.alone[:, None]
    scores += items.alone
    if trees is None or users.trees is None or items.trees is None:
        return scores
    from_trees = np.zeros(scores.shape)
    n_threads = min(thread_count(), len(scores))
    forest = trees.forest
    _add_trees(n_threads, forest.nodes, forest.roots, users.trees, items.trees, from_trees)
    if items.tree_shares is not None:
        from_trees *= items.tree_shares
    return scores + from_trees


@team_kernel
def _add_trees(
    thread: int,
    n_threads: int,
    nodes: Records,
    all_roots: Ints,
    users: OwnTrees,
    items: OwnTrees,
    scores: Floats,
) -> None:
    n_numbers, n_items = items.bins.shape
    owners_of_item_trees = np.empty(len(items.roots), np.int64)
    for item in range(n_items):
        for i in range(items.offsets[item], items.offsets[item + 1]):
            owners_of_item_trees[i] = item
    bins = np.empty((n_numbers, n_items), np.uint8)  # of one user's pairs
    ends = np.empty(n_items, np.uint16)

    start, stop = share(len(scores), thread, n_threads)
    for user in range(start, stop):
        for j in range(n_numbers):
            users_bin = users.bins[j, user]
            for item in range(n_items):
                bins[j, item] = max(users_bin, items.bins[j, item])  # one of the two is 0

        # All the items go down each of the user's trees.
        for root in users.roots[users.offsets[user] : users.offsets[user + 1]]:
            next_root = all_roots[np.searchsorted(all_roots, root) + 1]
            tree = nodes[root:next_root]
            descend(tree, bins, 0, ends)
            for item in range(n_items):
                scores[user, item] += tree[ends[item]]["value"]

        # Each item goes down its own trees.
        leaves = walk(nodes, items.roots, bins, owners_of_item_trees)
        for i in range(len(leaves)):
            scores[user, owners_of_item_trees[i]] += nodes[leaves[i]]["value"]
