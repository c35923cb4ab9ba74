# %% [markdown]
# # 5. Boosting
#
# **The question.** One small tree is crude: with 31 leaves it can give only 31 different answers.
# One large tree has answers enough, but each rests on a handful of rows, so it learns their
# accidents by heart. How can many small trees add up to something better than both?
#
# The answer is to grow the trees one after another, and let each correct what those before it got
# wrong. This is *boosting*, and the resulting sum of trees is a *GBDT*, short for gradient-boosted
# decision trees, or simply a *booster*. It is among the strongest models for tables, and the rest
# of this book builds on it. By the end of this lesson you will have written one that grows the same
# trees as the library's, and as those of LightGBM, which is used all over industry.
#
# **This lesson assumes** the log loss and validation rows of
# [lesson 1](01_tables_trees_and_losses.ipynb), the tree of [lesson 3](03_one_split_one_tree.ipynb),
# and the chain rule.

# %%
import lightgbm
import numpy as np
from matplotlib import pyplot as plt

from tinygbm import GBDTClassifier
from tinygbm.bin import fit_bins, to_bins
from tinygbm.split import Rules
from tinygbm.tabular import auc, log_loss
from tinygbm_lab import moving
from tinygbm_lab.data import load_crash, load_flights
from tinygbm_lab.lessons import load_lesson

# %% [markdown]
# ## Correcting the errors so far
#
# Every row carries one number, its *raw score* $s$, which is the model's present opinion of it.
# When the target is a number, the raw score is simply the prediction. When the target is a yes or a
# no, the raw score is the log-odds of a yes. "Raw" means that it has not yet been turned into a
# probability. (Other libraries call it the margin, or the logit.)
#
# ![The boosting loop](figures/boosting_loop.svg)
#
# All rows start with the same score. Then we go round the loop, and each turn is a *round*. First
# the loss gives each row its gradient $g$ and hessian $h$, at the score that it has now. Second, we
# grow a tree on them, exactly as in lesson 3. Third, we add a part of the tree's output to every
# score. Fourth, we ask rows that no tree has seen whether the model is still improving. The scores
# have changed, so the next round gets new gradients and grows a different tree. An earlier tree is
# never altered.
#
# ### Four rows on paper
#
# Take four rows with $x = 1, 2, 3, 4$ and the targets $y = 1, 2, 6, 7$. We use stumps,
# $\lambda = 0$ and the squared loss, for which $g = s - y$ and $h = 1$. A leaf's weight, $-G / H$,
# is then minus the mean error of its rows.
#
# We start at the mean target, 4, so the errors are $3, 2, -2, -3$. The best stump parts the first
# two rows from the last two, with the weights $-2.5$ and $+2.5$. Let us add only half of each
# weight, and then do it all again.
#
# | | scores $s$ | errors $g$ | the next stump's weights |
# | --- | --- | --- | --- |
# | start | 4, 4, 4, 4 | 3, 2, −2, −3 | −2.5, +2.5 |
# | after round 1 | 2.75, 2.75, 5.25, 5.25 | 1.75, 0.75, −0.75, −1.75 | −1.25, +1.25 |
# | after round 2 | 2.125, 2.125, 5.875, 5.875 | 1.125, 0.125, −0.125, −1.125 | exercise 1 |
#
# The cell repeats this, and prints the scores and the mean loss after each round. The loss starts
# at 3.25.

# %%
targets = np.array([1.0, 2.0, 6.0, 7.0])
scores = np.full(4, targets.mean())
goes_left = np.array([True, True, False, False])

for number in (1, 2):
    errors = scores - targets
    weights = np.where(goes_left, -errors[goes_left].mean(), -errors[~goes_left].mean())
    scores += 0.5 * weights
    print(f"round {number}: {scores}, loss {np.mean(0.5 * (scores - targets) ** 2):.3f}")

# %% tags=["check"]
assert scores.tolist() == [2.125, 2.125, 5.875, 5.875]
assert np.mean(0.5 * (4 - targets) ** 2) == 3.25

# %% [markdown]
# ## The model is a sum
#
# Write $f_t(x)$ for the weight of the leaf in which tree number $t$ puts a row with the features
# $x$. With $s_0$ for the starting score, the score after round $t$ is
#
# $$
# \begin{aligned}
# s_t &= s_{t-1} + \eta \, f_t(x) \\
#     &= s_0 + \eta \, \big( f_1(x) + \dots + f_t(x) \big) .
# \end{aligned}
# $$
#
# The number $\eta$ (eta) is the *learning rate*. It was one half above, and is usually between 0.01
# and 0.1. To predict for a new row, we send it down every tree and work out this sum.
#
# Why take only a part of a step that we chose with such care? A tree's weights are the best for the
# training rows, and so they hold both a real pattern and those rows' noise. A whole step commits us
# to both. After a short step, most of the real pattern is still there to be corrected, and later
# trees find it again with somewhat different splits. The model becomes a blend of many trees, in
# which no one tree's accidents count for much. The price is more trees.
#
# Watch it happen. Below are readings from a crash test: the acceleration of a head, in the moments
# after a blow. Half of them train, and half validate. The first panel has the sum of the trees. The
# second has the *residuals* $y - s$, which are what is still missing, and the tree that is grown on
# them next.
#
# Start at round 0, and step forward. Then set the rate to 1 and the depth to 5, and see the sum
# chase every dot while the validation error turns up. Can stumps draw this curve?

# %%
time, acceleration = load_crash()
moving.trees_adding_up(time, acceleration, "time (ms)", "acceleration (g)").show()

# %% [markdown]
# ### The derivatives for a yes or a no
#
# A tree sees nothing of the loss but $g$ and $h$, so these two are all that we must derive for a
# new kind of target. Let $y$ be 0 or 1. The sigmoid turns the raw score into the probability $p$ of
# a yes, and the log loss $l$, also called the *logistic loss*, judges it:
#
# $$
# \begin{aligned}
# p &= \frac{1}{1 + e^{-s}} , \\
# l &= -y \log p - (1 - y) \log (1 - p) .
# \end{aligned}
# $$
#
# This is why the trees add up log-odds. A sum of probabilities could pass 1, but the sigmoid makes
# a valid probability of any sum at all.
#
# The loss depends on $s$ through $p$, so the chain rule needs two factors. For the first,
# differentiate each logarithm and put the results over one denominator:
#
# $$
# \frac{dl}{dp} = -\frac{y}{p} + \frac{1 - y}{1 - p} = \frac{p - y}{p (1 - p)} .
# $$
#
# For the second, differentiate $(1 + e^{-s})^{-1}$, and notice that $e^{-s} / (1 + e^{-s})$ is
# $1 - p$:
#
# $$
# \frac{dp}{ds} = \frac{e^{-s}}{(1 + e^{-s})^2} = p (1 - p) .
# $$
#
# In their product, $p (1 - p)$ cancels. Differentiating once more is then easy, as $y$ is a
# constant:
#
# $$
# g = p - y , \qquad h = \frac{dg}{ds} = p (1 - p) .
# $$
#
# The gradient is again the error, now of a probability. The hessian is largest at $p = 1/2$, and
# small where the model is sure. There the sigmoid is flat, so the score must move far to change
# $p$, and dividing by a small $H$ gives just such a long step. The $\lambda$ in
# $-G / (H + \lambda)$ keeps it from growing without limit.
#
# We can also find the starting score now. The best constant is the one at which the total loss has
# no slope: the sum of $p - y$ over the rows is zero. So $p$ is the mean target $\bar y$, and $s_0$
# is its log-odds, $\log (\bar y / (1 - \bar y))$.
#
# ## Building it
#
# We predict whether a flight is late, from the four features of lessons 1 to 3. We shuffle the
# flights, as there. But only 5,000 of them train, so that the cells run quickly and overfitting
# shows early. To keep the comparisons below exact, we leave out flights with a missing value. The
# features never change, so we bin them once.

# %%
X, late, _ = load_flights(50_000)
matrix = X[["sched_dep_time", "distance", "humid", "pressure"]].to_numpy(float)
is_complete = ~np.isnan(matrix).any(axis=1)
shuffled = np.random.default_rng(0).permutation(np.flatnonzero(is_complete))
train, valid, test = np.split(shuffled, [5000, 10_000])

edges = fit_bins(matrix[train], max_bin=255, rng=np.random.default_rng(0))
bins = to_bins(matrix, edges)  # (features, rows)

# %% [markdown]
# The tree is the one that you built. `load_lesson` gives us the functions of lesson 3, and we use
# two: `grow_tree`, and `corrections`, which sends rows down a tree.

# %%
lesson3 = load_lesson("one_split_one_tree")
rules = Rules(num_leaves=8, min_child_samples=1, reg_lambda=5.0)


def sigmoid(s):
    return 1 / (1 + np.exp(-s))


def next_tree(rows, scores, rules):
    """The tree that corrects these rows' scores."""
    p = sigmoid(scores)
    g = p - late[rows]
    h = p * (1 - p)
    terms = np.column_stack([g, h, np.ones(len(rows))])
    return lesson3.grow_tree(bins[:, rows], terms, rules)


# %% [markdown]
# ### Knowing when to stop
#
# The training loss cannot tell us how many trees to grow, because each tree is made to lower it,
# whether by learning a pattern or by learning noise. The validation rows share the patterns but
# have other noise, so their loss falls at first and then rises. *Early stopping* keeps the trees up
# to its lowest point.
#
# That loss wobbles from round to round, so it would be hasty to stop at its first rise. We stop
# when it has not improved for a number of rounds, the *patience*, and then drop the trees that came
# after the best round.
#
# Here is the whole method. We keep running scores for both sets of rows, so that a round has to
# evaluate only its own tree.

# %%
start = np.log(late[train].mean() / (1 - late[train].mean()))


def our_boost(learning_rate, patience=20, most_rounds=1000, rules=rules):
    """Returns the trees to keep, and the training and validation loss of every round."""
    train_scores = np.full(len(train), start)
    valid_scores = np.full(len(valid), start)
    trees, train_losses, valid_losses = [], [], []

    for _ in range(most_rounds):
        tree = next_tree(train, train_scores, rules)
        trees.append(tree)

        train_scores += learning_rate * lesson3.corrections(tree, bins[:, train])
        valid_scores += learning_rate * lesson3.corrections(tree, bins[:, valid])
        train_losses.append(log_loss(late[train], sigmoid(train_scores)))
        valid_losses.append(log_loss(late[valid], sigmoid(valid_scores)))

        best_round = np.argmin(valid_losses) + 1
        if len(trees) - best_round >= patience:
            break

    return trees[:best_round], train_losses, valid_losses


def predict(trees, learning_rate, rows):
    """These rows' chances of being late."""
    total = sum(lesson3.corrections(tree, bins[:, rows]) for tree in trees)
    return sigmoid(start + learning_rate * total)


# %% [markdown]
# Let us run it, and compare its test loss with that of the starting score alone.

# %%
trees, _, valid_losses = our_boost(learning_rate=0.1)
ours = predict(trees, 0.1, test)
constant = np.full(len(test), sigmoid(start))

print(f"grew {len(valid_losses)} trees and kept {len(trees)}")
print(f"test loss of the constant: {log_loss(late[test], constant):.4f}")
print(f"test loss of the trees:    {log_loss(late[test], ours):.4f}")

# %% tags=["check"]
assert len(valid_losses) == len(trees) + 20
assert log_loss(late[test], ours) < log_loss(late[test], constant) - 0.025

# %% [markdown]
# The loop grew twenty trees more than it kept, and the trees clearly beat the constant.
#
# ## The library's code
#
# The estimator `GBDTClassifier` runs this loop, and the [next lesson](06_boosting_as_descent.ipynb)
# reads its source. Here we ask it for the same fit. `n_estimators` is the most rounds,
# `early_stopping_rounds` the patience, and `eval_set` the validation rows. `predict_proba` returns
# a column of probabilities for each class, so `[:, 1]` is the chance of being late.

# %%
same = {"num_leaves": 8, "min_child_samples": 1, "reg_lambda": 5, "learning_rate": 0.1}
model = GBDTClassifier(**same, n_estimators=400, early_stopping_rounds=20)
model.fit(matrix[train], late[train], eval_set=(matrix[valid], late[valid]))
theirs = model.predict_proba(matrix[test])[:, 1]

print(f"the library kept {model.n_estimators_} trees")
print(f"largest difference of a test flight's chance: {np.abs(ours - theirs).max():.0e}")

# %% tags=["check"]
assert model.n_estimators_ == len(trees) and np.abs(ours - theirs).mean() < 1e-3

# %% [markdown]
# It stops at the same round, and its chances differ from ours only by rounding.
#
# ### And LightGBM's
#
# Is this a toy version of the real thing? We can ask the real thing. LightGBM places the edges of
# its bins a little differently, so we hand it our bins in place of the features, and tell it not to
# merge any. Two thresholds can divide the training rows alike, and yet divide new rows differently.
# The programs may break such a tie in different ways, so we compare them on the training rows.

# %%
settings = {"objective": "binary", "min_data_in_bin": 1, "verbose": -1, **same}
data = lightgbm.Dataset(bins[:, train].T.astype(float), late[train])
their_booster = lightgbm.train(settings, data, num_boost_round=len(trees))

difference = their_booster.predict(bins[:, train].T.astype(float)) - predict(trees, 0.1, train)
print(f"largest difference from LightGBM, after {len(trees)} trees: {np.abs(difference).max():.0e}")

# %% tags=["check"]
assert np.abs(difference).max() < 1e-6

# %% [markdown]
# They agree to six decimal places or more. What you have written in these lessons is LightGBM's
# algorithm. The rest of that library is speed, and options.
#
# ## On real data
#
# What does the learning rate do? We run our loop at three rates for 300 rounds each, with so much
# patience that it shows us what comes after the best round. The cell prints each rate's best round,
# and the test loss and AUC of the trees up to there.

# %%
figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
best_rounds, test_losses, curves = {}, {}, {}
for rate, colour in [(1.0, "C3"), (0.1, "C0"), (0.03, "C2")]:
    kept, train_curve, valid_curve = our_boost(rate, patience=300, most_rounds=300)
    chances = predict(kept, rate, test)
    best_rounds[rate] = len(kept)
    test_losses[rate] = log_loss(late[test], chances)
    curves[rate] = train_curve, valid_curve
    print(
        f"rate {rate:4}: best round {len(kept):3}, "
        f"test loss {test_losses[rate]:.4f}, test AUC {auc(late[test], chances):.3f}"
    )

    rounds = np.arange(1, 301)
    ax.plot(rounds, train_curve, colour, linestyle=":", label=f"rate {rate}, training")
    ax.plot(rounds, valid_curve, colour, label=f"rate {rate}, validation")
    ax.plot(len(kept), min(valid_curve), "o", color=colour)

no_trees = log_loss(late[valid], np.full(len(valid), sigmoid(start)))
ax.axhline(no_trees, color="grey", linestyle="--", label="no trees, validation")
ax.set(xscale="log", xlabel="round", ylabel="log loss", ylim=(0.38, 0.6))
figure.legend(loc="outside right center")
# Plot: For each of three rates, the training loss falls in every round, while the validation loss
# falls and then rises. The highest rate turns at once, and ends worse than no trees.
plt.show()

# %% tags=["check"]
assert best_rounds[1.0] < 6 < best_rounds[0.1] < best_rounds[0.03] < 300
assert test_losses[1.0] > test_losses[0.1] + 0.004
assert abs(test_losses[0.1] - test_losses[0.03]) < 0.002
assert all((np.diff(training) < 0).all() for training, _ in curves.values())
assert curves[1.0][1][-1] > no_trees

# %% [markdown]
# The rounds are on a logarithmic scale. The dotted training losses fall in every round. Each solid
# validation loss turns at its dot. The rate 1 turns at once, and if left to run, ends up above the
# grey line, worse than having no trees at all. The rate 0.1 takes longer and does better on the
# test rows. Going down to 0.03 costs yet more trees and changes little. So choose a rate as low as
# you have time for, and let early stopping choose the number of trees. Unlike a forest, a booster
# does overfit if it is given too many.
#
# No rate makes the loss small. Much of what delays a flight is not in this table, and more trees
# cannot supply it.
#
# ### Getting the validation rows back
#
# Early stopping cost us half of the rows that we could have trained on. A *refit* wins them back:
# having learnt how many trees to grow, we train again from the start on the training and validation
# rows together, for that many rounds.

# %%
both = np.concatenate([train, valid])
both_scores = np.full(len(both), start)
refitted = []
for _ in trees:
    refitted.append(next_tree(both, both_scores, rules))
    both_scores += 0.1 * lesson3.corrections(refitted[-1], bins[:, both])

refit_loss = log_loss(late[test], predict(refitted, 0.1, test))
print(f"test loss {log_loss(late[test], ours):.4f} before the refit, {refit_loss:.4f} after")

# %% tags=["check"]
assert refit_loss < log_loss(late[test], ours)

# %% [markdown]
# The test loss falls a little. When an estimator gets no `eval_set`, it does all of this by itself:
# it holds out a tenth of the rows, stops early, and refits.
#
# ## More than two classes
#
# Suppose that a flight is early, punctual or late. Numbering these *classes* 0, 1 and 2 and
# predicting the number would impose distances between them, and most classes do not even have an
# order. So we write the target *one-hot*: as a list with a 1 for the true class and 0 for the
# others. A punctual flight has $y = (0, 1, 0)$.
#
# Each class $k$ gets a raw score $s_k$ of its own; the subscript now names a class, not a round.
# The *softmax* makes the scores positive and then divides by their total $Z$, which gives
# probabilities that sum to 1:
#
# $$
# p_k = \frac{e^{s_k}}{Z} , \qquad Z = \sum_j e^{s_j} .
# $$
#
# The loss is still minus the log of the probability given to what happened. The one-hot target
# picks that class out, and since $\log p_k = s_k - \log Z$ and the $y_k$ add up to 1,
#
# $$
# l = -\sum_k y_k \log p_k = \log Z - \sum_k y_k s_k .
# $$
#
# Differentiate with respect to one score, $s_k$, holding the others still. Only one term of $Z$
# contains it, so $\log Z$ has the derivative $e^{s_k} / Z = p_k$. The quotient rule then gives the
# second derivative:
#
# $$
# \begin{aligned}
# g_k &= p_k - y_k , \\
# h_k &= \frac{e^{s_k} Z - e^{s_k} e^{s_k}}{Z^2} = p_k (1 - p_k) .
# \end{aligned}
# $$
#
# Each round now grows one tree for each class, on that class's $g_k$ and $h_k$. This ignores that
# moving one score also changes the other classes' gradients, but with short steps it works well.
#
# ## Summary
#
# - A GBDT's raw score is a constant plus a sum of trees. Each tree is grown on the $g$ and $h$ at
#   the scores so far.
# - A new loss needs only its two derivatives. For the logistic loss and the softmax, $g = p - y$
#   and $h = p (1 - p)$.
# - A low learning rate needs more trees, and usually overfits less.
# - Early stopping keeps the round with the lowest validation loss. A refit then uses all the rows.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** Go on with the four rows. Which stump is best in round 3? With $\lambda = 0$, a
# split's gain is $\frac12 (G_L^2 / H_L + G_R^2 / H_R - G^2 / H)$.

# %% [markdown] tags=["answer"]
# The errors are $1.125, 0.125, -0.125, -1.125$, so $G = 0$ and the last term vanishes. The middle
# split gains $\frac12 (1.25^2 / 2 + 1.25^2 / 2) \approx 0.78$. Cutting off the first row gains
# $\frac12 (1.125^2 + 1.125^2 / 3) \approx 0.84$, and so does cutting off the last. The old split
# has been used up far enough for a finer one to win. This is how a sum of stumps comes to give more
# than two answers.

# %% tags=["check"]
errors = scores - targets
gains = [0.5 * errors[:k].sum() ** 2 * (1 / k + 1 / (4 - k)) for k in (1, 2, 3)]
assert np.allclose(gains, [0.84375, 0.78125, 0.84375])

# %% [markdown]
# **Exercise 2.** A count, such as the number of delays in an hour, is often predicted as $e^s$,
# which cannot be negative. Its *Poisson loss* is $l = e^s - y s$. Derive $g$ and $h$, and test them
# by nudging $s$.

# %% [markdown] tags=["answer"]
# The derivative of $e^{cs}$ is $c \, e^{cs}$, here with $c = 1$. So $g = e^s - y$, once more the
# prediction minus the target, and $h = e^s$. To test them, work out the loss a small step to each
# side of $s$. The slope between those two points estimates $g$, and the change between the slopes
# on the two sides estimates $h$.

# %% tags=["answer"]
s, y, step = 0.5, 3.0, 1e-4
nudged = np.array([s - step, s, s + step])
below, here, above = np.exp(nudged) - y * nudged
slope = (above - below) / (2 * step)
bend = ((above - here) / step - (here - below) / step) / step
print(f"g: {np.exp(s) - y:.4f} by formula, {slope:.4f} by nudging")
print(f"h: {np.exp(s):.4f} by formula, {bend:.4f} by nudging")

# %% tags=["check"]
assert np.allclose([slope, bend], [np.exp(s) - y, np.exp(s)], atol=1e-5)

# %% [markdown]
# **Exercise 3.** Why must the rows that stop the loop not be the test rows?

# %% [markdown] tags=["answer"]
# Stopping picks the best of many models, as judged by those rows. A part of the winner's lead is
# luck with those very rows, so its loss on them is a little too good. Only rows that took part in
# no choice give an honest estimate for new data.

# %% [markdown]
# **Exercise 4.** Boost stumps, and compare their test loss with that of our trees of 8 leaves. What
# can a sum of stumps never learn?

# %% [markdown] tags=["answer"]
# A stump looks at one feature. So in a sum of stumps, what one feature adds to the raw score never
# depends on another: it cannot learn that rain matters more in the evening. Such an *interaction*
# needs two splits on one path. The stumps take many more rounds. On so few flights and features
# they do about as well, since an interaction takes many rows to learn.

# %% tags=["answer"]
stumps, _, _ = our_boost(0.1, rules=Rules(num_leaves=2, min_child_samples=1, reg_lambda=5.0))
stump_loss = log_loss(late[test], predict(stumps, 0.1, test))
print(f"{len(stumps)} stumps: test loss {stump_loss:.4f}")
print(f"{len(trees)} larger trees: test loss {log_loss(late[test], ours):.4f}")

# %% tags=["check"]
assert len(stumps) > 2 * len(trees) and abs(stump_loss - log_loss(late[test], ours)) < 0.003

# %% [markdown]
# The tasks `logistic`, `softmax` and `tweedie` in assignment 2 of [the course](../docs/course.md)
# go with this lesson. So does the build `booster`, a boosting loop that leaves trees out.
#
# ## Further reading
#
# - Jerome Friedman, *Greedy Function Approximation: A Gradient Boosting Machine*,
#   [2001](https://www.jstor.org/stable/2699986). It sets out boosting for any loss with a gradient.
# - Jerome Friedman, Trevor Hastie and Robert Tibshirani, *Additive Logistic Regression: a
#   Statistical View of Boosting*, 2000. It explains boosting as fitting a sum of log-odds.
# - Tianqi Chen and Carlos Guestrin, *XGBoost: A Scalable Tree Boosting System*,
#   [2016](https://arxiv.org/abs/1603.02754). Its $g$, $h$ and $\lambda$ are the ones used here.
