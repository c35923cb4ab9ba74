# %% [markdown]
# # 14. Learning online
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
# **This lesson assumes** the gradient descent of
# [lesson 8](08_optimisers_and_normalisation.ipynb), and [lesson 13](13_deepgbm.ipynb).

# %%
import copy

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from distill import DeepGBMClassifier, LeafRefit
from distill.fit import update
from tinygbm.tabular import auc, log_loss
from tinygbm_lab.data import load_flights
from tinygbm_lab.experiments import score_periods
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Score, then learn
#
# A stream has no fixed test set. Instead, every batch serves twice. First the model predicts it,
# and we score the predictions. Only then may the model see the batch's targets, and learn from
# them. So each score is earned on rows that the model has never seen, just as in real use. (A
# *score* here is a mark such as the AUC, and not a row's raw score. And a *batch* is whatever
# arrives together, such as a month of flights.)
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
# $$w_t = (1 - \eta)^2\, w_{t-2} + \eta (1 - \eta)\, y_{t-1} + \eta\, y_t .$$
#
# Going on like this, back to the start $w_0$, gives
#
# $$w_t = (1 - \eta)^t\, w_0 + \eta \sum_{s=1}^t (1 - \eta)^{t-s}\, y_s .$$
#
# So the model is an average that forgets. A batch counts $1 - \eta$ times as much as the one after
# it, and the last $1 / \eta$ batches or so make up most of the average. We met such a running
# average in lesson 8, inside the optimiser.
#
# The learning rate thus sets the length of the model's memory. A short memory follows a real change
# quickly. A long one averages over more batches, so that their chance ups and downs, the *noise*,
# cancel out. No rate does both.
#
# ### DeepGBM's update
#
# DeepGBM does the same with all its weights. It makes one pass over the new rows, cut into the
# small batches of lesson 8, and takes a gradient step for each. Of the offline loss, Eq. 14, it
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
    return np.array(scores)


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
    paths[rate] = score_then_learn(RunningMean(10.0, rate), stream, prediction)
    ax.plot(paths[rate], label=f"rate {rate}")
    print(f"rate {rate:4}: mean squared error {np.mean((paths[rate] - truth) ** 2):.1f}")
ax.set(xlabel="batch", ylabel="predicted delay")
ax.legend()
plt.show()

# %% tags=["check"]
jump = [(no_features, np.full(4, 18.0))] * 4
assert score_then_learn(RunningMean(10.0, 0.5), jump, prediction).tolist() == [10, 14, 16, 17]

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
# `MeanLoss` of the network is Eq. 15. With the paper's settings, `train_online` runs lesson 8's
# loop on it for one pass, and that is all. Our defaults add several things.
#
# - New ids get new lines in the embedding table, so that a new aircraft can be learnt.
# - A fixed $\eta$ would let ten rows move the model as far as a thousand. But a mean of $E$ old
#   rows takes in $n$ new ones with $\eta = n / (E + n)$, which you can check by writing out the
#   mean of them all. `train_averaged` trains a copy of the weights hard, the *scout*, and moves the
#   network that share of the way to it. If the scout keeps predicting new rows better, the world
#   has changed, and $E$ is made smaller.
# - Not every change lasts. So after the batch, the weights go part of the way back:
#   $w_t = (1 - \eta)\, w_{t-1} + \eta\, w_{\text{trained}}$. That is our running average again,
#   with the weights that suit this batch in the place of its mean. The parameter `update_share` is
#   this $\eta$. By default the stream chooses it: the model looks at which share would have
#   predicted the latest batches best.
# - `add_to_statistics` adds the rows to each category's mean target, which the students read. It
#   comes after the training. If it came first, the network would learn from means that hold each
#   row's own target, which is the leak of [lesson 5](05_categories_and_leakage.ipynb).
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
# We train on the flights of January to April, and stream the other months. To have one change that
# we are sure of, we plant it: from August on, a third of the flights from Newark are late, whatever
# else happens. Every other difference between the months is real.
#
# `validation="tail"` holds out the latest training rows for early stopping, in place of random
# ones. The model is to predict the future, so it should be validated on later rows too.

# %%
X, late, month = load_flights(60_000)
newark = (X["origin"] == "EWR").to_numpy()
planted = (month >= 8) & newark & (np.random.default_rng(0).random(len(X)) < 1 / 3)
late = late | planted

model = DeepGBMClassifier(validation="tail").fit(X[month <= 4], late[month <= 4])
months = range(5, 13)
batches = [(X[month == m], late[month == m]) for m in months]

# %% [markdown]
# Our loop needs no change. We run it three times: frozen, with an `update_share` of 0.1, and
# with one of 1. The method `set_params` changes a parameter of an estimator. Each month gets
# two scores, its AUC and its log loss.


# %%
def auc_and_log_loss(model, X, y):
    chances = model.predict_proba(X)[:, 1]
    return auc(y, chances), log_loss(y, chances)


runs = {"frozen": score_then_learn(model, batches, auc_and_log_loss, learn=False)}
for share in (0.1, 1):
    learner = copy.deepcopy(model).set_params(update_share=share)
    runs[f"share {share}"] = score_then_learn(learner, batches, auc_and_log_loss)

aucs = pd.DataFrame({name: run[:, 0] for name, run in runs.items()}, index=months)
losses = pd.DataFrame({name: run[:, 1] for name, run in runs.items()}, index=months)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
aucs.plot(ax=left, marker=".", xlabel="month", ylabel="AUC (higher is better)", legend=False)
losses.plot(ax=right, marker=".", xlabel="month", ylabel="log loss (lower is better)")
for ax in (left, right):
    ax.axvline(7.5, color="grey", linestyle=":")
plt.show()

# %% tags=["check"]
assert aucs.loc[5].nunique() == 1
after = aucs.loc[9:].mean()
assert after["frozen"] < aucs.loc[:7, "frozen"].mean() - 0.04
assert aucs.loc[7, "frozen"] < aucs.loc[5, "frozen"] - 0.03
assert after["share 1"] > after["share 0.1"] > after["frozen"] + 0.02

# %% [markdown]
# In May the three are one model, since none has learnt anything yet. By July the frozen model's AUC
# has already slipped, from real drift alone. The dotted line marks our change. It takes all three
# by surprise in August, because they are scored before they learn. After that the frozen model
# stays down. The high share recovers in one month, and the low one takes until December.
#
# Is the high share then simply better? Look at August's log loss. Apart from Newark, far fewer
# flights were late in August than in July.

# %%
july_share = late[(month == 7) & ~newark].mean()
august_share = late[(month == 8) & ~newark].mean()
print(f"late at the other airports: {july_share:.0%} in July, {august_share:.0%} in August")
print(losses.loc[[8]].round(3))

# %% tags=["check"]
assert losses.loc[8].idxmax() == "share 1" and july_share > august_share + 0.05

# %% [markdown]
# The model that trusts the last month most is the worst of the three when the next one differs.
# July was our day of snow. No share is best on every stream, which is why the default lets the
# stream choose. If you set one yourself, choose it on an early part of the stream, and report the
# scores of the rest.
#
# The library has our loop too, as `score_periods`. It takes a dictionary of batches, and updates
# the model that it is given.

# %%
periods = dict(zip(months, batches, strict=True))
learner = copy.deepcopy(model).set_params(update_share=0.1)
theirs = score_periods(learner, periods, learn=True)
print("largest difference from our loop:", (theirs["AUC"] - aucs["share 0.1"]).abs().max())

# %% tags=["check"]
assert np.allclose(theirs["AUC"], aucs["share 0.1"])

# %% [markdown]
# ### Seeing drift
#
# In real use you need no loop of your own to watch a model. It keeps each batch's score from before
# it learnt that batch. Here is a model at its defaults. Update 4 is August.

# %%
watched = copy.deepcopy(model)
for X_month, y_month in batches:
    watched.partial_fit(X_month, y_month)
print(watched.updates_.round(3))

# %% tags=["check"]
watched_aucs = watched.updates_["AUC"]
assert watched_aucs.idxmin() == 4 and watched_aucs.loc[5:].mean() > after["share 0.1"]

# %% [markdown]
# The AUC drops in August, which tells us that something changed, and then it recovers.

# %% [markdown]
# ## Summary
#
# - An online model learns from each batch once, and keeps no old rows.
# - It is judged by scoring each batch before learning it, beside a frozen copy.
# - Gradient steps make an average that forgets. The learning rate trades following a change against
#   following noise.
# - DeepGBM updates all its weights on the task's loss alone (Eq. 15), and needs no trees for that.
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
# **Exercise 2.** Swap the two lines of the loop, so that each month is learnt before it is scored.
# How much better does a share of 1 look? Why is that no real gain?

# %% tags=["answer"]
cheat = copy.deepcopy(model).set_params(update_share=1)
too_good = []
for X_month, y_month in batches:
    cheat.partial_fit(X_month, y_month)
    too_good.append(auc_and_log_loss(cheat, X_month, y_month)[0])
print(f"honest AUC {aucs['share 1'].mean():.3f}, swapped {np.mean(too_good):.3f}")

# %% [markdown] tags=["answer"]
# The swapped loop scores the model on its own training rows. In real use, a flight must be
# predicted before anyone knows whether it was late. This is the leak of
# [lesson 5](05_categories_and_leakage.ipynb) again: a row's target has helped to predict it.

# %% tags=["check"]
assert np.mean(too_good) > aucs["share 1"].mean() + 0.03

# %% [markdown]
# **Exercise 3.** A tree's splits cannot move, but its leaves' values can be fitted again to the new
# rows. `LeafRefit` does that. With a `decay`, each leaf keeps that share of its value, and takes
# the rest from the new batch. Stream the teacher through it, with a `decay` of 1, 0.9 and 0. Which
# changes could it never follow?

# %% tags=["answer"]
all_aucs = aucs.add_prefix("network, ")
for decay in (1, 0.9, 0):
    refitted = score_then_learn(LeafRefit(model.teacher_, decay), batches, auc_and_log_loss)
    all_aucs[f"trees, decay {decay}"] = refitted[:, 0]
from_september = all_aucs.loc[9:].mean()
print(from_september.round(3).to_string())

from_newark = X[newark & (month >= 9)]
leaves = model.teacher_.apply(from_newark)  # (rows, trees)
leaves_if_jfk = model.teacher_.apply(from_newark.assign(origin="JFK"))
same_leaf = np.mean(leaves == leaves_if_jfk)
print(f"moved from Newark to JFK, a flight keeps its leaf in {same_leaf:.0%} of the trees")

# %% [markdown] tags=["answer"]
# The first six lines are the mean AUCs from September on. A `decay` of 1 is the frozen teacher, and
# $1 - \text{decay}$ acts as our $\eta$. At 0.9 the trees recover only a little. At 0
# they do far better than the network with its low share, and come close to it with the high one.
# There `decay` can go no lower.
#
# Two rows that share a leaf in every tree will always get the same prediction, whatever the leaves'
# values. So refitting cannot follow a change that runs through the middle of the old leaves. Our
# change largely does so. The trees were grown before it, and the last printed line shows that most
# of them put a Newark flight in the leaf that it would reach from JFK. Only the remaining few can
# use the airport to raise the one and not the other.

# %% tags=["check"]
frozen_trees, slow_trees, fast_trees = from_september.filter(like="trees")
assert frozen_trees < slow_trees < fast_trees - 0.02
assert fast_trees > from_september["network, share 0.1"] + 0.02
assert abs(fast_trees - from_september["network, share 1"]) < 0.03
assert same_leaf > 0.85

# %% [markdown]
# **Exercise 4.** In a snowy month, every flight's chance of being late doubles. Which of our two
# scores would notice, the AUC or the log loss?

# %% [markdown] tags=["answer"]
# The AUC asks only whether late flights are ranked above punctual ones. The right order is the same
# as before, so the model's ranking is still the best one. The log loss judges the chances
# themselves, which are now all too low. Watch both: a model can go on ranking well while its
# probabilities are far out.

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
