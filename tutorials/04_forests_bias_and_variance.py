# %% [markdown]
# # 4. Forests, bias and variance
#
# **The question.** A small tree is too coarse, and a large one learns accidents. Lesson 1 looked
# for the best size in between. But the two faults are of different kinds, and one of them has a
# cure: grow many large trees, and take their mean. Why should the mean of many bad models be a good
# one?
#
# **This lesson assumes** the overfitting of [lesson 1](01_tables_trees_and_losses.ipynb), and the
# tree that you grew in [lesson 3](03_one_split_one_tree.ipynb).

# %%
import numpy as np
from matplotlib import pyplot as plt

from tinygbm.bin import fit_bins, to_bins
from tinygbm.boost import grow_on_sample
from tinygbm.split import Rules
from tinygbm.tabular import rmse
from tinygbm_lab import moving
from tinygbm_lab.data import load_crash, load_houses
from tinygbm_lab.lessons import load_lesson, show_source

# %% [markdown]
# ## Two ways to be wrong
#
# Our training rows are only a sample. Had we drawn others, we would have grown another tree. So
# imagine four training sets, and fit a small and a large tree on each. We ask them all about one
# new row, whose true value is 10.
#
# | | the four predictions | their mean | mean squared error |
# | --- | --- | --- | --- |
# | small tree | 7, 7, 8, 6 | 7 | 9.5 |
# | large tree | 6, 14, 13, 7 | 10 | 12.5 |
#
# The small tree is steadily wrong. Its mean prediction misses the truth by $-3$, and this miss is
# called its *bias*. The large tree is right on average, but it scatters. The scatter is measured by
# the *variance*: the mean squared distance of some numbers from their own mean. Here that is
# $(16 + 16 + 9 + 9) / 4 = 12.5$. The root of a variance is called the *standard deviation*.
#
# The two faults simply add up. Write $t$ for the truth, $\hat y$ for one prediction, and $m$ for
# the mean prediction. An error $\hat y - t$ is the sum of $m - t$ and $\hat y - m$, so its square
# is
#
# $$
# \begin{aligned}
# (\hat y - t)^2 = {}& (m - t)^2 + (\hat y - m)^2 \\
# &+ 2 \, (m - t) (\hat y - m) .
# \end{aligned}
# $$
#
# Now take the mean over the training sets. The first term is the same for all of them, and the
# second becomes the variance. The last vanishes, because distances from a mean add up to zero. So
#
# $$
# \text{mean squared error} = \text{bias}^2 + \text{variance} .
# $$
#
# For the small tree that is $9 + 0.5 = 9.5$. A real target is the truth plus *noise*, the part that
# no feature foretells. The noise adds its own variance as a third term, which no model can remove.

# %% tags=["check"]
for four, bias, variance in [([7, 7, 8, 6], -3, 0.5), ([6, 14, 13, 7], 0, 12.5)]:
    assert np.mean(four) - 10 == bias and np.var(four) == variance
    assert np.mean((np.array(four) - 10) ** 2) == bias**2 + variance

# %% [markdown]
# ## What a mean does to variance
#
# The mean of the four large trees is exactly 10. That was lucky, but it is no accident that it
# beats a single tree. Take $n$ predictions, each with the variance $v$. Let $e_i$ be the luck in
# prediction $i$, its distance from $m$. The luck in their mean is $(e_1 + \dots + e_n) / n$, and
# the variance of the mean is the average square of that.
#
# Multiplying out the square gives $n$ squares $e_i^2$ and $n (n - 1)$ products $e_i e_j$, all over
# $n^2$. A square averages $v$. A product is positive when two predictions err on the same side, and
# negative when they do not. We write its average as $\rho v$. The number $\rho$ (rho) is their
# *correlation*: 1 if they always err alike, and 0 if they are *independent*, so that the luck of
# one says nothing about the other's. So the variance of the mean is
#
# $$
# \frac{n v + n (n - 1) \rho v}{n^2} = \rho v + \frac{1 - \rho}{n} \, v .
# $$
#
# For independent predictions this is $v / n$, which we can make as small as we like. Otherwise
# $\rho v$ remains, however many we take. The bias stays as it was. So we want many trees that each
# have little bias, which means large ones, and that are as unlike each other as possible.
#
# ### Making trees differ
#
# We have only one training set, and it would give the same tree every time. There are two ways to
# make them differ.
#
# ![Samples of the rows grow different trees, whose mean predicts](figures/bagging.svg)
#
# The first is the *bootstrap*. From $N$ rows we draw $N$ at random, *with replacement*: a row that
# has been drawn goes back, and may be drawn again. Each tree gets such a sample of its own.
# Averaging these trees is called *bagging*, short for bootstrap aggregating. The rows that a tree
# never got are *out of bag* for it, and can serve as its validation rows.
#
# Bagged trees still tend to begin with the same strong feature. So the second way lets each split
# choose among only a few features, drawn at random. That makes each tree a little worse, but it
# lowers $\rho$. Both together give a *random forest*.
#
# Watch bagging at work. In a crash test, the acceleration of a head was measured 133 times after
# the blow. Half of the readings train, and the others validate. Try many leaves with one tree, and
# then add trees. Then try two leaves: can any number of trees repair that?

# %%
time, acceleration = load_crash()
moving.averaging_trees(time, acceleration, "time (ms)", "acceleration (g)").show()

# %% [markdown]
# ## Building it
#
# `load_lesson` gives us the functions that we wrote in lesson 3, so we need not write them again.
# Our table is now of houses in Ames, Iowa, and the target is the price in thousands of dollars. We
# train on 800 of them.
#
# With a starting prediction of 0, a row has $g = -y$ and $h = 1$. With $\lambda = 0$, a leaf's
# weight is then the mean of its targets.

# %%
lesson3 = load_lesson("one_split_one_tree")

houses, price = load_houses()
matrix = houses.to_numpy(float)
edges = fit_bins(matrix[:800], max_bin=255, rng=np.random.default_rng(0))
train_bins, train_price = to_bins(matrix[:800], edges), price[:800]
valid_bins, valid_price = to_bins(matrix[800:], edges), price[800:]


def terms_of(y):
    """Each row's g, its h, and a 1 for the count."""
    return np.column_stack([-y, np.ones(len(y)), np.ones(len(y))])


terms = terms_of(train_price)
print(houses.columns.tolist())

# %% [markdown]
# A node of a random tree draws `n_tried` of the ten features, and looks for its best split among
# those alone. The tree has no limit on its size, so the order of the splits does not matter. We go
# through the list of nodes once, and the list grows as we go.

# %%
rules = Rules(min_child_samples=3, reg_lambda=0.0)


def random_node(rows, n_tried, rng):
    features = rng.choice(len(train_bins), n_tried, replace=False)
    cells = lesson3.histogram(train_bins[features], terms, rows)
    node = lesson3.new_leaf(rows, cells, 0, rules)
    node["feature"] = features[node["feature"]]  # from its place among the few, to its own number
    return node


def random_tree(rows, n_tried, rng):
    tree = [random_node(rows, n_tried, rng)]
    for node in tree:
        if node["gain"] > 0:
            to_left = lesson3.goes_left(node, train_bins, node["rows"])
            node["left"] = len(tree)
            node["right"] = len(tree) + 1
            tree.append(random_node(node["rows"][to_left], n_tried, rng))
            tree.append(random_node(node["rows"][~to_left], n_tried, rng))
    return tree


# %% [markdown]
# A forest is a loop around that. `rng.integers` draws the bootstrap sample. We keep each tree's
# predictions for the validation rows, with a line for each tree. The forest's prediction is their
# mean.


# %%
def forest_predictions(n_trees, n_tried):
    rng = np.random.default_rng(0)
    predictions = []
    for _ in range(n_trees):
        sample = rng.integers(800, size=800)
        tree = random_tree(sample, n_tried, rng)
        predictions.append(lesson3.corrections(tree, valid_bins))
    return np.array(predictions)


forests = {
    "bagging": forest_predictions(30, n_tried=10),
    "forest": forest_predictions(30, n_tried=3),
}
of_one, of_mean = {}, {}
for name, predictions in forests.items():
    of_one[name] = np.mean([rmse(valid_price, one) for one in predictions])
    of_mean[name] = rmse(valid_price, predictions.mean(axis=0))
    print(f"{name:8} RMSE of a typical tree {of_one[name]:.1f}, of their mean {of_mean[name]:.1f}")

# %% tags=["check"]
assert of_one["forest"] > of_one["bagging"] and of_mean["forest"] < of_mean["bagging"]
assert of_mean["forest"] < 0.77 * of_one["forest"]

# %% [markdown]
# The random forest's trees are worse than the bagged ones, and yet their mean is better. That is
# what a lower $\rho$ does. The gap between the two means is small, though, and comes from a single
# run.
#
# ## The library's code
#
# The library has no random forest, because the method of the next lesson is usually more accurate.
# But that method can use the same two kinds of chance. The parameter `subsample` is the share of
# the rows that a tree gets, here drawn without replacement. And `colsample_bytree` is the share of
# the features, drawn once for the whole tree.

# %%
show_source(grow_on_sample)

# %% [markdown]
# ## On real data
#
# How many trees does a forest need? The plot takes the first tree, then the first two, and so on.
# For a fair rival, we also grow single trees of several sizes, and take the best of them.

# %%
single_errors = []
for n_leaves in (4, 8, 16, 32, 64, 128):
    tree = lesson3.grow_tree(train_bins, terms, rules._replace(num_leaves=n_leaves))
    single_errors.append(rmse(valid_price, lesson3.corrections(tree, valid_bins)))

figure, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
counts = np.arange(1, 31)
for name, predictions in forests.items():
    errors = [rmse(valid_price, predictions[:count].mean(axis=0)) for count in counts]
    ax.plot(counts, errors, label=name)
ax.axhline(min(single_errors), color="grey", linestyle=":", label="the best single tree")
ax.set(xlabel="trees", ylabel="validation RMSE")
ax.legend()
# Plot: The errors of bagging and of the forest fall steeply over the first few trees, pass the best
# single tree, and level off. The forest ends lowest.
plt.show()

# %% tags=["check"]
assert errors[4] < min(single_errors) and errors[-1] < 0.87 * min(single_errors)
assert errors[0] - errors[9] > 5 * (errors[9] - errors[-1])

# %% [markdown]
# A handful of overfitted trees already beat the best single one. Most of the gain comes from the
# first ten, as the $1 / n$ in our formula foretold. The curves level off, and do not turn up again:
# more trees cost time, but they do not overfit. So a forest needs little tuning, and makes a good
# first model for a new table.
#
# ### Measuring bias and variance
#
# On a real table we cannot measure the bias, since we never see the truth without its noise. So we
# make up a truth, a sine wave, and draw 40 training sets of 100 noisy rows from it. The feature is
# a whole number from 1 to 200, which can serve as its own bin.


# %%
def truth(x):
    return np.sin(2 * np.pi * x / 200)


rng = np.random.default_rng(0)
grid = np.arange(1, 201)
sizes = [2, 4, 8, 16, 32, 64]
squared_biases, variances = [], []
for n_leaves in sizes:
    sized_rules = Rules(num_leaves=n_leaves, min_child_samples=1, reg_lambda=0.0)
    curves = []
    for _ in range(40):
        x = rng.integers(1, 201, size=100)
        y = truth(x) + rng.normal(0, 0.3, size=100)
        tree = lesson3.grow_tree(x[None, :], terms_of(y), sized_rules)
        curves.append(lesson3.corrections(tree, grid[None, :]))
    squared_biases.append(np.mean((np.mean(curves, axis=0) - truth(grid)) ** 2))
    variances.append(np.var(curves, axis=0).mean())
totals = np.add(squared_biases, variances)

figure, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
ax.plot(sizes, squared_biases, "o-", label="bias²")
ax.plot(sizes, variances, "o-", label="variance")
ax.plot(sizes, totals, "ko--", label="their sum")
ax.set(xscale="log", xlabel="leaves", ylabel="squared error")
ax.set_xticks(sizes, labels=sizes)
ax.minorticks_off()
ax.legend()
# Plot: As the leaves go from 2 to 64, the squared bias falls to almost 0 and the variance rises.
# Their sum is lowest in between.
plt.show()

# %% tags=["check"]
assert 0 < totals.argmin() < 5 and variances[-1] > 10 * squared_biases[-1]
assert squared_biases[0] > 2 * variances[0]

# %% [markdown]
# Here are the two halves of lesson 1's curve. Underfitting is mostly bias, and overfitting is
# mostly variance. The size of a single tree can only exchange one for the other, which is called
# the *bias-variance trade-off*. A forest starts on the right, and averages variance away. The next
# lesson starts on the left, with small trees, and removes the bias.
#
# ## Summary
#
# - A model's mean squared error is its squared bias, plus its variance, plus the noise.
# - The mean of $n$ independent predictions has $1 / n$ of their variance, and the same bias.
# - Bagging grows each tree on a bootstrap sample. A random forest also draws the features that each
#   split may use, so that its trees are less alike.
# - More trees never make a forest overfit, but they cannot remove what its trees get wrong
#   together.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** Trees have the variance 100 and the correlation 0.3. What is the variance of the
# mean of 10, and of 1,000? Would you exchange the 1,000 for 10 trees with the correlation 0.1?

# %% [markdown] tags=["answer"]
# Ten have $30 + 70 / 10 = 37$, and a thousand have 30.07. Ten of the less correlated trees have
# $10 + 90 / 10 = 19$. So yes, as long as their bias is no greater. Beyond a few dozen trees, only
# the correlation is left to work on.

# %% [markdown]
# **Exercise 2.** What share of the rows is out of bag for a tree?

# %% [markdown] tags=["answer"]
# One draw misses a given row with the chance $1 - 1 / N$, so all $N$ draws miss it with the chance
# $(1 - 1 / N)^N$. For any large $N$, that is about 0.37.

# %% tags=["answer"]
never_drawn = 1 - len(np.unique(rng.integers(800, size=800))) / 800
print(f"by the formula {(1 - 1 / 800) ** 800:.2f}, in one sample {never_drawn:.2f}")

# %% tags=["check"]
assert abs(never_drawn - 0.37) < 0.04

# %% [markdown]
# **Exercise 3.** Estimate a forest's error with no validation rows. Predict each training row by
# the trees for which it is out of bag.

# %% [markdown] tags=["answer"]
# This is the *out-of-bag error*. It comes near the validation error, and costs no rows. Each row is
# predicted by only about a third of the trees, so with few trees it tends to be a little too high.
# It also rests on other houses than the validation error does, which can move it either way.

# %% tags=["answer"]
sums, n_judges = np.zeros(800), np.zeros(800)
for _ in range(20):
    sample = rng.integers(800, size=800)
    is_out = ~np.isin(np.arange(800), sample)
    sums += is_out * lesson3.corrections(random_tree(sample, 3, rng), train_bins)
    n_judges += is_out
judged = n_judges > 0
out_of_bag = rmse(train_price[judged], sums[judged] / n_judges[judged])
print(f"out of bag {out_of_bag:.1f}, validation {of_mean['forest']:.1f}")

# %% tags=["check"]
assert abs(out_of_bag / of_mean["forest"] - 1) < 0.2

# %% [markdown]
# **Exercise 4.** The dearest house in the training rows cost about 600 thousand. Can the forest
# ever predict 700?

# %% [markdown] tags=["answer"]
# No. A leaf predicts a mean of training targets, and the forest a mean of those. Neither can leave
# the range of the targets. [Lesson 11](11_later_rows.ipynb) returns to this, for prices that keep
# rising.

# %% tags=["check"]
assert 550 < train_price.max() < 650 and forests["forest"].max() <= train_price.max()

# %% [markdown]
# ## Further reading
#
# - Leo Breiman, *Bagging Predictors* (1996) and *Random Forests* (2001), introduced the two
#   methods.
# - Trevor Hastie, Robert Tibshirani and Jerome Friedman, *The Elements of Statistical Learning*.
#   Its chapter on random forests studies the correlation between trees.
