# %% [markdown]
# # 22. GB-CENT
#
# **The question.** One viewer avoids long films, and another loves old ones. A model that predicts
# their ratings must know who is who, among thousands of viewers, and it must understand "longer
# than two hours". Embeddings are good at the first and clumsy at the second, and trees are the
# other way round. Can each do only what it is good at, in a model that we can still read?
#
# *GB-CENT*, short for Gradient Boosted Categorical Embedding and Numerical Trees, does so with one
# idea: every category gets a small tree of its own. We follow the slides in which its authors
# present it, and [the annotated version](../docs/annotated-gbcent.md#the-model) sets their formulas
# beside the code.
#
# **This lesson assumes** leaf weights and gains from [lesson 3](03_one_split_one_tree.ipynb),
# boosting from [lesson 5](05_boosting.ipynb), the plain functions of
# [lesson 7](07_categories_and_leakage.ipynb), the standard error of
# [lesson 8](08_cross_validation.ipynb), and embeddings and factorization machines (FMs) from
# [lesson 16](16_embeddings_and_fms.ipynb). It needs nothing from the lessons on DeepGBM.

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from gbcent import GBCENTClassifier, GBCENTRegressor
from gbcent.fit import GBCENTSettings, fit_cat_nt, fit_gbcent
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import Run, auc, hold_out, read_training_rows, rmse
from tinygbm_lab import moving
from tinygbm_lab.data import load_films, load_flights
from tinygbm_lab.lessons import load_lesson, show_source
from tinygbm_lab.ratings import make_ratings

# %% [markdown]
# ## Why a tree for each category?
#
# Here are four ratings, and what is left of each after a prediction of 3 stars.
#
# | viewer | minutes | stars | left over |
# | --- | --- | --- | --- |
# | Ann | 90 | 4 | +1 |
# | Ann | 150 | 2 | −1 |
# | Bob | 90 | 2 | −1 |
# | Bob | 150 | 4 | +1 |
#
# Both viewers give 3 stars on average, so a split on the viewer gains nothing. Short films and long
# films both average 3 too, so a split on the length gains nothing either. A tree for all the rows
# never gets started. But a tree on Ann's rows alone explains them with a single split, and so does
# a tree on Bob's.

# %% tags=["check"]
tiny = pd.DataFrame({"viewer": ["Ann", "Ann", "Bob", "Bob"], "minutes": [90, 150, 90, 150]})
small = {"min_tree_support": 2, "min_node_split": 2, "min_child_samples": 1}
exact = GBCENTRegressor(variant="cat_nt", tree_shrinkage=1, reg_lambda=0, **small)
exact.fit(tiny, [4, 2, 2, 4])
assert np.allclose(exact.predict(tiny), [4, 2, 2, 4])
assert np.allclose(exact.explain(tiny)["tree: (all rows)"], 0)

# %% [markdown]
# ## The model
#
# ![GB-CENT: categories go to embeddings, and numbers to the categories' trees](figures/gbcent.svg)
#
# The picture follows one row. On the left is *CAT-E*, the categorical embedding, which reads only
# the categories. On the right is *CAT-NT*, the categorical numerical trees. There the categories
# choose which trees are asked, and those trees split only on the numbers.
#
# A *category* here is one value of one field, such as "the user is Ann". Write a row's categories
# as $a_1, \dots, a_k$, and all its numbers together as $b$. The slides' sums begin at an $a_0$,
# which we read as one more category that every row holds. It learns whatever all rows share.
#
# ### CAT-E
#
# Each category $a$ has a *bias* $w_a$, one number that says how much higher than usual its ratings
# are. (Lesson 16 called it the id's weight.) It also has a learnt vector $Q_a$, its embedding. We
# divide the fields into two *sides*: $U$ holds the row's categories that describe the user, and $I$
# those that describe the *item*, which is the thing on offer. Each side adds up its vectors:
#
# $$
# \begin{aligned}
# u &= \sum_{a \in U} Q_a, \qquad v = \sum_{a \in I} Q_a, \\
# \text{CAT-E} &= \sum_{i=0}^k w_{a_i} + \langle u, v \rangle .
# \end{aligned}
# $$
#
# The inner product $\langle u, v \rangle$, which the slides write as $u^T v$, is the *factor term*.
# It is large when the user's tastes point the same way as the item's qualities. For the row in the
# picture it multiplies out to
#
# $$
# \langle Q_\text{Ann}, Q_\text{Alien} \rangle + \langle Q_\text{Ann}, Q_\text{horror} \rangle .
# $$
#
# So CAT-E is an FM that keeps only the pairs with one field from each side. A full FM would also
# pair Alien with horror. That is the same for every viewer, so the film's bias can say it already.
#
# Training needs the gradient. As $\langle u, v \rangle = u_1 v_1 + u_2 v_2 + \dots$, its derivative
# by the entry $u_1$ is $v_1$, and so on: the gradient by $u$ is $v$. A sum hands its gradient
# unchanged to each of its terms, so every vector on the user side gets $v$, times the gradient that
# arrives from the loss. Likewise every vector on the item side gets $u$. A field on neither side
# has only a bias, and its vector gets zero.
#
# ### CAT-NT
#
# A category may also have a tree $T_a$, and $T_a(b)$ is the value of the leaf that the numbers $b$
# reach in it, or 0 if there is no tree. ($T$ is now a tree, and not lesson 7's sum of targets.) The
# prediction is
#
# $$
# \hat y = \text{CAT-E} + \sum_{i=0}^k T_{a_i}(b) .
# $$
#
# Let us work the picture's row on paper, with vectors of length 2.
#
# | category | bias | vector | its tree's leaf |
# | --- | --- | --- | --- |
# | all rows | 3.0 | | +0.1 |
# | Ann | −0.2 | (1, 0.5) | −0.4 |
# | Alien | +0.5 | (0.4, −0.2) | no tree |
# | horror | −0.1 | (0.2, 0.4) | +0.2 |
#
# The biases sum to 3.2. The sides are $u = (1, 0.5)$ and $v = (0.6, 0.2)$, so the factor term is
# $0.6 + 0.1 = 0.7$. The trees add −0.1, and we predict 3.8 stars. However many thousands of trees
# the model holds, this row asks at most four.
#
# ## Training: one pass over the categories
#
# CAT-E is trained first, by gradient steps, like any FM. It is then held fixed, and its predictions
# are the scores from which boosting starts. In lesson 5 each round grew a tree on all the rows. Now
# each round belongs to one category, and sees only the rows that hold it. Those rows are the
# category's *support*, and the same word is used for their number.
#
# ![The four steps of the pass over the categories](figures/category_pass.svg)
#
# The picture has the slides' four steps, whose settings have these names.
#
# 1. Sort the categories by support, the largest first. An effect that many rows share is then
#    learnt once, from plenty of data, and rare categories fit only what remains.
# 2. Drop those with fewer than *minTreeSupport* rows, as their trees would mostly fit noise.
# 3. For each of the others in turn, grow a tree from the gradients $g$ and hessians $h$ of its
#    rows. It is at most *maxTreeDepth* deep, and a node needs *minNodeSplit* rows to be split.
# 4. Keep the tree only if it gains more than *minTreeGain*. If so, add it to its rows' scores, so
#    that later trees do not correct the same error again.
#
# The gain in step 4 is not the gain of a split. A tree always helps the rows that it was grown on,
# so we ask the category's validation rows, $V_a$. With the loss $l$ and the scores so far $\hat y$,
#
# $$
# \sum_{r \in V_a} \Big[ l(y_r, \hat y_r) - l\big(y_r, \hat y_r + T_a(b_r)\big) \Big]
# $$
#
# is how far their loss would fall. If some rows were given weights, to count for more than others,
# each term is multiplied by its row's weight. The slides leave this measure open, and we take a
# sum, so that helping many rows counts for more than helping a few. Say Ann's tree changes the
# errors of two validation rows from 1 and 0 to 0.5 and 0.5. Their squared loss, half the squared
# error, falls from 0.5 to 0.25 in all. The gain of 0.25 is above the usual minTreeGain of 0, so the
# tree stays.
#
# ## Building it
#
# `make_ratings` makes up ratings, and plants one rule in each user's: add a fixed step to the stars
# if the film's year, or its length, is above some threshold. We can later see whether the model
# finds these rules. To keep our code short, we give each film only its first genre. We also round
# the numbers down to even ones, so that each value gets a bin of its own in the library, which then
# tries the same thresholds as we do.

# %%
table, stars, _, _ = make_ratings(10_000, n_items=250)
table["genres"] = table["genres"].str.split("|").str[0]
table[["year", "minutes"]] = table[["year", "minutes"]] // 2 * 2
print(table.head(3))

# %% [markdown]
# We hold out a fifth of the rows for validation, and let the library fit a model to compare with.
# Field 0 is the user side, and fields 1 and 2 are the item side. The trees are stumps.

# %%
_, all_rows = read_training_rows(table, stars)
split = hold_out(all_rows, 0.2, np.random.default_rng(0))
train = split.train
valid = split.valid

settings = GBCENTSettings(user_fields=[0], item_fields=[1, 2], max_tree_depth=1)
library = fit_gbcent(train, valid, settings, Run(seed=0))

train_ids = library.bags(train).ids.reshape(len(train), 3)
valid_ids = library.bags(valid).ids.reshape(len(valid), 3)
print(train_ids[:3])

# %% [markdown]
# Each printed row has three ids: its user's, its film's and its genre's. All fields share one
# numbering, so an id names a category.
#
# ### CAT-E's forward pass
#
# Lesson 16 trained biases and vectors, so here we borrow the library's. It learns them for a target
# that is standardised to a mean of 0 and a spread of 1, and our last line turns that back to stars.

# %%
fm = library.network.network
w0 = fm.linear.bias.value  # the bias of a₀
w = fm.linear.weights.table.value[:, 0]  # (ids,)
Q = fm.embedding.table.value  # (ids, 20)


def cat_e(ids):
    user, film, genre = ids.T
    biases = w0 + w[user] + w[film] + w[genre]
    u = Q[user]
    v = Q[film] + Q[genre]
    standardised = biases + (u * v).sum(axis=1)
    return library.scale.center + library.scale.spread * standardised.astype(float)


print("ours:   ", cat_e(valid_ids)[:4].round(4))
print("library:", library.cat_e_scores(library.bags(valid))[:4].round(4))

# %% tags=["check"]
assert np.allclose(cat_e(valid_ids), library.cat_e_scores(library.bags(valid)), atol=1e-4)

# %% [markdown]
# ### A stump
#
# The two agree, so on to the trees. For the squared loss, $g$ is the score minus the target and $h$
# is 1, so a leaf's $H$ is its number of rows. A leaf's weight is $-G / (H + \lambda)$, and the best
# split is the one whose two leaves have the largest sum of $G^2 / (H + \lambda)$. If no split beats
# the unsplit node, the tree stays one leaf, which we write as a threshold of infinity. We take the
# library's defaults: $\lambda = 3$, two rows or more in a leaf, and a minTreeSupport of 6.

# %%
LAMBDA = 3.0


def weight(g):
    return -g.sum() / (len(g) + LAMBDA)


def quality(g):
    return g.sum() ** 2 / (len(g) + LAMBDA)


def grow_stump(numbers, g):
    """The best stump: its column, its threshold, and its left and right values."""
    best = quality(g)
    stump = (0, np.inf, weight(g), 0.0)
    for column, values in enumerate(numbers.T):
        for threshold in np.unique(values):
            left = g[values <= threshold]
            right = g[values > threshold]
            if min(len(left), len(right)) >= 2 and quality(left) + quality(right) > best:
                best = quality(left) + quality(right)
                stump = (column, threshold, weight(left), weight(right))
    return stump


def stump_values(stump, numbers):
    column, threshold, left, right = stump
    return np.where(numbers[:, column] <= threshold, left, right)


# %% [markdown]
# ### The pass
#
# Steps 1 and 2 need only a count. We give $a_0$ the number 0 and move every id up by one, as the
# library does. Python's `sorted` is *stable*, which means that it leaves ties in their old order.
# That matters, because each tree depends on those before it.


# %%
def with_a0(ids):
    return np.column_stack([np.zeros(len(ids), int), ids + 1])


train_categories = with_a0(train_ids)
valid_categories = with_a0(valid_ids)

support = np.bincount(train_categories.ravel())
in_order = sorted(range(len(support)), key=lambda category: -support[category])
candidates = [category for category in in_order if support[category] >= 6]
print(len(candidates), "candidates; the largest supports:", support[candidates[:9]])

# %% [markdown]
# First comes $a_0$ with all 8,000 training rows, then the genres, and then the films and users.
# Steps 3 and 4 are the loop. Like the library, we halve each tree's values. This *shrinkage* does
# the job of boosting's learning rate: it trusts a tree grown on few rows only in part.


# %%
def summed_loss(y, scores):
    return 0.5 * ((scores - y) ** 2).sum()


def one_pass(candidates, min_gain=0.0, shrinkage=0.5):
    """The stumps that are kept, by category, and the validation rows' final scores."""
    train_scores = cat_e(train_ids)
    valid_scores = cat_e(valid_ids)
    kept = {}
    for category in candidates:
        rows = (train_categories == category).any(axis=1)
        g = train_scores[rows] - train.y[rows]
        stump = grow_stump(train.numbers[rows], g)

        judges = (valid_categories == category).any(axis=1)
        before = valid_scores[judges]
        after = before + shrinkage * stump_values(stump, valid.numbers[judges])
        gain = summed_loss(valid.y[judges], before) - summed_loss(valid.y[judges], after)

        if gain > min_gain:
            kept[category] = stump
            train_scores[rows] += shrinkage * stump_values(stump, train.numbers[rows])
            valid_scores[judges] = after
    return kept, valid_scores


kept, scores = one_pass(candidates)
print("trees kept, ours and the library's:", len(kept), len(library.trees.categories))
print(f"largest difference in a score: {np.abs(scores - library.scores(valid)[0]).max():.0e}")

# %% tags=["check"]
assert support[candidates[0]] == 8_000
assert set(candidates[1:7]) == set(train_categories[:, 3])
assert list(kept) == library.trees.categories.tolist()
assert np.allclose(scores, library.scores(valid)[0], atol=1e-4)
assert 0 < len(kept) < len(candidates)

# %% [markdown]
# We keep the same trees as the library, and our scores differ from its scores only by rounding. A
# category with no validation rows has a gain of 0, so its tree is dropped.
#
# ## The library's code
#
# `fit_gbcent` gives each category an id, and then trains the two parts in order. `Scale` is the
# standardising that we undid above, and `Offset` adds a fixed starting score to the network's.

# %%
show_source(fit_gbcent)

# %% [markdown]
# `fit_cat_nt` is our pass, with the four steps numbered.

# %%
show_source(fit_cat_nt)

# %% [markdown]
# We searched all the rows for each category. A `Support`, in [cat_nt.py](../gbcent/cat_nt.py),
# sorts them by category once, so a tree costs only as much as its own rows. `grow_trees` is our
# loop, but it calls the GBDT's tree grower, which brings deeper trees, missing values and other
# losses. `settings.tree_categories` serves the refit of lesson 5: it has no validation rows, so it
# is told which categories passed the first time.
#
# ## Does it find the planted rules?
#
# The estimator `GBCENTRegressor` takes a frame and the names of the sides. `multi_valued` says that
# a cell may hold several genres, and `variant` can choose one part alone. We test on 2,000 ratings
# that the fit never sees.

# %%
X, stars, users, films = make_ratings(20_000)
sides = {"user": ["user"], "item": ["item", "genres"], "multi_valued": {"genres": "|"}}

errors = {}
for variant in ("cat_e", "cat_nt", "gbcent"):
    model = GBCENTRegressor(variant=variant, **sides).fit(X[:18_000], stars[:18_000])
    errors[variant] = rmse(stars[18_000:], model.predict(X[18_000:]))
    print(f"{variant:7} test RMSE {errors[variant]:.3f}")

# %% tags=["check"]
assert errors["gbcent"] < min(errors["cat_e"], errors["cat_nt"])

# %% [markdown]
# The whole beats both its parts. And since a prediction is a sum, we can read it: `explain` returns
# each term as a column. The bias of $a_0$, which all rows share, is there called the *baseline*.
# Let us plot what three users' own trees add to every film.

# %%
figure, axes = plt.subplots(1, 3, figsize=(8, 2.8), sharey=True, layout="constrained")
for ax, rule in zip(axes, users[:3].itertuples(), strict=True):
    term = model.explain(films.assign(user=rule.user))["tree: user"]
    ax.plot(films[rule.column], term, ".", color="C2", markersize=3)
    ax.axvline(rule.threshold, color="grey", linestyle="--")
    ax.set(xlabel=rule.column, title=f"{rule.user}: planted step {rule.step:+.1f}")
axes[0].set(ylabel="stars from the user's tree")
# Plot: For three users, the stars that their own tree adds to each film, over its length. Each
# steps up at the dashed line of the planted threshold.
plt.show()

# %% tags=["check"]
for rule in users[:3].itertuples():
    terms = model.explain(films.assign(user=rule.user))
    is_above = films[rule.column] > rule.threshold
    shares = (terms[is_above].mean() - terms[~is_above].mean()) / rule.step
    assert rule.column == "minutes" and rule.step > 0
    assert 0.1 < shares["tree: user"] < 0.5
    assert shares["factor"] > 0.1

# %% [markdown]
# Each dot is a film, and the dashed line is the planted threshold. Every tree steps up at that
# line. Where dots lie at two heights, the tree has also split on the year, which is noise for these
# users. Any step away from the dashed line is noise too. The steps at the line are real, but far
# smaller than those that we planted. Shrinkage halves them, and CAT-E has taken a share: it never
# sees a film's length, but a film's vector can learn to stand for it.
#
# ## On real data
#
# We planted those rules ourselves. Do real people have any? We take 100,000 ratings from the site
# MovieLens, on which [lesson 17](17_catnn.ipynb) saw embeddings beat trees. Now we also use each
# film's genres, and one number: the year in which it was made. The rivals are the two parts alone,
# and a GBDT at its defaults with the same columns.

# %%
ratings, real_stars = load_films()
ratings = ratings[["user", "film", "genres", "year"]]
real_sides = {"user": ["user"], "item": ["film", "genres"], "multi_valued": {"genres": "|"}}
rivals = {
    "CAT-E": GBCENTRegressor(variant="cat_e", **real_sides),
    "CAT-NT": GBCENTRegressor(variant="cat_nt", **real_sides),
    "GB-CENT": GBCENTRegressor(**real_sides),
    "GBDT": GBDTRegressor(multi_valued={"genres": "|"}),
}

lesson8 = load_lesson("cross_validation")
losses, gaps = {}, {}
for name, rival in rivals.items():
    rival.fit(ratings[:80_000], real_stars[:80_000])
    losses[name] = (rival.predict(ratings[80_000:]) - real_stars[80_000:]) ** 2
    gaps[name] = lesson8.mean_and_error(losses[name] - losses["CAT-E"])
    print(f"{name:7} test RMSE {np.sqrt(losses[name].mean()):.3f}", end="; ")
    print("squared error, less CAT-E's: {:+.4f} ± {:.4f}".format(*gaps[name]))

# %% tags=["check"]
assert gaps["GB-CENT"][0] < -4 * gaps["GB-CENT"][1] and gaps["GBDT"][0] > 2 * gaps["GBDT"][1]

# %% [markdown]
# The trees add to CAT-E by many standard errors, and the whole is well ahead of the GBDT. The
# slides claim both of these things, and here they hold. The gain is a few thousandths of a star,
# since most users have no strong taste in years.
#
# Some do. The figure has the six users whose trees matter most. Each faint dot is one of their
# ratings, less all that the rest of the model predicts. The green line is their own tree. Pick a
# user, and then move from their oldest film to their newest, to see the terms of each prediction.

# %%
gbcent = rivals["GB-CENT"]
seen, their_stars = ratings[:80_000], real_stars[:80_000]
by_user = gbcent.explain(seen)["tree: user"].groupby(seen["user"])
keenest = (by_user.var() * by_user.size()).nlargest(6).index.tolist()
moving.users_tree(gbcent, seen, their_stars, keenest).show()

# %% [markdown]
# ### Where it does not pay
#
# Any table with categories will do. For flights, a tree says how the time and the weather act on
# one airline or airport. Flights have no user and no item, so we name no sides, and CAT-E pairs all
# the fields, as an FM does. We take a shuffled test, on every second flight, and compare with the
# GBDT. `decision_function` returns the raw scores, which are all that the AUC needs.

# %%
flights, late, _ = load_flights(40_000)
models = {
    "CAT-E": GBCENTClassifier(variant="cat_e"),
    "CAT-NT": GBCENTClassifier(variant="cat_nt"),
    "GB-CENT": GBCENTClassifier(),
    "GBDT": GBDTClassifier(),
}
aucs = {}
for name, classifier in models.items():
    classifier.fit(flights[::2], late[::2])
    aucs[name] = auc(late[1::2], classifier.decision_function(flights[1::2]))
print("trees kept:", models["GB-CENT"].trees_per_column_.to_dict())

figure, ax = plt.subplots(figsize=(6, 2.4), layout="constrained")
bars = ax.barh(list(aucs), list(aucs.values()), color=["C1", "C2", "C0", "grey"])
ax.bar_label(bars, fmt="%.3f", padding=3)
ax.set(xlim=(0.5, 0.85), xlabel="test AUC (0.5 is guessing)", ylabel="model")
ax.invert_yaxis()
# Plot: Bars of test AUC on the flights. CAT-E is far behind, CAT-NT and GB-CENT are level, and the
# GBDT is ahead.
plt.show()

# %% tags=["check"]
assert aucs["GB-CENT"] > aucs["CAT-E"] + 0.05
assert abs(aucs["GB-CENT"] - aucs["CAT-NT"]) < 0.02
assert aucs["GBDT"] > aucs["GB-CENT"]
assert models["GBDT"].model_.forest.n_trees > 100

# %% [markdown]
# The printed line counts each column's trees. Delays depend mostly on the numbers, which CAT-E
# cannot read, so it does poorly and CAT-NT alone is about as good as the whole. The plain GBDT
# wins. It can spend hundreds of trees on effects that all flights share, where GB-CENT gives $a_0$
# just one. GB-CENT suits tables in which the ids matter most, and
# [the benchmarks](../docs/gbcent-results.md) show which of the slides' claims hold on two of those.
#
# ## Summary
#
# - GB-CENT adds two parts. CAT-E reads only categories, and CAT-NT's trees split only on numbers.
# - CAT-E is the sum of the biases, plus the inner product of the user side and the item side.
# - CAT-NT is boosting in which each tree belongs to a category, and is grown on its support.
# - The commonest category goes first, and a tree stays only if it helps its validation rows.
# - On film ratings the trees add to CAT-E, and the whole beats a GBDT. On the flights it does not.
#
# ## Exercises
#
# **Exercise 1.** Every film has one year and one length. What can a film's own tree look like?
# Check your answer on `kept`.

# %% [markdown] tags=["answer"]
# All the rows of a film have the same numbers, so no threshold can part them. Its tree is a single
# leaf, which only corrects the film's bias. A category's tree is useful when the numbers vary
# within its support, as they do for a user.

# %% tags=["answer"]
for position, field in [(1, "users"), (2, "films")]:
    stumps = [kept[c] for c in np.unique(train_categories[:, position]) if c in kept]
    n_splits = sum(threshold < np.inf for _, threshold, _, _ in stumps)
    print(f"{field}: {len(stumps)} trees, of which {n_splits} have a split")

# %% tags=["check"]
assert stumps and n_splits == 0

# %% [markdown]
# **Exercise 2.** Suppose that everybody dislikes long films. Who learns this if the rarest category
# goes first, and what does that mean for a new user?

# %% [markdown] tags=["answer"]
# Each user's tree learns it separately, from a few rows, and so with a noisy threshold and noisy
# values. It also spends a split that could have described that user's own taste. By the turn of
# $a_0$, less of the effect is left to learn. A new user has no tree and relies on that of $a_0$, so
# their predictions miss much of an effect that holds for everyone.

# %% [markdown]
# **Exercise 3.** Replace the ratings by pure noise, and fit CAT-NT alone. What happens to the loss
# of the validation rows, and to that of fresh rows? Why?

# %% [markdown] tags=["answer"]
# There is nothing to learn, yet some trees help their few validation rows by luck, and step 4 keeps
# exactly those. The validation loss can therefore only fall, while fresh rows get worse. Rows that
# chose the trees cannot also judge the result, so always measure GB-CENT on separate test rows.

# %% tags=["answer"]
rng = np.random.default_rng(0)
_, noise = read_training_rows(table, rng.normal(size=len(table)))
parts = hold_out(noise, 0.2, rng)
fooled = fit_gbcent(parts.train, parts.valid, GBCENTSettings(with_cat_e=False), Run(seed=0))

predictions = fooled.scores(parts.valid)[0]
constant = np.full(len(predictions), parts.train.y.mean())
targets = {"validation": parts.valid.y, "fresh": rng.normal(size=len(predictions))}
for name, y in targets.items():
    print(f"{name:10} RMSE: {rmse(y, constant):.3f} before, {rmse(y, predictions):.3f} after")

# %% tags=["check"]
assert rmse(targets["validation"], predictions) < rmse(targets["validation"], constant)
assert rmse(targets["fresh"], predictions) > rmse(targets["fresh"], constant)

# %% [markdown]
# The tasks `factor_forward`, `factor_backward`, `falling_support` and `tree_gain`, in assignment 6
# of [the course](../docs/course.md), go with this lesson. So does the build `category_trees`, which
# judges each tree without validation rows.
#
# ## Further reading
#
# - Qian Zhao, Yue Shi and Liangjie Hong, "GB-CENT: Gradient Boosted Categorical Embedding and
#   Numerical Trees" (WWW 2017), [the paper](https://doi.org/10.1145/3038912.3052668) behind the
#   slides.
# - Yehuda Koren, Robert Bell and Chris Volinsky, "Matrix Factorization Techniques for Recommender
#   Systems" (2009), on vectors for users and items.
