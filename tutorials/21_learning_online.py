# %% [markdown]
# # 21. Learning online
#
# **The question.** The world moves on after a model is trained. An airline changes its timetable,
# or an airport closes a runway, and the old patterns no longer hold. Such a change is called
# *drift*. We could train a new model on all the rows every night, but that costs more each time,
# and we must keep every row. How can a model follow the world from the new rows alone? And how far
# should it trust them?
#
# Learning from a *stream* of batches, each seen once and then thrown away, is called *online
# learning*. It is what DeepGBM was made for. This lesson follows sections 3.3.2 and 4.3 of
# [the paper](https://doi.org/10.1145/3292500.3330858).
#
# **This lesson assumes** the standard error of [lesson 8](08_cross_validation.ipynb), the gradient
# descent of [lesson 14](14_optimisers.ipynb), and [lesson 20](20_deepgbm.ipynb).

# %%
import copy
import time

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from distill import DeepGBMClassifier, LeafRefit
from distill.fit import update
from tinygbm import GBDTClassifier
from tinygbm.tabular import auc, log_loss
from tinygbm_lab import moving
from tinygbm_lab.data import load_groceries
from tinygbm_lab.experiments import score_periods
from tinygbm_lab.lessons import load_lesson, show_source

# %% [markdown]
# ## Score, then learn
#
# A stream has no fixed test set. Instead, every batch serves twice. First the model predicts it,
# and we score the predictions. Only then may the model see the batch's targets, and learn from
# them. So each score is earned on rows that the model has never seen, just as in real use. This is
# known as *prequential* evaluation, or test-then-train. (A *score* here is a mark such as the AUC,
# and not a row's raw score. And a *batch* is whatever arrives together, such as a month of
# flights.)
#
# ![Each month is predicted and scored before it is learnt](figures/score_then_learn.svg)
#
# Follow the numbers in the picture. The model is first trained offline, on January to April. It
# predicts May, and then learns May. The updated model predicts June, and so on. To see whether the
# updates help, we compare it with a *frozen* copy, which never learns again.
#
# ### On paper
#
# Take the simplest model: one number $w$, which predicts the mean delay in minutes. For a batch
# whose mean is $y$, its loss is $\frac12 (w - y)^2$, with the gradient $w - y$. For each batch we
# take one step of gradient descent, with the learning rate $\eta = 0.5$.
#
# The model has learnt $w = 10$, and then the delays jump to 18.
#
# | batch | prediction $w$ | truth $y$ | gradient | $w$ after the step |
# | --- | --- | --- | --- | --- |
# | 1 | 10 | 18 | −8 | 14 |
# | 2 | 14 | 18 | −4 | 16 |
# | 3 | 16 | 18 | −2 | 17 |
#
# Each step goes half of the way, and the error shrinks from 8 to 4 to 2. A frozen model would be
# wrong by 8 for ever.
#
# But suppose that the first 18 was a freak, a day of snow, and that the second batch is 10 again.
# The model that moved to 14 is now wrong by 4, and the frozen one is right. When the first batch
# arrived, nothing told us which of the two stories we were in.
#
# ## The equations
#
# Write $w_t$ for the number after batch $t$. The step is
#
# $$\begin{aligned} w_t &= w_{t-1} - \eta\, (w_{t-1} - y_t) \\
# &= (1 - \eta)\, w_{t-1} + \eta\, y_t . \end{aligned}$$
#
# The same holds for $w_{t-1}$, so we can put the formula into itself:
#
# $$\begin{aligned} w_t = {}& (1 - \eta)^2\, w_{t-2} \\
# &+ \eta (1 - \eta)\, y_{t-1} + \eta\, y_t . \end{aligned}$$
#
# Going on like this, back to the start $w_0$, gives
#
# $$\begin{aligned} w_t = {}& (1 - \eta)^t\, w_0 \\
# &+ \eta \sum_{s=1}^t (1 - \eta)^{t-s}\, y_s . \end{aligned}$$
#
# So the model is an average that forgets. A batch counts $1 - \eta$ times as much as the one after
# it, and the last $1 / \eta$ batches or so make up most of the average. We met such a running
# average in lesson 14, inside the optimiser.
#
# The learning rate thus sets the length of the model's memory. A short memory follows a real change
# quickly. A long one averages over more batches, so that their chance ups and downs, the *noise*,
# cancel out. No rate does both.
#
# ### DeepGBM's update
#
# DeepGBM does the same with all its weights. It makes one pass over the new rows, cut into the
# small batches of lesson 14, and takes a gradient step for each. Of the offline loss, Eq. 14, it
# drops the embedding loss. That would need the trees, and would pull the students back towards a
# teacher that knows only the past. What remains is the task's loss alone (Eq. 15):
#
# $$\mathcal L_{\text{online}} = \mathcal L''(\hat y(x), y) .$$
#
# This is why we distilled the trees. A split is a choice between yes and no, so a tiny change of
# its threshold changes no prediction, and its gradient is zero. Gradient descent cannot move a
# tree's splits. It can move every weight of the student that has replaced them.
#
# ## Building it
#
# We give our one-number model the two methods that an online model needs. By a convention from the
# library scikit-learn, the one that learns from a further batch is called `partial_fit`. Unlike
# `fit`, it keeps what the model has already learnt.


# %%
class RunningMean:
    def __init__(self, w, rate):
        self.w = w
        self.rate = rate

    def predict(self, X):
        return np.full(len(X), self.w)

    def partial_fit(self, X, y):
        gradient = self.w - y.mean()
        self.w -= self.rate * gradient


# %% [markdown]
# The loop from the picture works for any such model. The order of its two lines is all that
# matters. It works on a copy, so that we can try several things from the same starting point.


# %%
def score_then_learn(model, batches, score, learn=True):
    model = copy.deepcopy(model)
    scores = []
    for X, y in batches:
        scores.append(score(model, X, y))  # first predict,
        if learn:
            model.partial_fit(X, y)  # and only then learn
    return scores


# %% [markdown]
# We make up a stream of 60 batches. The true mean jumps from 10 to 18 halfway through, and each
# batch has just four noisy rows. Our score is simply the prediction, so that we can draw it.

# %%
rng = np.random.default_rng(0)
truth = np.repeat([10.0, 18.0], 30)
no_features = np.empty((4, 0))
stream = [(no_features, rng.normal(mean, 4, size=4)) for mean in truth]


def prediction(model, X, y):
    return model.predict(X)[0]


figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
ax.plot(truth, color="black", label="the true mean")
paths = {}
for rate in (0.05, 0.3, 0.9):
    paths[rate] = np.array(score_then_learn(RunningMean(10.0, rate), stream, prediction))
    ax.plot(paths[rate], label=f"rate {rate}")
    print(f"rate {rate:4}: mean squared error {np.mean((paths[rate] - truth) ** 2):.1f}")
ax.set(xlabel="batch", ylabel="predicted delay")
ax.legend()
# Plot: Three running means follow a jump from 10 to 18. The low rate is smooth and slow, the high
# rate quick and jagged, and the middle one lies between.
plt.show()

# %% tags=["check"]
jump = [(no_features, np.full(4, 18.0))] * 4
assert score_then_learn(RunningMean(10.0, 0.5), jump, prediction) == [10, 14, 16, 17]

means = np.array([y.mean() for _, y in stream[:59]])
by_formula = 0.7**59 * 10 + 0.3 * 0.7 ** np.arange(58, -1, -1) @ means
assert np.isclose(paths[0.3][59], by_formula)
errors = {rate: np.mean((path - truth) ** 2) for rate, path in paths.items()}
assert errors[0.3] < min(errors[0.05], errors[0.9])

# %% [markdown]
# The low rate is smooth, but is still catching up thirty batches after the jump. The high rate gets
# there at once, but chases every batch's noise. Here the middle one is best. With less noise a
# higher rate would win, and with no jump a lower one.
#
# ## The library's code
#
# `DeepGBMClassifier.partial_fit` reads the new rows, and calls this function:

# %%
show_source(update)

# %% [markdown]
# `MeanLoss` of the network is Eq. 15. With the paper's settings, `train_online` runs lesson 14's
# loop on it for one pass. Around that stand four more things, of which the middle two are our own
# additions.
#
# - New ids get new lines in the embedding table, so that a new product can be learnt.
# - A fixed $\eta$ would let ten rows move the model as far as a thousand. But when a mean of $E$
#   old rows takes in $n$ new ones, it moves $n / (E + n)$ of the way to their mean. We call $E$ the
#   model's *evidence*. So `train_averaged` trains a copy of the network on the new rows, and moves
#   the network that share of the way to the copy. The copy is called the *scout*, or elsewhere the
#   fast weights. If it keeps predicting new rows better than the network, the world has changed,
#   and $E$ is made smaller.
# - Not every change lasts. So after the batch, only a share of the whole change is kept, and the
#   rest is undone. The parameter `update_share` sets it. By default the stream chooses: the model
#   looks at which share would have predicted the latest batches best.
# - `add_to_statistics` adds the rows to each category's mean target, which the students read. It
#   comes after the training. If it came first, the network would learn from means that hold each
#   row's own target, which is the leak of [lesson 7](07_categories_and_leakage.ipynb).
#
# Before it calls this function, `partial_fit` leaves out rows that were learnt already, refuses a
# batch that looks broken, and keeps the batch's score in `updates_`. If an update fails halfway, it
# puts everything back. The manual has [a page on this](../docs/updates.md).
#
# The teacher's trees and the ramps stay as they were. The
# [annotated paper](../docs/annotated-deepgbm.md#online-update) shows the test of Eq. 15.
#
# ## On real data
#
# We need a table that really drifts. A chain of supermarkets has published a year of its customers'
# shopping. For each line of a basket, we predict whether the product was on offer. Offers change
# every week, so what a model knows about a product soon goes stale.
#
# We take the two busiest stores, train on the first 13 weeks, and stream the next 13. `time="day"`
# names the column of the time, so that the model validates on the latest rows, and makes each
# product's mean from earlier rows alone ([lesson 11](11_later_rows.ipynb) has more on that).

# %%
X, on_offer = load_groceries()
busiest = X["store_id"].value_counts().index[:2]
is_kept = (X["store_id"].isin(busiest) & (X["day"] < 26 * 7)).to_numpy()
numbers = ["day", "hour", "quantity", "last_shelf_price"]
ids = ["store_id", "product_id", "manufacturer_id", "product_category"]
lines = X.loc[is_kept, numbers + ids].assign(on_offer=on_offer[is_kept])
X = lines.drop_duplicates()  # `partial_fit` would skip a row that is the same as an earlier one
on_offer = X.pop("on_offer").to_numpy()

week = X["day"].to_numpy() // 7
batches = [(X[week == w], on_offer[week == w]) for w in range(13, 26)]
print(f"{len(X):,} rows, {X['product_id'].nunique():,} products")


def new_trees():
    return GBDTClassifier(time="day", n_estimators=100, n_combinations=0)


model = DeepGBMClassifier(time="day", teacher=new_trees()).fit(X[week < 13], on_offer[week < 13])

# %% [markdown]
# Beating a frozen model is easy. The honest rival is what a team would do without this paper: fit
# new trees every week, on the last four weeks or on all the weeks so far. We give that recipe the
# two methods of an online model, so that our loop can run it. Unlike a real online model, it has to
# keep the old rows.
#
# There is one more rival. The library's GBDT has a `partial_fit` of its own. It cannot move a
# split, but it updates the leaves' values, and each product's mean.


# %%
class Refitted:
    def __init__(self, n_weeks):
        self.n_weeks = n_weeks
        self.fit_up_to(12)

    def fit_up_to(self, last_week):
        rows = (last_week - self.n_weeks < week) & (week <= last_week)
        self.trees = new_trees().fit(X[rows], on_offer[rows])

    def predict_proba(self, X):
        return self.trees.predict_proba(X)

    def partial_fit(self, X, y):
        self.fit_up_to(X["day"].max() // 7)


def chances_of(model, X, y):
    return model.predict_proba(X)[:, 1]


contestants = {  # each model, and whether it learns
    "teacher, frozen": (model.teacher_, False),
    "student, frozen": (model, False),
    "student, updated": (model, True),
    "teacher, updated": (model.teacher_, True),
    "refit on 4 weeks": (Refitted(4), True),
    "refit on all weeks": (Refitted(26), True),
}
chances, seconds = {}, {}
for name, (contestant, learn) in contestants.items():
    start = time.perf_counter()
    chances[name] = score_then_learn(contestant, batches, chances_of, learn)
    seconds[name] = time.perf_counter() - start

# %% [markdown]
# The figure sets one model beside the frozen teacher. The first panel has each week's log loss. The
# second follows one kind of product: the dots are the share that really was on offer, and the lines
# are what the models expected. Compare the frozen student with the updated one. An update can
# follow an offer that lasts, but it is always a week behind.

# %%
later = week >= 13
kinds = {
    kind.lower(): (X["product_category"][later] == kind).to_numpy()
    for kind in ["FLUID MILK PRODUCTS", "SOFT DRINKS", "CHEESE", "YOGURT", "SOUP"]
}
along_the_stream = {name: np.concatenate(weekly) for name, weekly in chances.items()}
moving.stream(week[later], on_offer[later], along_the_stream, kinds).show()

# %% [markdown]
# Now the totals. The rows of one week share that week's offers, so we take one difference for each
# week. With only 13 of them, we believe a gap only at three standard errors.

# %%
lesson8 = load_lesson("cross_validation")
losses = pd.DataFrame()
for name, weekly in chances.items():
    losses[name] = [log_loss(y, p) for (_, y), p in zip(batches, weekly, strict=True)]

gaps, errors = lesson8.mean_and_error(losses.sub(losses["student, updated"], axis=0).T)
totals = pd.DataFrame({"log loss": losses.mean(), "above the student's": gaps, "SE": errors})
totals.assign(seconds=pd.Series(seconds).round(1)).round(3)

# %% tags=["check"]
margins = (totals["above the student's"] / totals["SE"]).dropna()
assert (margins[["teacher, frozen", "student, frozen", "refit on 4 weeks"]] > 3).all()
assert (margins[["teacher, updated", "refit on all weeks"]].abs() < 3).all()

# %% [markdown]
# Here is what DeepGBM was made for. Frozen, the student is no better than its teacher. Updated, it
# is far ahead of both, and it also beats new trees on the last four weeks, which have forgotten the
# rarer products.
#
# It ties with trees that are fitted again on everything. But those must keep every row, and their
# cost grows with every week, while an update costs the same for ever.
#
# And it ties with the teacher's own `partial_fit`, which is cheaper still. On this small stream,
# new means and new leaf values are enough. On all 1.4 million rows,
# [the student is ahead of it](../docs/deepgbm-results.md#online-at-the-defaults). On the flights,
# which hardly drift, [updates gain nothing](../README.md#the-demo).
#
# ### Seeing drift
#
# In real use you need no loop of your own to watch a model. In `updates_`, it keeps each batch's
# score from before it learnt that batch. The library has our loop too, as `score_periods`. Here are
# the first four weeks, both ways.

# %%
watched = copy.deepcopy(model)
theirs = score_periods(watched, dict(enumerate(batches[:4])), learn=True)
print("our loop:     ", losses["student, updated"][:4].round(3).tolist())
print("score_periods:", theirs["log loss"].round(3).tolist())
watched.updates_.round(3)

# %% tags=["check"]
assert np.allclose(theirs["log loss"], losses["student, updated"][:4], atol=1e-5)
assert np.allclose(watched.updates_["loss"], theirs["log loss"], atol=0.005)

# %% [markdown]
# A loss that jumps and then recovers is a change that the model has followed. One that rises and
# stays up says that it is time to fit again.
#
# ## Summary
#
# - An online model learns from each batch once, and keeps no old rows.
# - It is judged by scoring each batch before learning it, beside a frozen copy.
# - Gradient steps make an average that forgets. The learning rate trades following a change against
#   following noise.
# - DeepGBM updates all its weights on the task's loss alone (Eq. 15), and needs no trees for that.
# - Its real rival is not the frozen model, but trees that are updated or fitted again.
#
# ## Exercises
#
# **Exercise 1.** With $\eta = 0.1$, how many batches does the one-number model need to cover half
# of a jump?

# %% [markdown] tags=["answer"]
# Each step leaves $0.9$ of the remaining gap, so after $t$ batches $0.9^t$ of it is left. Since
# $0.9^6 = 0.53$ and $0.9^7 = 0.48$, it takes seven batches.

# %% tags=["check"]
assert 0.9**6 > 0.5 > 0.9**7

# %% [markdown]
# **Exercise 2.** Swap the two lines of the loop, so that each week is learnt before it is scored.
# How much better does the student look over the first four weeks? Why is that no real gain?

# %% tags=["answer"]
cheat = copy.deepcopy(model)
too_good = []
for X_week, y_week in batches[:4]:
    cheat.partial_fit(X_week, y_week)
    too_good.append(log_loss(y_week, chances_of(cheat, X_week, y_week)))
honest = losses["student, updated"][:4].mean()
print(f"honest log loss {honest:.3f}, swapped {np.mean(too_good):.3f}")

# %% [markdown] tags=["answer"]
# The swapped loop scores the model on its own training rows. In real use, a row must be predicted
# before anyone knows its target. This is the leak of [lesson 7](07_categories_and_leakage.ipynb)
# again: a row's target has helped to predict it.

# %% tags=["check"]
assert np.mean(too_good) < honest - 0.05

# %% [markdown]
# **Exercise 3.** The paper says that trees can be updated only by fitting their leaves' values
# again, and that this is far from enough. `LeafRefit` does just that, and leaves the products'
# means as they were. Stream the teacher through it. Which changes could it never follow?

# %% tags=["answer"]
weekly = score_then_learn(LeafRefit(model.teacher_), batches, chances_of)
leaves_only = np.mean([log_loss(y, p) for (_, y), p in zip(batches, weekly, strict=True)])
print(f"leaves only: {leaves_only:.3f}")
for name in ("teacher, frozen", "teacher, updated"):
    print(f"{name}: {losses[name].mean():.3f}")

# %% [markdown] tags=["answer"]
# It gains little on the frozen teacher, so the paper is right about that. Two rows that share a
# leaf in every tree always get the same prediction, whatever the leaves' values. So if two products
# were alike in spring, and only one of them is on offer now, no new values can tell them apart. The
# teacher's full update can, since the product's mean changes, and sends its rows to other leaves.

# %% tags=["check"]
frozen, updated = losses["teacher, frozen"].mean(), losses["teacher, updated"].mean()
assert frozen - leaves_only < 0.4 * (frozen - updated)

# %% [markdown]
# **Exercise 4.** In a week of sales, every row's chance of being on offer doubles. The model has
# not heard of it. What happens to its AUC, and to its log loss? Simulate it, with true chances
# between 0 and one half.

# %% [markdown] tags=["answer"]
# The model's order is still the best one, yet its AUC moves: it *rises*, because the doubled
# chances lie further apart, and so the classes are easier to tell apart. The log loss judges the
# chances themselves, which are now all too low, and it gets much worse. So a model's AUC can
# improve just when its probabilities have gone wrong. Watch both.

# %% tags=["answer"]
believed = rng.uniform(0, 0.5, 100_000)
scored = {}
for name, true_chances in {"as believed": believed, "doubled": 2 * believed}.items():
    happened = (rng.random(len(believed)) < true_chances).astype(int)
    scored[name] = auc(happened, believed), log_loss(happened, believed)
    print("{:12} AUC {:.3f}, log loss {:.3f}".format(name, *scored[name]))

# %% tags=["check"]
assert (np.subtract(scored["doubled"], scored["as believed"]) > 0.08).all()

# %% [markdown]
# The task `stream_properties` and the last parts of the build `student`, in assignment 5 of
# [the course](../docs/course.md), go with this lesson. So does the capstone.
#
# ## Further reading
#
# - Guolin Ke, Zhenhui Xu, Jia Zhang, Jiang Bian and Tie-Yan Liu,
#   [DeepGBM](https://doi.org/10.1145/3292500.3330858): *A Deep Learning Framework Distilled by GBDT
#   for Online Prediction Tasks* (2019). Section 2.1 says why trees are hard to update. Our
#   [results page](../docs/deepgbm-results.md) repeats its online experiments.
# - Brendan McMahan and others, *Ad Click Prediction: a View from the Trenches* (2013), describes
#   online learning in a very large system.
