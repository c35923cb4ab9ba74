# %% [markdown]
# # 1. Tables, trees and losses
#
# **The question.** Will this flight arrive late? We know its airline, its time of departure and the
# weather, and we have a table of earlier flights whose fate is known. A great deal of machine
# learning has this shape: a bank has a table of loans, and a shop has a table of orders. We want a
# *model*, a rule that turns what is known about a row into a prediction of what is not.
#
# Before we can look for a good model, we must say what one looks like, and what "good" means. This
# lesson does both, and so lays down the words that the whole book uses.
#
# **This lesson assumes** that you know NumPy's arrays, logarithms, and how to take a derivative.
# The page on [notation](../docs/notation.md) collects the symbols.

# %%
import numpy as np
from matplotlib import pyplot as plt

from tinygbm import GBDTRegressor
from tinygbm.tabular import auc, log_loss, rmse
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## A table
#
# Our table holds 50,000 of the flights that left New York in 2013. It comes as a *data frame* of
# the pandas library, which is like a two-dimensional array whose columns have names, and may differ
# in type. A list of names in brackets selects columns, and `head` gives the first five lines.

# %%
X, late, _ = load_flights(50_000)
print("shape:", X.shape, " share of late flights:", late.mean())
X[["carrier", "origin", "dest", "sched_dep_time", "distance", "humid", "seats"]].head()

# %% tags=["check"]
assert X.shape == (50_000, 20) and 0.22 < late.mean() < 0.26
assert np.isnan(X["seats"][4]) and X["sched_dep_time"][0] == 540

# %% [markdown]
# Each *row* is one flight. Each of the 20 columns is a *feature*: something that is known before
# the flight leaves. What we want to predict is the *target*. Here it is the NumPy array `late`,
# which is 1 if the flight arrived more than 15 minutes late, and otherwise 0. About one flight in
# four did. We write $x_i$ for the features of row $i$, $y_i$ for its target, and $\hat y_i$ for our
# prediction. To predict which of a few *classes* a row is in, such as late or punctual, is called
# *classification*. To predict a quantity, such as a price, is *regression*.
#
# Features are of two kinds. A *number* has an order: the distance in miles, the humidity in per
# cent, or the scheduled time of departure, in which 540 means 5:40. A *category* is only a name,
# such as the airline (`carrier`) or the airport. It makes no sense to ask whether JFK is less than
# LGA, so categories need methods of their own, and we leave them until lesson 7.
#
# The last row shown has `NaN`, "not a number", for its seats. That is a *missing value*: the plane
# is not in the register. Real tables are full of them, and a model must still give an answer.
#
# We need little more of pandas for now. `X["humid"]` is one column, `X.iloc[rows]` selects rows by
# their positions, and `X.to_numpy()` gives a plain array.
#
# ## A decision tree
#
# A seasoned traveller might reason: "Morning flights are mostly on time. Later in the day, it
# depends on the weather." A *decision tree* is such reasoning written down.
#
# ![A decision tree with its parts named](figures/tree_anatomy.svg)
#
# Each box is a *node*. A row starts at the top one, the *root*, which holds a *split*: the question
# whether one feature is at most some *threshold*. The row moves to the node's left *child* if the
# answer is yes, and to its right child if not. The node is the *parent* of those two. A missing
# value can answer neither way, so each split also names a side for it. The row goes on until it
# reaches a *leaf*, a node with no children, and the leaf's *value* is the prediction.
#
# The *depth* of a node is the number of splits above it, and a tree's depth is that of its deepest
# leaf. A tree with just one split is a *stump*. Notice that our tree asks about humidity only for
# later flights. By asking one question after another, a tree lets the effect of one feature depend
# on another.
#
# Send these four flights down the tree yourself. They will serve as our example on paper.
#
# | flight | time | humidity | prediction $\hat y$ | late $y$ |
# | --- | --- | --- | --- | --- |
# | A | 700 | 85 | 0.1 | 0 |
# | B | 1500 | 60 | 0.3 | 0 |
# | C | 1800 | 90 | 0.6 | 1 |
# | D | 2000 | missing | 0.3 | 1 |
#
# ## How wrong is a prediction?
#
# To choose between two trees, we need one number for each. A *loss* $l(y, \hat y)$ says how bad one
# prediction is, and a model's loss is the mean, or the sum, over the rows. To *train* or *fit* a
# model is to make that loss small.
#
# ### The squared loss
#
# The usual loss for regression is the *squared loss*,
#
# $$
# l(y, \hat y) = \tfrac12 (\hat y - y)^2 .
# $$
#
# The square keeps errors of opposite signs from cancelling, and the half is there to make the
# derivative tidy: it is just $\hat y - y$. This tells us what a leaf should predict. If its $n$
# rows all get the value $v$, their total loss has the derivative
#
# $$
# \sum_i (v - y_i) = n v - \sum_i y_i ,
# $$
#
# which is zero when $v$ is the mean of their targets. For targets of 0 and 1, that mean is the
# share of late flights in the leaf.
#
# Squared units are hard to picture, so results are reported as the *root mean squared error*, or
# *RMSE*: square the errors, take their mean, and take the root of that, with no half. Our four
# errors $\hat y - y$ are 0.1, 0.3, −0.4 and −0.7. Their squares add up to 0.75, so the RMSE is
# $\sqrt{0.75 / 4} \approx 0.433$.
#
# ### The log loss
#
# For two classes, we read a prediction as a *probability* $p$: of many flights that get $p = 0.3$,
# three in ten should be late. The squared loss is then rather forgiving. A model that swears that a
# flight cannot be late, and is wrong, loses a mere 0.5.
#
# A stricter judge asks what probability the model gave to what really happened. That is $p$ for a
# late flight, and $1 - p$ for a punctual one. For our four flights it is 0.9, 0.7, 0.6 and 0.3. If
# they are independent, the probability of all four outcomes is the product, and a good model makes
# that large. A logarithm turns the product into a sum over rows, and a minus sign makes smaller
# better. The result is the *log loss*, also called the *cross-entropy*:
#
# $$
# l(y, p) = -y \log p - (1 - y) \log (1 - p) .
# $$
#
# Since $y$ is 0 or 1, one of the two terms always vanishes. All our logarithms are natural ones.
# The four flights lose 0.105, 0.357, 0.511 and 1.204, which is 0.544 on average.
#
# ### Log-odds and the sigmoid
#
# Later models add up many parts, and a sum will not stay between 0 and 1. They therefore work on
# another scale. The *odds* $p / (1 - p)$ can be any positive number: $p = 0.75$ is odds of 3 to 1.
# Their logarithm $s$, the *log-odds*, can be any number at all. To get back to $p$, we solve:
#
# $$
# \begin{aligned}
# e^s &= \frac{p}{1 - p} \\
# e^s - p \, e^s &= p \\
# e^s &= p \, (1 + e^s) \\
# p &= \frac{e^s}{1 + e^s} = \frac{1}{1 + e^{-s}} .
# \end{aligned}
# $$
#
# This function of $s$ is the *sigmoid*, written $\sigma(s)$.


# %%
def sigmoid(s):
    return 1 / (1 + np.exp(-s))


s = np.linspace(-5, 5, 201)
p = sigmoid(s)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
left.plot(s, p)
left.set(xlabel="log-odds s", ylabel="probability p", title="The sigmoid")
right.plot(p, -np.log(p), color="C3", label="log loss")
right.plot(p, 0.5 * (p - 1) ** 2, "--", color="C3", label="squared loss")
right.set(xlabel="probability p", ylabel="loss", title="If the flight is late")
right.legend()
# Plot: On the left, the sigmoid is an S from 0 to 1. On the right, as the probability falls to 0,
# the squared loss stays below one half, and the log loss shoots up.
plt.show()

# %% tags=["check"]
assert sigmoid(0) == 0.5 and np.allclose(np.log(p / (1 - p)), s)

# %% [markdown]
# On the left, log-odds of 0 mean an even chance, and no $s$ ever gives quite 0 or 1. On the right,
# both losses vanish for a sure and right prediction, but only the log loss grows without limit for
# a sure and wrong one.
#
# ### Getting the order right
#
# Why not just count the right answers? Because "never late" is right three times in four, and tells
# us nothing. A better test is whether the model ranks the risky flights above the safe ones. Take
# every pair of one late and one punctual flight. The *AUC* is the share of the pairs in which the
# late one has the higher prediction, with a tie counting half. Guessing earns 0.5, and a perfect
# order earns 1. (The name stands for "area under the curve", after another way to compute it.)
#
# We have four pairs. C beats A and B, and D beats A but ties with B. So the AUC is
# $3.5 / 4 = 0.875$. We report the AUC but do not train on it: a tiny change in a prediction seldom
# changes the order, so its derivative gives no direction in which to improve.
#
# ## Building it
#
# We store a tree as a list of nodes, with the root first. A split gives the positions of its
# children in that list. To predict, we follow them until we meet a node that asks nothing.

# %%
paper_tree = [
    {"feature": "time", "threshold": 1300, "missing_left": True, "left": 1, "right": 2},
    {"value": 0.1},
    {"feature": "humid", "threshold": 80, "missing_left": True, "left": 3, "right": 4},
    {"value": 0.3},
    {"value": 0.6},
]


def predict_row(tree, row):
    node = tree[0]
    while "feature" in node:
        x = row[node["feature"]]
        goes_left = node["missing_left"] if np.isnan(x) else x <= node["threshold"]
        node = tree[node["left"] if goes_left else node["right"]]
    return node["value"]


four_flights = [
    {"time": 700, "humid": 85},
    {"time": 1500, "humid": 60},
    {"time": 1800, "humid": 90},
    {"time": 2000, "humid": np.nan},
]
y = np.array([0, 0, 1, 1])
prediction = np.array([predict_row(paper_tree, row) for row in four_flights])
print(prediction)

# %% tags=["check"]
assert prediction.tolist() == [0.1, 0.3, 0.6, 0.3]

# %% [markdown]
# Those are the predictions in our table. The three measures follow their definitions word for word.
# For the AUC, we stand the late flights' predictions in a column, and lay the punctual flights' in
# a row. NumPy's subtraction then gives a matrix, with one difference for each pair.


# %%
def our_rmse(y, prediction):
    return np.sqrt(np.mean((prediction - y) ** 2))


def our_log_loss(y, p):
    return np.mean(-y * np.log(p) - (1 - y) * np.log(1 - p))


def our_auc(y, prediction):
    differences = prediction[y == 1][:, None] - prediction[y == 0][None, :]
    return np.mean(differences > 0) + 0.5 * np.mean(differences == 0)


for ours, theirs in [(our_rmse, rmse), (our_log_loss, log_loss), (our_auc, auc)]:
    print(
        f"{theirs.__name__:9} ours {ours(y, prediction):.3f}, library {theirs(y, prediction):.3f}"
    )

# %% tags=["check"]
for ours, theirs, value in [
    (our_rmse, rmse, 0.433),
    (our_log_loss, log_loss, 0.544),
    (our_auc, auc, 0.875),
]:
    assert np.isclose(ours(y, prediction), theirs(y, prediction))
    assert abs(ours(y, prediction) - value) < 5e-4
assert np.allclose(-np.log([0.9, 0.7, 0.6, 0.3]), [0.105, 0.357, 0.511, 1.204], atol=5e-4)

# %% [markdown]
# Paper, our code and the library agree.
#
# ### A tree that was learnt
#
# We made our tree up. The library finds one from the data, through an *estimator*: an object that
# takes its settings when it is made, learns when you call `fit(X, y)`, and answers when you call
# `predict(X)`. `GBDTRegressor` normally adds up many trees under the squared loss. The settings
# below ask for a single plain one, and lessons 3 and 5 explain them. (Settings that we choose, and
# the model does not learn, are also called *hyperparameters*.) We give it four features: the time,
# the distance, the humidity and the air pressure.


# %%
def one_tree(n_leaves):
    return GBDTRegressor(
        num_leaves=n_leaves,
        n_estimators=1,
        learning_rate=1,
        reg_lambda=0,
        min_child_samples=1,
        early_stopping_rounds=None,
    )


numbers = X[["sched_dep_time", "distance", "humid", "pressure"]]
model = one_tree(4).fit(numbers, late)
nodes = model.trees_to_dataframe()
nodes[["feature", "threshold", "missing_left", "left", "right", "count", "value"]].round(3)

# %% tags=["check"]
assert nodes["feature"][0] == "sched_dep_time" and 1200 < nodes["threshold"][0] < 1500
assert "humid" in set(nodes["feature"])

# %% [markdown]
# This is a list like ours, with one node to a line. Like our traveller, the tree asks first about
# the time, and also about the humidity. `count` is the number of flights that reached the node. A
# leaf asks no question, so it shows `NaN` or `<NA>`, pandas's other mark for an empty cell. Some
# values are negative, because the library starts from the mean of all targets and stores what each
# leaf adds to it. If we drop the empty cells and add that mean, our function can walk this tree.

# %%
learnt_tree = [node.dropna().to_dict() for _, node in nodes.iterrows()]
rows = numbers.to_dict("records")  # a dictionary for each flight
walked = late.mean() + np.array([predict_row(learnt_tree, row) for row in rows])
print("largest difference:", np.abs(walked - model.predict(numbers)).max())

# %% tags=["check"]
assert np.allclose(walked, model.predict(numbers), atol=1e-6)

# %% [markdown]
# On all 50,000 flights, the two agree up to rounding.
#
# ## The library's code
#
# The library's trees are described in [tree.py](../tinygbm/tree.py). Here are two of its measures.

# %%
show_source(log_loss, auc)

# %% [markdown]
# `log_loss` keeps the probability just above 0, whose logarithm would be infinite. `auc` avoids our
# matrix, which for the whole table would have some 450 million pairs. It sorts the predictions
# instead, and then needs only to count. Our four flights sort, from the highest down, as C, then B
# and D level, and then A. Going down that order, we always know how many punctual flights are still
# below us. C has two below it, and so wins two pairs. D has one below it and one level with it, and
# wins 1.5. That makes the 3.5 that we found before. (Pass over `weight`, which lets some rows count
# for more than others.)
#
# ## On real data
#
# A tree with a leaf for every flight could recite the table, and yet know nothing about tomorrow.
# The loss on the rows that a model has learnt from is no measure of its worth. So we divide the
# rows into three parts before we begin.
#
# ![Training, validation and test rows](figures/three_kinds_of_rows.svg)
#
# The *training rows* are the ones that `fit` sees. The *validation rows* choose between models, for
# example between sizes of tree. The winner of that contest may owe something to luck, so its score
# there is a little too good. The *test rows* have had no part in any choice, and we use them once,
# at the end. Let us fit trees of 2 to 4,096 leaves. Each point of the plot has twice the leaves of
# the one before it.

# %%
shuffled = np.random.default_rng(0).permutation(len(late))
train, valid, test = np.split(shuffled, [30_000, 40_000])

sizes = 2 ** np.arange(1, 13)
models = [one_tree(int(size)).fit(numbers.iloc[train], late[train]) for size in sizes]
train_rmse = [rmse(late[train], model.predict(numbers.iloc[train])) for model in models]
valid_rmse = [rmse(late[valid], model.predict(numbers.iloc[valid])) for model in models]
mean_rmse = rmse(late[valid], late[train].mean())

figure, ax = plt.subplots(figsize=(6.5, 3.5), layout="constrained")
ax.plot(sizes, train_rmse, "o-", label="training rows")
ax.plot(sizes, valid_rmse, "o-", label="validation rows")
ax.axhline(mean_rmse, color="grey", linestyle=":", label="always predicting the mean")
ax.set(xscale="log", xlabel="leaves", ylabel="RMSE")
ax.legend()
# Plot: The training error falls with every doubling of the leaves. The validation error falls until
# about 32 leaves, and then rises far above that of the mean.
plt.show()

# %% tags=["check"]
assert np.all(np.diff(train_rmse) < 0)
assert 16 <= sizes[np.argmin(valid_rmse)] <= 64 and valid_rmse[-1] > mean_rmse + 0.05

# %% [markdown]
# More leaves always help on the training rows. On the validation rows they help up to a few dozen,
# and then do harm. A large tree has only a handful of flights in each leaf, and their mean is
# mostly chance. Learning such accidents of the training rows is called *overfitting*, and our
# largest tree is far worse than no tree at all. The stump has the opposite fault, *underfitting*:
# it is too simple for the pattern. We take the size that validation prefers, and test it.

# %%
best = np.argmin(valid_rmse)
test_prediction = models[best].predict(numbers.iloc[test])
print("leaves:", sizes[best])
print(f"test RMSE {rmse(late[test], test_prediction):.3f}")
print(f"test AUC  {auc(late[test], test_prediction):.3f}")

# %% tags=["check"]
assert 0.64 < auc(late[test], test_prediction) < 0.72
assert 4.4e8 < late.sum() * (1 - late).sum() < 4.6e8

# %% [markdown]
# The tree puts about two pairs in three in the right order. That is well above guessing, and far
# from certainty, as most causes of a delay are not among our four features.
#
# ### Two kinds of test
#
# We shuffled the rows, so the tree has seen other flights from the days on which it is tested. Such
# a *shuffled test* asks how well a model has learnt the patterns of its table. It does not ask
# whether those patterns will last. For that we need a *test on later rows*, which trains on the
# earlier months and tests on the last ones. Its scores are usually worse, and it is the one to
# trust if the model must predict the future.
#
# While we build a method, the first question is the one that we want answered, and the seasons
# would only blur it. So most lessons use a shuffled test, often by simply taking every second row.
# Lessons [11](11_later_rows.ipynb), [21](21_learning_online.ipynb),
# [23](23_clicks_and_rankings.ipynb) and [28](28_which_model_when.ipynb) test on later rows.
#
# ## How the book goes on
#
# One tree is either coarse or overfitted. The rest of the book builds better models, in six parts.
#
# 1. **Trees**, lessons [2](02_bins_and_histograms.ipynb) to 7, grows a tree from data, averages
#    many, and then lets each correct those before it. Such a sum is called *gradient-boosted
#    decision trees*, or a *GBDT*.
# 2. **Judging a model**, lessons [8](08_cross_validation.ipynb) to 11, asks whether a model is
#    really better, whether to believe its chances, why it says what it says, and whether it will
#    last.
# 3. **Networks**, lessons [12](12_backprop_by_hand.ipynb) to 17, builds, tests and trains neural
#    networks. They suit categories with thousands of names, and can keep learning as new rows
#    arrive.
# 4. **DeepGBM**, lessons [18](18_distilling_one_tree.ipynb) to 21, lets trees teach a network.
# 5. **GB-CENT**, lessons [22](22_gbcent.ipynb) and 23, joins the two families in another way, to
#    recommend things.
# 6. **Going further**, lessons [24](24_better_questions.ipynb) to 28, makes trees better and
#    faster, shows how to try an idea of your own, and ends by asking which model to use when.
#
# You need not read them all: [the course's page](../docs/course.md#short-paths) has a short path to
# each of the two models. Besides the flights, we shall meet tables of house prices, insurance
# customers, film ratings and groceries.
#
# ## Summary
#
# - A model predicts a row's target from its features. A tree does so by asking one question after
#   another, until the row reaches a leaf.
# - The squared loss suits quantities, and the log loss suits probabilities. The sigmoid turns any
#   number into a probability. The AUC judges only the order.
# - Fit on the training rows, choose on the validation rows, and report on the test rows.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** What is the greatest number of leaves that a tree of depth 5 can have? What is the
# greatest depth of a tree with 32 leaves, and how many nodes has it?

# %% [markdown] tags=["answer"]
# Each level can double the leaves, so depth 5 allows $2^5 = 32$. A tree starts as one leaf, and
# each split turns a leaf into two, so 32 leaves take 31 splits. That makes 63 nodes, whatever the
# shape. If the splits form a single chain, the depth is 31.

# %% [markdown]
# **Exercise 2.** A leaf has $n$ rows, of which $k$ are late. Which probability gives them the least
# log loss?

# %% [markdown] tags=["answer"]
# The total is $-k \log p - (n - k) \log(1 - p)$, and its derivative is
# $-k / p + (n - k) / (1 - p)$. That is zero when $k (1 - p) = (n - k) p$, which gives $p = k / n$.
# As with the squared loss, the best prediction is the true share. Neither loss rewards
# exaggeration.

# %% [markdown]
# **Exercise 3.** Divide the four predictions of our paper example by 10. What happens to the AUC,
# and to the log loss?

# %% [markdown] tags=["answer"]
# The order is the same, so the AUC is too. But the model now calls both late flights very unlikely,
# and the log loss about triples. A good AUC does not show that the probabilities can be trusted.

# %% tags=["answer"]
for scaled in (prediction, prediction / 10):
    print(f"AUC {auc(y, scaled):.3f}, log loss {log_loss(y, scaled):.3f}")

# %% tags=["check"]
assert auc(y, prediction / 10) == auc(y, prediction)
assert 2.8 < log_loss(y, prediction / 10) / log_loss(y, prediction) < 3.2

# %% [markdown]
# **Exercise 4.** Shuffle the targets, so that the features say nothing about them. What AUC does a
# tree of 4,096 leaves reach on the training rows, and on the validation rows?

# %% [markdown] tags=["answer"]
# It looks excellent on the training rows, although there is nothing to learn. The validation rows
# show the truth: it does no better than guessing.

# %% tags=["answer"]
noise = np.random.default_rng(1).permutation(late)
reciter = one_tree(4096).fit(numbers.iloc[train], noise[train])
noise_aucs = [auc(noise[part], reciter.predict(numbers.iloc[part])) for part in (train, valid)]
print(f"training {noise_aucs[0]:.3f}, validation {noise_aucs[1]:.3f}")

# %% tags=["check"]
assert noise_aucs[0] > 0.85 and abs(noise_aucs[1] - 0.5) < 0.03

# %% [markdown]
# No task of [the course](../docs/course.md) goes with this lesson. Assignment 1 begins with the
# next one.
#
# ## Further reading
#
# - Gareth James, Daniela Witten, Trevor Hastie and Robert Tibshirani, *An Introduction to
#   Statistical Learning*. A gentle textbook, which covers overfitting, validation and trees.
# - Tom Fawcett, *An introduction to ROC analysis* (2006), explains the curve whose area is the AUC.
# - Léo Grinsztajn, Edouard Oyallon and Gaël Varoquaux, *Why do tree-based models still outperform
#   deep learning on tabular data?* ([2022](https://openreview.net/forum?id=Fp7__phQszn)), shows why
#   a book about tables begins with trees.
