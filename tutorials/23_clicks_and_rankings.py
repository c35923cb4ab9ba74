# %% [markdown]
# # 23. Clicks and rankings
#
# **The question.** Few people rate what they watch or buy. They just click, and the shop wants to
# show each of them ten more things. A log of clicks, which is called *implicit feedback*, has no
# "no" in it, so what is there to learn from? How do we tell a good list from a bad one? What do we
# do for a newcomer, and what when fashions change?
#
# **This lesson assumes** gradient descent from [lesson 12](12_backprop_by_hand.ipynb), embeddings
# from [lesson 16](16_embeddings_and_fms.ipynb), the prior on ids from [lesson 17](17_catnn.ipynb),
# and the two sides of CAT-E from [lesson 22](22_gbcent.ipynb). One section solves a system of
# linear equations.

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from gbcent import GBCENTRanker, cut_at_one_moment, hold_out_latest
from gbcent.recommender.fit import fit_ranker
from gbcent.recommender.loss import Clicked, all_pairs_loss
from tinygbm.tabular import ndcg_at_k, recall_at_k
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Judging a list
#
# We hide some of each user's clicks, make a list for them from the rest, and look for the hidden
# items in it. An item of the list that the user did click is a *hit*.
#
# *Recall at k* is the share of the hidden items that are among the first $k$. It does not care
# where they stand, but people read from the top. So the second score gives a hit at place $r$ the
# worth $1 / \log_2(1 + r)$: that is 1 at the top, 0.63 at the second place, and 0.5 at the third.
# We add up the hits' worths, and divide by what a perfect list would have had. The result is *NDCG
# at k*, for "normalised discounted cumulative gain".
#
# Ann's hidden films are Alien and Heat. Her list of three is Up, Alien, Jaws.
#
# - One of her two films is there, so the recall is 0.5.
# - The hit is at the second place, and is worth 0.63. A perfect list would have had hits at the
#   first two places, worth 1.63. So the NDCG is $0.63 / 1.63 = 0.39$.

# %%
hidden = pd.DataFrame({"user": "Ann", "item": ["Alien", "Heat"]})
her_list = pd.DataFrame({"user": "Ann", "item": ["Up", "Alien", "Jaws"]})
print(f"recall {recall_at_k(hidden, her_list, k=3):.2f}")
print(f"NDCG {ndcg_at_k(hidden, her_list, k=3):.2f}")

# %% tags=["check"]
assert recall_at_k(hidden, her_list, 3) == 0.5 and round(ndcg_at_k(hidden, her_list, 3), 2) == 0.39

# %% [markdown]
# With many users we take the mean of their scores. Three rules keep the test honest.
#
# 1. Cut the log at one moment, and hide all the clicks after it. In use, too, the model will know
#    nothing of the future.
# 2. Leave the items that a user has clicked already out of their list.
# 3. Compare with *popularity*, which gives everyone the most clicked items. It is often hard to
#    beat.
#
# ## A loss for clicks
#
# As in CAT-E, user $u$ has a vector $p_u$ and item $i$ a vector $q_i$. The pair's score is their
# inner product, $s = p_u \cdot q_i$. If we only asked that clicked pairs score 1, the model would
# give every pair a 1, and have learnt nothing. It needs something to push down.
#
# So we ask that every other pair scores 0. Many of those zeros are wrong, since the user has simply
# not met the item yet. We therefore trust them less. A zero has the weight 1, and a click a larger
# weight $c$, its *confidence*:
#
# $$
# \begin{aligned}
# L = {}& \sum_{\text{clicked}} c \, (1 - s)^2 + \sum_{\text{not clicked}} s^2 \\
# &+ \lambda \Big( \sum_u \lVert p_u \rVert^2 + \sum_i \lVert q_i \rVert^2 \Big) .
# \end{aligned}
# $$
#
# The last term is the prior on ids of lesson 17, which keeps the vectors' entries small. And a
# vector has only a few entries, which are called its *factors*. With so little freedom, the model
# cannot fit every 0 and 1. It has to give similar users similar vectors, and so some zeros stay
# high: those of items that similar users clicked. These "mistakes" are the recommendations.
#
# ### All the pairs, without visiting them
#
# A million users and a million items make $10^{12}$ pairs. We could draw a sample of the zeros, but
# there is a better way.
#
# ![A table of clicks is a table of zeros, plus a correction at the clicks](figures/all_pairs.svg)
#
# First treat every pair as a zero. Write out one squared score, with $a$ and $b$ running over the
# entries of the vectors:
#
# $$
# \begin{aligned}
# s^2 &= \Big( \sum_a p_{ua} q_{ia} \Big) \Big( \sum_b p_{ub} q_{ib} \Big) \\
# &= \sum_{a, b} (p_{ua} p_{ub}) (q_{ia} q_{ib}) .
# \end{aligned}
# $$
#
# One bracket knows only the user, and the other only the item. So the sum over all users and all
# items falls into two separate sums:
#
# $$
# \begin{aligned}
# \sum_{u, i} s^2 = \sum_{a, b} & \Big( \sum_u p_{ua} p_{ub} \Big) \\
# & \times \Big( \sum_i q_{ia} q_{ib} \Big) .
# \end{aligned}
# $$
#
# Stack the users' vectors as the rows of a matrix $P$, and the items' as those of $Q$. The two
# brackets are then the entries of $P^T P$ and $Q^T Q$. With 64 factors, each is 64 by 64, however
# many users and items there are.
#
# Try it with a single factor. Two users have 1 and 2, and three items have 1, 0 and 3. The six
# scores are 1, 0, 3, 2, 0 and 6, and their squares add up to 50. The short way gives
# $(1 + 4)(1 + 0 + 9) = 50$.
#
# Then we put the clicked pairs right: for each, we take $s^2$ out again, and add $c \, (1 - s)^2$.
#
# The gradient has the same two parts. The derivative of $s$ by $p_u$ is $q_i$. So the zeros give
# $p_u$ the gradient $\sum_i 2 s \, q_i = 2 \, Q^T Q \, p_u$. Each of the user's clicks adds $q_i$
# times the slope of its correction, $-2 c \, (1 - s) - 2 s$. The items' gradients are the same,
# with the roles exchanged.
#
# ## Building it


# %%
def loss_and_gradients(P, Q, users, items, c):
    """The loss without its prior. `users` and `items` list the clicked pairs."""
    # Every pair as a zero.
    loss = np.sum((P.T @ P) * (Q.T @ Q))
    d_P = 2 * P @ (Q.T @ Q)
    d_Q = 2 * Q @ (P.T @ P)

    # Put the clicks right.
    s = (P[users] * Q[items]).sum(axis=1)
    loss += np.sum(c * (1 - s) ** 2 - s**2)
    slope = -2 * c * (1 - s) - 2 * s
    np.add.at(d_P, users, slope[:, None] * Q[items])
    np.add.at(d_Q, items, slope[:, None] * P[users])
    return loss, d_P, d_Q


# %% [markdown]
# We make up a log with 30 users and 24 items, in three clubs. A user clicks on about half of their
# own club's items, and on nothing else. First we check our short way against the long one.

# %%
rng = np.random.default_rng(0)
club_of_user = np.arange(30) // 10
club_of_item = np.arange(24) // 8
same_club = club_of_user[:, None] == club_of_item
clicked = same_club & (rng.random((30, 24)) < 0.5)
users, items = np.nonzero(clicked)
c = 8.0
n_factors = 8

P = rng.normal(0, 0.1, (30, n_factors))
Q = rng.normal(0, 0.1, (24, n_factors))
scores = P @ Q.T
long_way = np.where(clicked, c * (1 - scores) ** 2, scores**2).sum()
short_way, _, _ = loss_and_gradients(P, Q, users, items, c)
print(f"{long_way:.3f} and {short_way:.3f}")

# %% tags=["check"]
assert np.isclose(long_way, short_way)
theirs = all_pairs_loss(P, Q, Clicked(users, items, np.full(len(users), c)))
assert all(map(np.allclose, theirs, loss_and_gradients(P, Q, users, items, c)))

# %% [markdown]
# Now plain gradient descent, once with a weak prior and once with a strong one.


# %%
def train(P, Q, prior):
    for _ in range(1500):
        _, d_P, d_Q = loss_and_gradients(P, Q, users, items, c)
        P = P - 0.003 * (d_P + 2 * prior * P)
        Q = Q - 0.003 * (d_Q + 2 * prior * Q)
    return P, Q


weak_prior = 0.01
strong_prior = 10.0
fitted = {prior: train(P, Q, prior) for prior in (weak_prior, strong_prior)}
pictures = {"the clicks": clicked}
for prior, (P_fit, Q_fit) in fitted.items():
    pictures[f"scores with λ = {prior:g}"] = P_fit @ Q_fit.T

figure, axes = plt.subplots(1, 3, figsize=(8, 3.4), layout="constrained", sharey=True)
for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
    image = ax.imshow(picture, vmin=0, vmax=1, cmap="Greens")
    ax.set(title=title, xlabel="item")
axes[0].set(ylabel="user")
figure.colorbar(image, ax=axes, shrink=0.8)
# Plot: Three grids of users by items. The clicks fill about half of three blocks. With a weak prior
# the scores copy them, and with a strong one they fill the blocks.
plt.show()

# %% tags=["check"]
weak, strong = (P_fit @ Q_fit.T for P_fit, Q_fit in fitted.values())
gaps = same_club & ~clicked
assert strong[gaps].mean() > weak[gaps].mean() + 0.1 and np.abs(strong[~same_club]).max() < 0.05

# %% [markdown]
# With the weak prior, the model is on its way to copying the log, gaps and all. A perfect copy
# would recommend nothing. With the strong one it has found the clubs, and it fills each user's gaps
# with their own club's items. No setting matters more than $\lambda$.
#
# ### A new user
#
# Having no clicks to learn from is called a *cold start*. Say that a stranger arrives, and clicks
# on two items. We need not train again. Hold $Q$ still, and look for the $p$ at which the gradient
# is zero. Half of that gradient has three parts:
#
# - $Q^T Q \, p$ from the zeros,
# - for each click, $q_i$ times $-c \, (1 - s) - s$, which is $(c - 1) \, s - c$,
# - and $\lambda p$ from the prior.
#
# With a sum over the stranger's clicks, we want
#
# $$
# \begin{aligned}
# Q^T Q \, p &+ \sum \big( (c - 1) \, s - c \big) \, q_i \\
# &+ \lambda p = 0 .
# \end{aligned}
# $$
#
# Try a single factor again. The items have 1, 0 and 3, so $Q^T Q = 10$. Take $c = 4$ and
# $\lambda = 3$, and let the stranger click the first item, so that $s = p$. Then
# $10 p + (3 p - 4) + 3 p = 0$, and $p = 0.25$.
#
# With more factors, we need one more step to get $p$ out of $s$. Write $q q^T$ for the square
# matrix whose entry $(a, b)$ is $q_a q_b$. Then $s \, q = (q \cdot p) \, q = (q q^T) \, p$. So,
# with $I$ for the identity matrix,
#
# $$
# \begin{aligned}
# & \Big( Q^T Q + (c - 1) \sum q_i q_i^T + \lambda I \Big) \, p \\
# & \qquad = c \sum q_i .
# \end{aligned}
# $$
#
# These are linear equations, of the form $A p = b$, and `np.linalg.solve(A, b)` finds their $p$.
# That is called *folding in* the user. Our stranger clicks on the items 11 and 12, of the second
# club.

# %%
_, Q_fit = fitted[strong_prior]
their_items = Q_fit[[11, 12]]
from_clicks = their_items.T @ their_items  # the sum of q qᵀ over the two
A = Q_fit.T @ Q_fit + (c - 1) * from_clicks + strong_prior * np.eye(n_factors)
b = c * their_items.sum(axis=0)
p = np.linalg.solve(A, b)

their_scores = Q_fit @ p
their_scores[[11, 12]] = -np.inf  # they have seen these
print("their best five:", np.argsort(-their_scores)[:5])

# %% tags=["check"]
assert (club_of_item[np.argsort(-their_scores)[:5]] == 1).all()

# %% [markdown]
# With no clicks at all, there is nothing to fold in. That is where CAT-E's sides help. A film's
# vector is the sum of its own and those of its genres, and a user's may include that of their town.
# A new film has no vector of its own yet, but its genres have theirs. The short formula still
# holds, as it never asked where $p_u$ and $q_i$ come from.
#
# ## The library's code

# %%
show_source(all_pairs_loss)

# %% [markdown]
# This is our function. Two compiled loops take the place of `P[users] * Q[items]` and `np.add.at`.
# Each pair has a confidence of its own. It grows slowly if the pair was clicked more often than is
# usual. It is also higher for a choosy user: one film out of 20 says more than one out of 2,000.
#
# The library also gives each item a bias, so a user of whom nothing is known gets the popular
# items. That needs no new formula. The bias is one more entry of the item's vector, and every
# user's vector has a fixed 1 in that place.

# %%
show_source(fit_ranker)

# %% [markdown]
# `valid` is a tenth of the clicks, which the estimator has held out. They are the last tenth if you
# name a column as the `time`, or say with `validation="tail"` that the rows are in time order.
# Otherwise they have to be drawn at random.
#
# A *side column* describes a user or an item, as a genre does. First, `weigh_side_columns` gives
# less weight to any that tells little, as its vectors would only fit noise. The `judge` gives a
# model's NDCG on `valid`, and `choose_prior` keeps the best of four values of $\lambda$. We come to
# `choose_pace` below. If there are numbers, such as a film's year, `add_trees` grows CAT-NT's trees
# on them, and the judge says whether those help. Last, a refit calls the function again with all
# the clicks, and the vectors go on learning from where they are.
#
# ## On real data
#
# Our flights hold a log of clicks, if we read them so. The users are the planes, the items are the
# airports, and a plane's first flight to an airport is a click. To which new airports will it fly
# next?
#
# `cut_at_one_moment` hides the last fifth of the log. `evaluate` makes every plane's list, and
# looks for its hidden airports in it. The last column of the result is explained below.

# %%
X, _, _ = load_flights(60_000)  # in time order
log = X[["tailnum", "dest", "carrier"]].dropna().drop_duplicates(["tailnum", "dest"])
earlier, latest = cut_at_one_moment(log, fraction=0.2)

ids_alone = GBCENTRanker(user=["tailnum"], item=["dest"], validation="tail", verbose=False)
ids_alone.fit(earlier[["tailnum", "dest"]])
print(ids_alone.evaluate(latest, k=5).round(2))

# %% tags=["check"]
result = ids_alone.evaluate(latest, k=5)
assert (result["model"] > 1.5 * result["popularity"]).all()

# %% [markdown]
# The model is far ahead of popularity. Now a cold start. We take a fifth of the planes out of the
# log altogether, and fit two models on the rest. The second also knows each plane's airline. Then
# we make lists for the missing planes: first knowing none of their clicks, and then with their
# earlier ones folded in.
#
# `recommend` takes a frame of users and a frame of items. The pairs in `seen` are left out of the
# lists, and a new user's are folded in. By rule 2, we must leave them out of the first lists too.
# So there we ask for all the airports, and strike out the visited ones ourselves.

# %%
planes = log[["tailnum", "carrier"]].drop_duplicates("tailnum")
airports = log[["dest"]].drop_duplicates()
newcomers = planes.sample(frac=0.2, random_state=0)

is_new = earlier["tailnum"].isin(newcomers["tailnum"])
their_clicks = earlier[is_new]
no_clicks = their_clicks.iloc[:0]
wanted = latest[latest["tailnum"].isin(newcomers["tailnum"])]


def without_visited(lists):
    visited = set(zip(their_clicks["tailnum"], their_clicks["dest"], strict=True))
    is_fresh = [pair not in visited for pair in zip(lists["user"], lists["item"], strict=True)]
    return lists.loc[is_fresh, ["user", "item"]]


table = {}
for name, side in {"ids alone": ["tailnum"], "with the airline": ["tailnum", "carrier"]}.items():
    model = GBCENTRanker(user=side, item=["dest"], validation="tail", verbose=False)
    model.fit(earlier.loc[~is_new, [*side, "dest"]])
    knowing_nothing = model.recommend(newcomers, airports, k=len(airports), seen=no_clicks)
    folded_in = model.recommend(newcomers, airports, k=5, seen=their_clicks)
    table[name] = {
        "no clicks": recall_at_k(wanted, without_visited(knowing_nothing), k=5),
        "folded in": recall_at_k(wanted, folded_in, k=5),
    }
print(pd.DataFrame(table).round(2))

# %% tags=["check"]
assert table["with the airline"]["no clicks"] > 2 * table["ids alone"]["no clicks"]
assert table["ids alone"]["folded in"] > 2 * table["ids alone"]["no clicks"]
assert abs(table["with the airline"]["folded in"] - table["ids alone"]["folded in"]) < 0.1

# %% [markdown]
# With neither clicks nor the airline, the model can only offer the popular airports. Either of the
# two more than doubles the recall. Having both adds little, since a plane's flights give its
# airline away.
#
# ## When fashions change
#
# Airports stay in favour for years, but a song is a hit for a month. Our loss has no clock: to it,
# last year's click is as good as today's.
#
# The simplest model that has one is *recent popularity*. It counts each item's clicks, but a
# click's worth halves with every *half-life* $h$ that passes. We call this time-decayed count the
# item's *heat*:
#
# $$
# \text{heat}_i = \sum_{\text{clicks on } i} \left( \tfrac{1}{2} \right)^{\text{age} / h} .
# $$
#
# With a half-life of a week, clicks from today, last week and the week before give
# $1 + 0.5 + 0.25 = 1.75$. Everyone then gets the hottest items.
#
# We make up 100 days of a shop with four genres. Each user keeps to one genre. Most clicks go to
# its present hits, and an item is a hit for about 20 days.

# %%
n_clicks = 12_000
day = np.sort(rng.uniform(0, 100, n_clicks))
user = rng.integers(300, size=n_clicks)
a_hit = (0.7 * day).astype(int) + rng.integers(14, size=n_clicks)
any_item = rng.integers(100, size=n_clicks)
place_in_genre = np.where(rng.random(n_clicks) < 0.7, a_hit, any_item)
shop = pd.DataFrame({"user": user, "item": 4 * place_in_genre + user % 4, "day": day})
shop = shop.drop_duplicates(["user", "item"])
before, after = cut_at_one_moment(shop, time="day")

age = before["day"].max() - before["day"]
popularity = before.groupby("item").size()
heat = (0.5 ** (age / 2)).groupby(before["item"]).sum()  # the half-life is two days
still_to_come = after.groupby("item").size().reindex(heat.index, fill_value=0)

figure, axes = plt.subplots(1, 2, figsize=(7, 3), layout="constrained", sharey=True)
axes[0].scatter(popularity, still_to_come, s=8)
axes[0].set(xlabel="an item's clicks so far", ylabel="its clicks after the cut")
axes[1].scatter(heat, still_to_come, s=8)
axes[1].set(xlabel="its heat")
# Plot: Items' later clicks do not rise with their clicks so far, but they do rise with their heat.
plt.show()

# %% tags=["check"]
assert heat.corr(still_to_come) > 0.4 > 0 > popularity.corr(still_to_come)

# %% [markdown]
# Each dot is an item. In most shops, clicks so far do foretell more clicks. But in ours every hit
# ends, so the most clicked items have had their day, while many hot ones have clicks to come.
#
# The heat knows nothing of genres, so we want both it and the vectors. One way is to multiply an
# item's scores by a *boost*. That is above 1 if its share of the heat is larger than its share of
# all clicks. It lifts a rising item for those users whom it suits. But an item that came out
# yesterday has hardly any vector to multiply. So we also add a *bonus*, which is the same for all:
#
# $$
# \begin{aligned}
# s = {}& \Big( \frac{\text{share of the heat}}{\text{share of the clicks}} \Big)^g p_u \cdot q_i \\
# &+ w \sqrt{\frac{\text{heat}_i}{\text{mean of the ten hottest}}} .
# \end{aligned}
# $$
#
# Without the root, only the few hottest items would get a bonus to speak of. With $g = 0$ and
# $w = 0$ this is our old model, and with a huge $w$ it is recent popularity.
#
# The library calls these numbers the *pace*, and `choose_pace` in `fit_ranker` lets the held-out
# clicks choose them. It prints $g$ as `power` and $w$ as `weight`. Its `half_life` is counted in
# clicks of the whole shop, and not in days. A fourth number, `fading`, makes a user's own earlier
# clicks count for less, in case their taste has moved on.
#
# We compare it with a boost that we make by hand, with $g = 0.5$, for a model that has no clock.
# There we can leave out the totals of the two shares, since they are the same for every item.

# %%
sides = {"user": ["user"], "item": ["item"], "n_factors": 8, "verbose": False}
no_clock = GBCENTRanker(**sides).fit(before[["user", "item"]])
with_clock = GBCENTRanker(**sides, time="day").fit(before)
print(with_clock.pace_)

# Every item that is new to a user, with its score.
lists = no_clock.recommend(users=after[["user"]], items=before[["item"]], k=len(heat))
lists["score"] *= lists["item"].map(np.sqrt(heat / popularity))
weighted = lists.sort_values("score", ascending=False)[["user", "item"]]

ndcg = with_clock.evaluate(after).loc["NDCG at 10"].rename({"model": "with the clock"})
ndcg["no clock"] = no_clock.score(after)
ndcg["boosted by hand"] = ndcg_at_k(after, weighted)
print(ndcg.sort_values().round(2).to_string())

# %% tags=["check"]
assert ndcg["recent popularity"] > 2 * ndcg["no clock"]
assert min(ndcg["with the clock"], ndcg["boosted by hand"]) > ndcg["recent popularity"]

# %% [markdown]
# Without a clock, all our vectors lose to a plain list of what is hot. With the library's clock or
# with ours, they beat it. On [a real shop's log](../docs/gbcent-results.md#on-later-clicks) the
# gaps are smaller.
#
# This is also why rule 1 asks for one moment. A common test hides each user's own latest clicks
# instead. But a user who left in March is then judged by a model that knows what others clicked in
# March and April. Let each of our users leave on a random day, and compare the two tests.

# %%
last_day = rng.uniform(20, 130, 300)
visits = shop[shop["day"] < last_day[shop["user"]]]
tests = {
    "each user's latest": hold_out_latest(visits, "user", "item", time="day", fraction=0.1),
    "one moment": cut_at_one_moment(visits, time="day", fraction=0.1),
}
found = {}
for name, (learnt, kept_back) in tests.items():
    found[name] = GBCENTRanker(**sides).fit(learnt[["user", "item"]]).score(kept_back)
print(pd.Series(found).round(2).to_string())

# %% tags=["check"]
assert found["each user's latest"] > 1.5 * found["one moment"]

# %% [markdown]
# The first test makes the model with no clock look far better than it would be in use.
#
# ## Another loss: comparing a pair of items
#
# We counted every item that was not clicked as a weak 0. There is a well-known other way, which the
# library's ranker does not use. It starts from the thought that a ranking needs only the clicked
# item to score higher than the other.
#
# Take one user and two items, with the score $s^+$ for the clicked one and $s^-$ for the other.
# Call $d = s^+ - s^-$ the *lead*, or margin, and read it as the log-odds that the clicked item
# wins. The chance of that is the sigmoid $\sigma(d) = 1 / (1 + e^{-d})$, and the log loss of this
# event is the *pair loss*, known as Bayesian personalised ranking:
#
# $$
# l = -\log \sigma(d) = \log(1 + e^{-d}) .
# $$
#
# The chain rule gives its slope:
#
# $$
# \frac{\partial l}{\partial d} = \frac{-e^{-d}}{1 + e^{-d}} = -\sigma(-d) .
# $$
#
# Raising $s^+$ raises $d$ by as much, and raising $s^-$ lowers it. So this slope is the gradient of
# $s^+$, and its opposite is the gradient of $s^-$. A step pushes the two scores apart.
#
# | the pair is | lead | loss | gradient of $s^+$ | gradient of $s^-$ |
# | --- | --- | --- | --- | --- |
# | in the right order | +2 | 0.13 | −0.12 | +0.12 |
# | level | 0 | 0.69 | −0.50 | +0.50 |
# | in the wrong order | −2 | 2.13 | −0.88 | +0.88 |
#
# Pairs in the wrong order get the strongest push. Take care in code: at $d = -1000$ the loss is
# about 1,000, but $e^{-d}$ overflows on the way. NumPy's `np.logaddexp(p, q)` computes
# $\log(e^p + e^q)$ without forming either power.

# %% tags=["check"]
leads = np.array([2.0, 0.0, -2.0])
slopes = (np.logaddexp(0, -leads - 1e-6) - np.logaddexp(0, -leads)) / 1e-6
assert np.allclose(np.logaddexp(0, -leads), [0.13, 0.69, 2.13], atol=0.005)
assert np.allclose(slopes, [-0.12, -0.5, -0.88], atol=0.005)

# %% [markdown]
# ## Summary
#
# - Cut the log at one moment. Judge lists by recall or NDCG, always beside recent popularity.
# - A click is a 1 that we trust, and every other pair a 0 that we trust less.
# - The sum over all pairs needs only $P^T P$ and $Q^T Q$, so no zeros have to be sampled.
# - The prior keeps the model from copying the log. Choose it on held-out clicks.
# - A new user's clicks are folded in by one linear solve. With no clicks, side columns must do.
# - A ranking can also be learnt from pairs, with a loss that depends only on the lead.
# - Where fashions change, favour the hot items, and let later clicks choose by how much.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** Bob has 20 hidden films, and his list of ten is perfect: all are hits. What are
# his recall and his NDCG at 10?

# %% [markdown] tags=["answer"]
# His recall is 0.5, as ten places cannot hold twenty films. His NDCG is 1, because it is measured
# against the best list of ten. So recall is harsher on users who click a lot.

# %% tags=["answer"]
bobs = pd.DataFrame({"user": "Bob", "item": range(20)})
print(recall_at_k(bobs, bobs[:10]), ndcg_at_k(bobs, bobs[:10]))

# %% tags=["check"]
assert recall_at_k(bobs, bobs[:10]) == 0.5 and np.isclose(ndcg_at_k(bobs, bobs[:10]), 1)

# %% [markdown]
# **Exercise 2.** Suppose that the model cannot tell some pairs apart, and must give them all one
# score. A share $f$ of them were clicked. Leaving the prior aside, which score is best? Is it the
# chance of a click?

# %% [markdown] tags=["answer"]
# The mean loss is $f c \, (1 - s)^2 + (1 - f) s^2$. Its slope is zero at $s = f c / (f c + 1 - f)$.
# For $f = 0.1$ and $c = 8$ that is 0.47, far above the chance of 0.1. But it rises with $f$, so it
# puts the pairs in the right order, and a list needs no more.

# %% tags=["answer"]
candidates = np.linspace(0, 1, 101)
losses = 0.1 * 8 * (1 - candidates) ** 2 + 0.9 * candidates**2
print("the best score:", candidates[losses.argmin()].round(2))

# %% tags=["check"]
assert losses.argmin() == 47

# %% [markdown]
# **Exercise 3.** Would a bias for each user change any list?

# %% [markdown] tags=["answer"]
# Not by itself, since it adds one number to all of that user's scores. It could only act in
# training, by taking over some of the work of the vectors. The library leaves it out.

# %% [markdown]
# **Exercise 4.** If CAT-E were trained with the pair loss, what would a user's bias learn?

# %% [markdown] tags=["answer"]
# Nothing. Both scores of a pair hold the same user's bias, so it cancels in the lead, and its two
# gradients sum to zero. The same goes for the bias of $a_0$. No harm is done, since adding one
# number to all of a user's scores leaves their ranking as it was.

# %% [markdown]
# The task `pair_loss`, in assignment 6, asks for that loss. The build `ranker`, which is assignment
# 7 of [the course](../docs/course.md), goes with this lesson. It trains the whole model by folding
# in, again and again.
#
# ## Further reading
#
# - Yifan Hu, Yehuda Koren and Chris Volinsky, "Collaborative Filtering for Implicit Feedback
#   Datasets" (2008), the source of this loss.
# - Steffen Rendle, Christoph Freudenthaler, Zeno Gantner and Lars Schmidt-Thieme, "BPR: Bayesian
#   Personalized Ranking from Implicit Feedback" (2009), the source of the pair loss.
# - Harald Steck, "Embarrassingly Shallow Autoencoders for Sparse Data" (2019). Its model, EASE, has
#   no vectors, and is [our strongest rival](../docs/gbcent-results.md#as-a-recommender).
# - Kalervo Järvelin and Jaana Kekäläinen, "Cumulated Gain-Based Evaluation of IR Techniques"
#   (2002), on NDCG.
