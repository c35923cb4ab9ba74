# %% [markdown]
# # 3. One split, one tree
#
# **The question.** A histogram gives the sums on both sides of every threshold. Which threshold is
# the best, and what should each side then predict? We want one answer that serves for any loss, and
# that needs nothing but sums. It comes to two short formulas, on which every tree in this book
# rests. With them we shall grow a whole tree, and get the same one as the library.
#
# **This lesson assumes** the losses of [lesson 1](01_tables_trees_and_losses.ipynb), the histograms
# of [lesson 2](02_bins_and_histograms.ipynb), and the chain rule.

# %%
import numpy as np
from matplotlib import pyplot as plt

from tinygbm import GBDTRegressor
from tinygbm.bin import fit_bins, to_bins
from tinygbm.split import Rules, leaf_weight, split_gain
from tinygbm.tabular import rmse
from tinygbm_lab import moving
from tinygbm_lab.data import load_flights, load_houses
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## A split on paper
#
# We think of a tree as a *correction*. Every row already has a prediction, and each leaf adds one
# number $w$ to the predictions of its rows. That number is the leaf's value, which the papers call
# its *weight*. This view will let lesson 5 correct one tree with another.
#
# Four rows have the feature $x = 1, 2, 3, 4$ and the targets $y = 1, 2, 6, 7$. So far we predict
# their mean, 4, for all of them. The squared loss is $\frac12 (9 + 4 + 4 + 9) = 13$.
#
# Now cut between $x = 2$ and $x = 3$. The targets on the left have the mean 1.5, so the best weight
# there is $-2.5$. On the right it is $+2.5$. Every error is then 0.5 in size, and the loss is 0.5.
# The fall in the loss, 12.5, is the split's *gain*. Work out the other two cuts: each gains 6.
#
# That was easy because the best value under the squared loss is a mean. For most losses there is no
# such formula, once the rows have different predictions. We would have to search for the best
# weight, reading the rows many times, on each side of each threshold.
#
# ## Every smooth loss is nearly a parabola
#
# The way out is to replace the loss by a simpler curve that is close to it. Take one row, whose
# present prediction is $s$, and write $l(s + w)$ for its loss after we add $w$. The simplest curve
# that has a lowest point is a parabola, $a + b w + c w^2$. We choose its three numbers so that it
# agrees with the loss at $w = 0$ in three ways.
#
# - **The same height.** At $w = 0$ the parabola is $a$, so $a = l(s)$.
# - **The same slope.** Its derivative, $b + 2 c w$, is $b$ there. So $b$ is the loss's derivative
#   $l'(s)$, which we call the *gradient*, $g$.
# - **The same bend.** Its second derivative, the rate at which the slope changes, is $2c$. So $2c$
#   is the loss's second derivative $l''(s)$, which we call the *hessian*, $h$.
#
# The result is the *Taylor expansion* of the loss, to the second order:
#
# $$
# l(s + w) \approx l(s) + g w + \tfrac12 h w^2 .
# $$
#
# The gradient says which way to move: if it is negative, a larger prediction lowers the loss. The
# hessian says how soon that slope flattens out, and so how far it is worth going.
#
# For the squared loss, $g = s - y$ and $h = 1$, and the expansion is exact, because that loss is a
# parabola already. So let us try the log loss, with $s$ as the log-odds. A late flight loses
# $-\log \sigma(s) = \log(1 + e^{-s})$, and the chain rule gives
#
# $$
# \begin{aligned}
# g &= \frac{-e^{-s}}{1 + e^{-s}} = \frac{-1}{1 + e^{s}} , \\
# h &= \frac{dg}{ds} = \frac{e^{s}}{(1 + e^{s})^2} .
# \end{aligned}
# $$
#
# At $s = 0$, an even chance, these are $g = -\frac12$ and $h = \frac14$. A punctual flight is the
# mirror image, with the loss $\log(1 + e^{s})$, $g = +\frac12$ and $h = \frac14$. We plot one late
# flight, and then a leaf with three late flights and a punctual one. The leaf's loss is the sum of
# four losses, so its slope is $-\frac32 + \frac12 = -1$, and its second derivative is 1.

# %%
w = np.linspace(-2.5, 3.5, 601)
late_loss = np.log(1 + np.exp(-w))
punctual_loss = np.log(1 + np.exp(w))
leaf_loss = 3 * late_loss + punctual_loss
panels = [
    ("One late flight", late_loss, np.log(2), -0.5, 0.25),
    ("Three late, one punctual", leaf_loss, 4 * np.log(2), -1.0, 1.0),
]

figure, axes = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for ax, (title, loss, height, slope, bend) in zip(axes, panels, strict=True):
    line = height + slope * w
    ax.plot(w, loss, color="C3", linewidth=2.5, label="log loss")
    ax.plot(w, line, ":", color="grey", label="line, from g")
    ax.plot(w, line + 0.5 * bend * w**2, "--", color="C0", label="parabola, from g and h")
    ax.plot(0, height, "ko")
    ax.set(xlabel="weight w", ylabel="loss", title=title)
axes[0].legend()
# Plot: Two panels show a log loss with its tangent line and its parabola. The parabola follows the
# loss closely near a weight of 0, and leaves it further out.
plt.show()

# %% tags=["check"]
for _, loss, height, slope, bend in panels:
    slopes = np.gradient(loss, w)
    found = [loss[250], slopes[250], np.gradient(slopes, w)[250]]
    assert np.allclose(found, [height, slope, bend], atol=1e-3)
assert abs(w[leaf_loss.argmin()] - np.log(3)) < 0.01

# %% [markdown]
# The black dot is where we stand. The dotted line uses only the gradient. It falls for ever, so it
# cannot tell us where to stop. The parabola hugs the loss for about one unit on either side. In the
# right panel its lowest point is at $w = 1$, close to the true one at $\log 3 \approx 1.10$, the
# log-odds of three to one. Farther out the curves part: in the left panel, the parabola turns up at
# $w = 2$, while the loss goes on falling. The expansion can be trusted for small weights only.
#
# ## The best weight, and the gain
#
# Give each row $i$ of a leaf its own $g_i$ and $h_i$. All the rows get the same $w$, so it comes
# out of the sum, and the leaf changes the loss by about
#
# $$
# \sum_i \left( g_i w + \tfrac12 h_i w^2 \right) = G w + \tfrac12 H w^2 ,
# $$
#
# where $G = \sum_i g_i$ and $H = \sum_i h_i$. However many rows there are, and whatever the loss,
# two sums say all that we need. They are the sums that our histograms hold.
#
# We add two *penalties* against overfitting, whose sizes are ours to choose. One is
# $\frac12 \lambda w^2$, which makes large weights costly ($\lambda$ is "lambda"). The other is a
# fixed price $\gamma$ ("gamma") for each leaf. The loss with its penalties is called the
# *objective*, and a leaf's *cost* is what it adds to that:
#
# $$
# \text{cost}(w) = G w + \tfrac12 (H + \lambda) w^2 + \gamma .
# $$
#
# If $H + \lambda$ is positive, this parabola opens upwards. Its lowest point is where its slope,
# $G + (H + \lambda) w$, is zero. That gives the first formula, the *leaf weight*:
#
# $$
# w^* = -\frac{G}{H + \lambda} .
# $$
#
# For the squared loss, $-G$ is the sum of what the predictions fall short by, and $H$ is the number
# of rows. So $w^*$ is the mean shortfall, as if the leaf had $\lambda$ more rows that needed no
# correction. Putting $w^*$ into the cost tells us how good the leaf can be:
#
# $$
# \begin{aligned}
# \text{cost}(w^*) &= -\frac{G^2}{H + \lambda} + \frac12 \frac{G^2}{H + \lambda} + \gamma \\
# &= \gamma - \frac12 \frac{G^2}{H + \lambda} .
# \end{aligned}
# $$
#
# A split replaces one leaf by two, with the sums $G_L, H_L$ on the left and $G_R, H_R$ on the
# right. Its gain is the old cost minus the two new ones. The old cost holds one $\gamma$ and the
# new ones hold two, so $-\gamma$ remains. This is the second formula:
#
# $$
# \begin{aligned}
# \text{gain} = \frac12 \Big( & \frac{G_L^2}{H_L + \lambda} + \frac{G_R^2}{H_R + \lambda} \\
# & - \frac{G^2}{H + \lambda} \Big) - \gamma .
# \end{aligned}
# $$
#
# The gain is large when the two sides want to move in opposite directions. Their gradients then
# cancel in $G$, but not in $G_L$ or $G_R$. We split only if the gain is positive.
#
# Try it on our four rows, with no penalties. Their gradients are $4 - y = 3, 2, -2, -3$. The middle
# cut has $G_L = 5$, $G_R = -5$ and $H_L = H_R = 2$. So the left weight is $-5/2$, and the gain is
# $\frac12 (\frac{25}{2} + \frac{25}{2} - 0) = 12.5$, just as before.
#
# Now move a threshold yourself. Each dot below is one of 60 houses, with its living area and its
# price, and we start from the mean price. The thick lines are what the two leaves predict. Find the
# threshold with the greatest gain. Then cut off a single house, and raise $\lambda$: which leaf is
# pulled back to the mean?

# %%
houses, price = load_houses()
area = houses["living_area"].to_numpy(float)
moving.threshold_and_gain(
    area[:60], price[:60], "living area (square feet)", "price ($1,000)"
).show()

# %% [markdown]
# ### Missing values, and splits that are not allowed
#
# The rows in bin 0 have no value to compare with the threshold. We try them on each side, by adding
# their sums to the left or leaving them on the right, and keep the side that gains more. So the
# tree learns what a missing value means.
#
# We also refuse a split that leaves either child with too few rows, counting the missing ones on
# their side. A leaf of two flights would learn only chance, and an empty one would have us divide 0
# by 0 if $\lambda = 0$. Such splits must be ruled out before we divide.
#
# ## From a split to a tree
#
# There are far too many trees to try them all. So we are *greedy*: we make the split that gains
# most now, and never undo it. It remains to say which leaf is split next.
#
# ![Three steps of leaf-wise growth](figures/leaf_wise.svg)
#
# Each leaf in the picture shows the gain of its own best split. The one that offers most, in green,
# is split next, and its two children then work out their offers. The other leaves keep their rows,
# so their offers stand. The leaf that offers 3 is passed over twice, but its turn comes. This is
# *leaf-wise* growth. It ends when the tree has enough leaves, or no split gains. The alternative,
# *level-wise* growth, splits all the leaves of one depth before it goes deeper.
#
# ## Building it
#
# We predict `late` with the squared loss, from four features, and start from the mean. The bins are
# those of lesson 2, with the shape (features, rows). `Rules` is just a record of our choices:
# `num_leaves` is the most leaves that the tree may have, `min_child_samples` is the fewest rows
# that a leaf may have, and `reg_lambda` is $\lambda$. In `terms`, each row brings three numbers to
# the sums: its $g$, its $h$, and a 1 for the count.

# %%
X, late, _ = load_flights(50_000)
numbers = X[["sched_dep_time", "distance", "humid", "pressure"]]
shuffled = np.random.default_rng(0).permutation(len(late))
train, valid, _ = np.split(shuffled, [30_000, 40_000])

matrix = numbers.to_numpy(float)
edges = fit_bins(matrix[train], max_bin=255, rng=np.random.default_rng(0))
train_bins = to_bins(matrix[train], edges)
valid_bins = to_bins(matrix[valid], edges)

G, H, COUNT = 0, 1, 2  # the places of the three sums
start = late[train].mean()
ones = np.ones(len(train))
terms = np.column_stack([start - late[train], ones, ones])
rules = Rules(num_leaves=31, min_child_samples=20, reg_lambda=5.0, gamma=0.0)

# %% [markdown]
# First comes the histogram of a node's rows, now for all the features. Then comes the cost of a
# leaf at its best weight, written to take a whole array of sums at once. We try it on the paper
# example, beside the library's `split_gain`, whose arguments are $G_L$, $H_L$, $G$, $H$, $\lambda$
# and $\gamma$.


# %%
def histogram(bins, terms, rows):
    cells = np.zeros((len(bins), 256, 3))
    for feature in range(len(bins)):
        for place in (G, H, COUNT):
            cells[feature, :, place] = np.bincount(bins[feature, rows], terms[rows, place], 256)
    return cells


def cost(sums, rules):
    return rules.gamma - 0.5 * sums[..., G] ** 2 / (sums[..., H] + rules.reg_lambda)


# The middle cut of the paper example, as G, H and count.
parent, left, right = np.array([[0.0, 4, 4], [5, 2, 2], [-5, 2, 2]])
no_penalty = Rules(reg_lambda=0.0, gamma=0.0)
paper_gain = cost(parent, no_penalty) - cost(left, no_penalty) - cost(right, no_penalty)
print("our gain:", paper_gain, " the library's:", split_gain(5.0, 2.0, 0.0, 4.0, 0.0, 0.0))
print("the library's left weight:", leaf_weight(5.0, 2.0, 0.0))

# %% tags=["check"]
assert paper_gain == split_gain(5.0, 2.0, 0.0, 4.0, 0.0, 0.0) == 12.5
assert leaf_weight(5.0, 2.0, 0.0) == -2.5
assert split_gain(3.0, 1.0, 0.0, 4.0, 0.0, 0.0) == 6

# %% [markdown]
# Both match the paper example. Next we judge every split of a node. The running sums give the left
# sides, once without the missing values and once with them. The result has a gain for each feature,
# each side for the missing values, and each threshold. Splits that are not allowed keep a gain of
# 0, so they are never made.


# %%
def all_gains(cells, rules):
    total = cells[0].sum(axis=0)  # any one feature's bins hold all the rows
    running = np.cumsum(cells[:, 1:], axis=1)
    missing = cells[:, :1]
    left = np.stack([running, running + missing], axis=1)  # (features, 2, 255, 3)
    right = total - left

    allowed = np.minimum(left[..., COUNT], right[..., COUNT]) >= rules.min_child_samples
    gains = np.zeros(allowed.shape)
    gains[allowed] = cost(total, rules) - cost(left[allowed], rules) - cost(right[allowed], rules)
    return gains


# %% [markdown]
# A new leaf works out its weight at once, and also its offer, the gain of its best split.
# `np.unravel_index` turns the position of the greatest gain back into its three indices. The second
# function, `goes_left`, asks some rows the question of a node's split.


# %%
def new_leaf(rows, cells, depth, rules):
    total = cells[0].sum(axis=0)
    gains = all_gains(cells, rules)
    feature, side, threshold = np.unravel_index(gains.argmax(), gains.shape)
    return {
        "rows": rows,
        "cells": cells,
        "depth": depth,
        "weight": -total[G] / (total[H] + rules.reg_lambda),
        "gain": gains.max(),
        "feature": feature,
        "bin": threshold + 1,  # the running sums began at bin 1
        "missing_left": side == 1,
    }


def goes_left(node, bins, rows):
    row_bins = bins[node["feature"], rows]
    return np.where(row_bins == 0, node["missing_left"], row_bins <= node["bin"])


# %% [markdown]
# To split a leaf, we hand its rows to two children. Their histograms come from the subtraction
# trick, so only the smaller child's rows are summed.


# %%
def children(node, bins, terms, rules):
    to_left = goes_left(node, bins, node["rows"])
    left_rows = node["rows"][to_left]
    right_rows = node["rows"][~to_left]
    if len(left_rows) <= len(right_rows):
        left_cells = histogram(bins, terms, left_rows)
        right_cells = node["cells"] - left_cells
    else:
        right_cells = histogram(bins, terms, right_rows)
        left_cells = node["cells"] - right_cells

    depth = node["depth"] + 1
    left = new_leaf(left_rows, left_cells, depth, rules)
    right = new_leaf(right_rows, right_cells, depth, rules)
    return [left, right]


# %% [markdown]
# The loop is now short. As in lesson 1, the tree is a list of nodes, and a node that has been split
# records where its children are. Each split adds one leaf. `priority` says which leaf goes next. To
# predict, we send all the rows down together, in the order of the list, in which every parent comes
# before its children.


# %%
def by_gain(leaf):
    return leaf["gain"]


def grow_tree(bins, terms, rules, priority=by_gain):
    rows = np.arange(len(terms))
    tree = [new_leaf(rows, histogram(bins, terms, rows), 0, rules)]
    for _ in range(rules.num_leaves - 1):
        offers = [node for node in tree if "left" not in node and node["gain"] > 0]
        if not offers:
            break
        chosen = max(offers, key=priority)
        chosen["left"] = len(tree)
        chosen["right"] = len(tree) + 1
        tree += children(chosen, bins, terms, rules)
    return tree


def corrections(tree, bins):
    position = np.zeros(bins.shape[1], int)  # every row starts at the root
    for index, node in enumerate(tree):
        if "left" in node:
            rows = np.flatnonzero(position == index)
            position[rows] = np.where(goes_left(node, bins, rows), node["left"], node["right"])
    weights = np.array([node["weight"] for node in tree])
    return weights[position]


# %% [markdown]
# That is a complete tree learner. We grow 31 leaves, and ask the library for one tree under the
# same rules. Its last three settings say: one tree, added in full, and fitted on all of these rows.

# %%
tree = grow_tree(train_bins, terms, rules)
ours = start + corrections(tree, train_bins)

model = GBDTRegressor(
    num_leaves=31,
    min_child_samples=20,
    reg_lambda=5,
    n_estimators=1,
    learning_rate=1,
    early_stopping_rounds=None,
)
theirs = model.fit(numbers.iloc[train], late[train]).predict(numbers.iloc[train])
nodes = model.trees_to_dataframe()
print("nodes:", len(tree), "and", len(nodes))
print(f"the root's gain: {tree[0]['gain']:.3f} and {nodes['gain'][0]:.3f}")
print("largest difference of the predictions:", np.abs(ours - theirs).max())

# %% tags=["check"]
assert len(tree) == len(nodes) == 61 and np.allclose(ours, theirs, atol=1e-6)
assert [len(node["rows"]) for node in tree] == nodes["count"].tolist()
assert np.isclose(tree[0]["gain"], nodes["gain"][0])

# %% [markdown]
# The two trees agree on all 30,000 flights. The tiny difference is rounding, as the library keeps
# each $g$ and $h$ to about seven digits.
#
# ## The library's code

# %%
show_source(Rules)

# %% [markdown]
# These are all the limits that a tree can have. The library's two formulas are in
# [split.py](../tinygbm/split.py), and its loop is the function `grow` in
# [grow.py](../tinygbm/grow.py). That is our loop, written for speed, and it is easiest to read
# after [lesson 26](26_making_it_fast.ipynb). It differs from ours in three ways:
#
# - It makes no new arrays of rows. It reorders a single one, so that each node's rows lie together.
# - It can limit the depth, and it requires each child's $H$ to be above `min_child_weight`. With
#   the log loss, $h$ is nearly 0 for rows about which the model is sure. So even a large leaf can
#   have a tiny $H$, and with it a huge weight. If $H + \lambda$ is 0, the weight is taken as 0.
# - If a node has met no missing values, it sends those of new rows to its larger child. Ours sends
#   them right.
#
# ## On real data
#
# Here is what the root had to choose from: the gain at each threshold of each feature, with the
# missing values on their better side.

# %%
root_gains = all_gains(tree[0]["cells"], rules).max(axis=1)

figure, axes = plt.subplots(1, 4, figsize=(8, 2.7), sharey=True, layout="constrained")
for feature, ax in enumerate(axes):
    thresholds = edges[feature, 1:]
    used = np.isfinite(thresholds)
    ax.plot(thresholds[used], root_gains[feature, used], color="C2")
    ax.set(xlabel=numbers.columns[feature])
axes[0].set(ylabel="gain")
# Plot: The gain over the thresholds of four features. The departure time has the highest hill,
# humidity and pressure have lower ones, and distance is nearly flat.
plt.show()

# %% tags=["check"]
peaks = root_gains.max(axis=1)
assert peaks.argmax() == 0 and min(peaks[2:]) > 5 * peaks[1]
assert 1200 < edges[0, tree[0]["bin"]] < 1500
assert late[np.isnan(matrix[:, 3])].mean() > late.mean() + 0.1

# %% [markdown]
# The time of departure wins, with a cut in the early afternoon. The humidity and the pressure have
# something to offer too, and the distance next to nothing. The pressure gains even at its outermost
# thresholds, because a split there can part the missing values from the rest, and flights with no
# reading of the pressure are late more often.
#
# Does the leaf-wise order matter? To grow level-wise, we need only prefer the shallowest leaf.


# %%
def by_level(leaf):
    return -leaf["depth"]


sizes = [2, 4, 8, 16, 32, 64, 128, 256]
train_rmse = {"leaf-wise": [], "level-wise": []}
valid_rmse = {"leaf-wise": [], "level-wise": []}
for name, priority in [("leaf-wise", by_gain), ("level-wise", by_level)]:
    for size in sizes:
        sized_rules = Rules(num_leaves=size, min_child_samples=20, reg_lambda=5.0)
        grown = grow_tree(train_bins, terms, sized_rules, priority)
        train_rmse[name].append(rmse(late[train], start + corrections(grown, train_bins)))
        valid_rmse[name].append(rmse(late[valid], start + corrections(grown, valid_bins)))

figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
for name in train_rmse:
    axes[0].plot(sizes, train_rmse[name], "o-", label=name)
    axes[1].plot(sizes, valid_rmse[name], "o-", label=name)
axes[0].set(xscale="log", xlabel="leaves", ylabel="RMSE", title="Training rows")
axes[1].set(xscale="log", xlabel="leaves", title="Validation rows")
axes[0].legend()
# Plot: On the training rows, leaf-wise growth stays below level-wise growth. On the validation rows
# both fall and then rise, with about the same lowest error.
plt.show()

# %% tags=["check"]
assert np.all(np.less(train_rmse["leaf-wise"], train_rmse["level-wise"])[3:])
assert abs(min(valid_rmse["leaf-wise"]) - min(valid_rmse["level-wise"])) < 0.002
assert all(errors[-1] > min(errors) for errors in valid_rmse.values())

# %% [markdown]
# For the same number of leaves, leaf-wise growth fits the training rows better, since it spends
# each split where the gain is greatest. But the gain is measured on the training rows, and some of
# it is chance. On the validation rows, the best trees of the two kinds are close, and both kinds
# overfit in the end. A cleverer order does not take one tree much further. Adding more trees does,
# and the next two lessons show two ways.
#
# ## Summary
#
# - Near the present prediction, a row's loss is close to a parabola, given by its gradient $g$ and
#   its hessian $h$. A leaf needs only their sums, $G$ and $H$.
# - A leaf's best weight is $-G / (H + \lambda)$. A split's gain is the parent's cost less those of
#   its children.
# - $\lambda$ holds back the weights of small leaves, and $\gamma$ is the least that a split must
#   earn. Missing values go to the side that gains more.
# - Leaf-wise growth always splits the leaf that offers the greatest gain.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** For the four rows of the paper example, what is the least $\gamma$ that forbids
# every split, with $\lambda = 0$? And with $\lambda = 2$?

# %% [markdown] tags=["answer"]
# The best split earns 12.5, so at $\gamma = 12.5$ no gain is positive. With $\lambda = 2$, the
# children's denominators go from 2 to 4, and $\gamma = 6.25$ is enough.

# %% tags=["check"]
assert split_gain(5.0, 2.0, 0.0, 4.0, 2.0, 6.25) == 0 > split_gain(3.0, 1.0, 0.0, 4.0, 2.0, 6.25)

# %% [markdown]
# **Exercise 2.** Under the squared loss, two leaves have a mean gradient of 1. One has 2 rows, and
# the other 200. Find their weights with $\lambda = 5$. Which is held back, and why is that wise?

# %% [markdown] tags=["answer"]
# They are $-2/7 \approx -0.29$ and $-200/205 \approx -0.98$, where both would be $-1$ with no
# penalty. The mean of two rows may well be an accident, and that of 200 hardly can be. So $\lambda$
# trusts a leaf in keeping with its evidence.

# %% [markdown]
# **Exercise 3.** Two features are each 0 or 1, and $y$ is 1 where exactly one of them is. A tree
# with four leaves could predict that perfectly. What does `grow_tree` make of the four cases?

# %% [markdown] tags=["answer"]
# It makes no split. Whichever feature we cut, half of the targets on each side are 1, so
# $G_L = G_R = 0$ and nothing is gained. Only the second split would pay, and a greedy learner does
# not look that far. In a real table, chance imbalances often get it started.

# %% tags=["answer"]
case_bins = np.array([[1, 1, 2, 2], [1, 2, 1, 2]])
case_y = np.array([0, 1, 1, 0])
case_terms = np.column_stack([0.5 - case_y, np.ones(4), np.ones(4)])
stuck = grow_tree(case_bins, case_terms, Rules(num_leaves=4))
print("nodes:", len(stuck), " best gain:", stuck[0]["gain"])

# %% tags=["check"]
assert len(stuck) == 1 and stuck[0]["gain"] == 0

# %% [markdown]
# **Exercise 4.** Suppose that weights may not be negative. What is a leaf's best weight then, and
# its cost? Does our formula for the gain still hold?

# %% [markdown] tags=["answer"]
# We take the cases apart. If the best weight is positive, the slope must be zero there, so it is
# $-G / (H + \lambda)$. That is indeed positive only if $G < 0$. Otherwise the cost rises all the
# way from $w = 0$, so the best weight is 0, and the cost is just $\gamma$. The gain is still the
# parent's cost less the children's, but each cost must now come from its own case. The same method
# serves for any cost with a boundary or a corner: solve on each smooth piece, check that the
# solution lies on that piece, and if none does, take the corner. A search confirms both cases.

# %% tags=["answer"]
candidates = np.linspace(0, 5, 501)
best_weights = []
for sum_of_g in (-5.0, 5.0):
    costs = sum_of_g * candidates + 0.5 * 2 * candidates**2  # H + λ = 2
    best_weights.append(candidates[costs.argmin()])
    print(f"G = {sum_of_g:+}: best weight {best_weights[-1]}")

# %% tags=["check"]
assert np.allclose(best_weights, [2.5, 0])

# %% [markdown]
# The tasks `leaf_weight`, `split_gain`, `best_threshold` and `lasso_leaf`, in assignment 1 of
# [the course](../docs/course.md), go with this lesson. So does the build `tree`, in which you grow
# another kind of tree from the same gain.
#
# ## Further reading
#
# - Tianqi Chen and Carlos Guestrin, *XGBoost: A Scalable Tree Boosting System*
#   ([2016](https://dl.acm.org/doi/pdf/10.1145/2939672.2939785)), derives our two formulas, and
#   learns a side for missing values.
# - The page *Features* of LightGBM's documentation
#   ([source](https://lightgbm.readthedocs.io/en/v4.7.0/_sources/Features.rst.txt)) compares
#   leaf-wise with level-wise growth.
# - [The annotated GB-CENT](../docs/annotated-gbcent.md#boosting) sets these formulas beside the
#   library's code.
