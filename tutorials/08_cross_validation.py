# %% [markdown]
# # 8. Standard errors, cross-validation and tuning
#
# **The question.** One model has an error of 0.152, and another of 0.149. Is the second better, or
# was it lucky? Every comparison in the rest of this book needs an answer to that. So does choosing
# a model's settings, which is just many comparisons in a row.
#
# **This lesson assumes** the three kinds of rows of [lesson 1](01_tables_trees_and_losses.ipynb),
# the booster of [lesson 5](05_boosting.ipynb), and the folds of
# [lesson 7](07_categories_and_leakage.ipynb). It quotes one result of lesson 4.

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from tinygbm import GBDTRegressor
from tinygbm.tabular import hold_out
from tinygbm_lab.data import load_houses
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Luck in a score
#
# A score owes something to chance in two ways. The rows on which we measure it are only a sample.
# And a fit draws random numbers, for example to choose its validation rows. Those come from a
# generator that starts from one whole number, the *seed*, which an estimator calls `random_state`.
# The same seed repeats the same fit. But no seed is more right than another, so a fixed seed does
# not remove the luck. It only hides it.
#
# ![Two models are fitted with each of three seeds](figures/paired_differences.svg)
#
# In the picture, an old and a new model are each fitted with three seeds, and scored out of 100.
# With seed 0 alone you would have cheered, and with seed 1 you would have given up. Seed 2 was kind
# to both models, perhaps because it left them especially instructive rows to train on. Subtracting
# the two scores of the same seed removes such shared luck. The results, $+3$, $-1$ and $+1$, are
# called *paired differences*. Their mean is 1. How far might that be from the mean over all seeds?
#
# ### The standard error
#
# Call the differences $d_1, \dots, d_n$, and their mean $\bar d$. Their *variance* $s^2$ measures
# how widely they scatter, and its root $s$ is their *standard deviation*:
#
# $$
# s^2 = \frac{1}{n - 1} \sum_{i=1}^n (d_i - \bar d)^2 .
# $$
#
# We divide by $n - 1$ because $\bar d$ was computed from these same numbers. It lies closer to them
# than the true mean does, so dividing by $n$ would understate the scatter. NumPy does this when
# given `ddof=1`. In the picture, $s^2 = (4 + 4 + 0) / 2 = 4$, and so $s = 2$.
#
# That is the scatter of one difference. In a mean, luck partly cancels: lesson 4 showed that the
# mean of $n$ independent numbers has $1 / n$ of their variance. The root of that is the *standard
# error*, the typical distance of $\bar d$ from the truth:
#
# $$
# \text{SE} = \frac{s}{\sqrt n} .
# $$
#
# In the picture it is $2 / \sqrt 3 = 1.15$, which is more than the mean itself. We write the result
# as $1 \pm 1.15$. Those three seeds have shown nothing. Note the root: to halve the standard error,
# you need four times as many seeds.
#
# The same formula measures the luck of the rows. Score two fitted models on the same rows, and let
# $d_i$ be the difference of their losses on row $i$.
#
# ### How many standard errors are enough?
#
# We can find out by simulation. We invent 20,000 experiments on a change that is worth exactly
# nothing. Their differences are pure noise, drawn from the bell-shaped *normal distribution*. How
# often does the mean still look large?


# %%
def mean_and_error(differences):
    """The mean and its standard error, along the last axis."""
    differences = np.asarray(differences)
    deviation = differences.std(axis=-1, ddof=1)
    return differences.mean(axis=-1), deviation / np.sqrt(differences.shape[-1])


rng = np.random.default_rng(0)
false_alarms = {}
for n in (5, 200):
    means, errors = mean_and_error(rng.normal(size=(20_000, n)))
    false_alarms[f"n = {n}"] = {
        f"beyond {multiple} SE": np.mean(np.abs(means) > multiple * errors)
        for multiple in (1, 2, 3)
    }
print(pd.DataFrame(false_alarms).round(3))

# %% tags=["check"]
assert np.allclose(mean_and_error([3, -1, 1]), (1, 2 / np.sqrt(3)))
assert np.allclose(
    pd.DataFrame(false_alarms).T, [[0.374, 0.116, 0.04], [0.32, 0.047, 0]], atol=0.01
)

# %% [markdown]
# A useless change lands beyond one standard error about a third of the time. With hundreds of rows,
# it passes two only once in twenty. With five seeds it does so more often, because five numbers
# give only a rough $s$, which is sometimes far too small. Hence our rule: **believe a difference at
# two standard errors over many rows, or at three over a handful of seeds.** Anything less is a tie.
# (Statisticians call this a *paired t-test*.)
#
# ## Cross-validation
#
# On a small table we face a dilemma. Few validation rows give a large standard error, and many
# leave too few to train on. *Cross-validation* lets every row do both jobs, though never at once.
#
# ![Each of five folds validates once, while the other four train](figures/cross_validation.svg)
#
# We deal the rows into $k$ folds, usually five or ten. Each fold is predicted by a model that was
# trained on the others. That takes $k$ fits, and gives every row one *out-of-fold prediction*, from
# a model that has not seen it. The $k$ models are then thrown away. What we have measured is the
# recipe, and the model that we keep is fitted by that recipe on all the rows.
#
# Every step that learns from the targets belongs to the recipe, and must be repeated inside each
# fold. Lesson 7 showed what happens otherwise.
#
# ## Building it
#
# We predict the logarithm of a house's price, so that an error of 0.1 means about 10%, for a cheap
# house as for a dear one. We pretend that we have only 600 houses. The other 2,330 are the test
# rows, which we put away until the end. The function takes a way to make a fresh model, and returns
# each row's squared error.

# %%
houses, price = load_houses()
X, y = houses[:600], np.log(price[:600])
X_test, y_test = houses[600:], np.log(price[600:])


def cross_validate(make_model, X, y, n_folds=5):
    fold = np.arange(len(y)) % n_folds  # the houses are shuffled already
    predictions = np.zeros(len(y))
    for held_out in range(n_folds):
        is_held = fold == held_out
        model = make_model().fit(X[~is_held], y[~is_held])
        predictions[is_held] = model.predict(X[is_held])
    return (predictions - y) ** 2


def booster(**settings):
    """A recipe: a function that makes a booster of 150 rounds with these settings."""
    return lambda: GBDTRegressor(n_estimators=150, early_stopping_rounds=None, **settings)


# %% [markdown]
# Are trees of 4 leaves better here than trees of 64? We look at each model's own standard error,
# and at that of the paired differences.

# %%
small = cross_validate(booster(num_leaves=4, learning_rate=0.2), X, y)
large = cross_validate(booster(num_leaves=64, learning_rate=0.2), X, y)
for name, losses in {"4 leaves": small, "64 leaves": large, "difference": large - small}.items():
    mean, error = mean_and_error(losses)
    print(f"{name:10} mean squared error {mean:.4f} ± {error:.4f}")

# %% tags=["check"]
assert error < 0.6 * mean_and_error(small)[1]
assert mean > 2 * error and mean < 2 * mean_and_error(large)[1]

# %% [markdown]
# Judged by their own standard errors, the two could not be told apart. But most of that luck is
# shared: a house with a freak price is hard for both. In the differences it cancels, and the small
# trees are ahead by over two standard errors. Always compare models on the same rows, and subtract.
#
# That verdict holds only at our high rate of 0.2. With a lower one, large trees may do as well.
# Settings work together, so we should search them together.
#
# ### Tuning
#
# A leaf's weight is learnt from the rows. The number of leaves, the learning rate and $\lambda$ are
# not, since the training loss would always prefer the wildest choice. Such settings are called
# *hyperparameters*, and choosing them on held-out rows is *tuning*.
#
# A *grid search* tries every combination of a few values of each. With four values for each of five
# settings, that is 1,024 recipes. But often only one setting matters much, and all those recipes
# try just four values of it. A *random search* draws all the settings afresh for each trial, so 30
# trials try 30 values of each. For a setting such as the rate, going from 0.01 to 0.02 matters as
# much as going from 0.1 to 0.2. So we draw its logarithm evenly.


# %%
def log_uniform(low, high, rng):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_settings(rng):
    return {
        "learning_rate": log_uniform(0.01, 1, rng),
        "num_leaves": round(log_uniform(2, 64, rng)),
        "min_child_samples": round(log_uniform(1, 50, rng)),
        "reg_lambda": log_uniform(0.1, 100, rng),
        "colsample_bytree": rng.uniform(0.2, 1),
    }


rng = np.random.default_rng(0)
candidates = [draw_settings(rng) for _ in range(30)]
losses = np.array([cross_validate(booster(**settings), X, y) for settings in candidates])

trials = pd.DataFrame(candidates)
trials["rmse"] = np.sqrt(losses.mean(axis=1))
best = trials["rmse"].argmin()
trials.sort_values("rmse").head().round(3)

# %% [markdown]
# ## The library's code
#
# An estimator tunes the number of rounds by itself. Early stopping tries every value of that in a
# single fit, so one set of held-out rows is enough:

# %%
show_source(hold_out)

# %% [markdown]
# Random rows are not always the right ones to hold out, and the same goes for folds. They must be
# new in the way that real rows will be new. If a patient has several rows, and the model will meet
# new patients, then all of a patient's rows belong in one fold. Such sets of rows are called
# *groups*. If the model will predict the future, the held-out rows must be the latest, which is the
# subject of [lesson 11](11_later_rows.ipynb).
#
# For the other settings, scikit-learn's `RandomizedSearchCV` is our loop ready-made, and it
# [takes our estimators](../docs/estimators.md#scikit-learn).
#
# ## On real data
#
# Which settings mattered? Each dot is a trial, and the ring marks the winner.

# %%
figure, axes = plt.subplots(1, 3, figsize=(8, 2.9), sharey=True, layout="constrained")
for ax, name in zip(axes, ["learning_rate", "num_leaves", "reg_lambda"], strict=True):
    ax.plot(trials[name], trials["rmse"], "o", markersize=4)
    ax.plot(trials[name][best], trials["rmse"][best], "o", markersize=11, fillstyle="none")
    ax.set(xscale="log", xlabel=name)
    ax.minorticks_off()
axes[0].set(ylabel="cross-validated RMSE")
# Plot: The trials' errors form a U over the learning rate, with a broad floor. They show no clear
# pattern over the number of leaves, or over lambda.
plt.show()

means, errors = mean_and_error(losses - losses[best])
n_tied = np.sum(means < 2 * errors)
print(f"{n_tied} other trials are tied with the winner")

# %% tags=["check"]
assert n_tied >= 3 and 0.02 < trials["learning_rate"][best] < 0.3

# %% [markdown]
# The learning rate matters most: with 150 rounds, too low a rate does not get there, and too high a
# rate overfits. Between the two lies a broad floor, on which several quite different recipes are
# tied. That is usual. Tuning is mostly a matter of avoiding bad settings.
#
# Now we fit the winner on all 600 houses, and bring out the test rows. Its rivals are a middling
# trial, and the estimator with no tuning at all.

# %%
middling = trials["rmse"].argsort()[15]
finalists = {
    "the winner": booster(**candidates[best])(),
    "a middling trial": booster(**candidates[middling])(),
    "the defaults": GBDTRegressor(),
}
test_losses, gaps = {}, {}
for name, model in finalists.items():
    test_losses[name] = (model.fit(X, y).predict(X_test) - y_test) ** 2
    gaps[name] = mean_and_error(test_losses[name] - test_losses["the winner"])
    print(f"{name:17} test RMSE {np.sqrt(test_losses[name].mean()):.3f}", end="; ")
    print("squared error, less the winner's: {:+.4f} ± {:.4f}".format(*gaps[name]))

# %% tags=["check"]
assert gaps["a middling trial"][0] > 2 * gaps["a middling trial"][1]
assert gaps["the defaults"][0] < 0

# %% [markdown]
# The winner does beat the middling trial. But for all our 150 fits, the defaults are better still.
# They stop early, and they use two ideas from [lesson 24](24_better_questions.ipynb) that our
# search could not reach. A search finds nothing outside the space that you give it. So try the
# defaults first, and make any tuned model prove itself against them.
#
# We report the test score, and not the winner's cross-validated one. The best of 30 scores tends to
# be the luckiest as well, which is called the *winner's curse*. Exercise 3 measures it. If you can
# spare no test rows, cross-validate the whole search, as one recipe. That is *nested
# cross-validation*.
#
# ## Summary
#
# - Compare two models on the same rows and with the same seeds, and subtract. Report the mean
#   difference with its standard error, $s / \sqrt n$.
# - A difference within two standard errors is a tie. With a handful of seeds, ask for three.
# - Cross-validation predicts each fold from the others, so every row validates once.
# - Tune by random search on held-out rows. The winner's score is too good, so test it on fresh
#   ones.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** The paired differences over seeds have $s = 0.004$. How many seeds would put a
# true gain of 0.002 at three standard errors from zero?

# %% [markdown] tags=["answer"]
# We need $0.002 = 3 \cdot 0.004 / \sqrt n$, so $\sqrt n = 6$ and $n = 36$. Even then the measured
# mean falls short of the true one half of the time, so it takes more to be sure of seeing the gain.

# %% [markdown]
# **Exercise 2.** By mistake, every house is in the table twice. What happens to the cross-validated
# error of a booster that overfits? Try it.

# %% [markdown] tags=["answer"]
# A held-out house then has its twin among the training rows, so learning by heart is rewarded. The
# error looks far too good, and tuning would choose the wildest settings. Twins are a group, and
# belong in one fold.

# %% tags=["answer"]
twice = np.repeat(np.arange(600), 2)
wild = booster(num_leaves=64, learning_rate=0.2)
with_twins = cross_validate(wild, X.iloc[twice], y[twice])
print(f"RMSE {np.sqrt(large.mean()):.3f} without twins, {np.sqrt(with_twins.mean()):.3f} with them")

# %% tags=["check"]
assert with_twins.mean() < 0.2 * large.mean()

# %% [markdown]
# **Exercise 3.** You try twenty useless ideas, each with five seeds and $s = 0.004$. What gain does
# the best one seem to have? How often does at least one pass our rule as an improvement?

# %% [markdown] tags=["answer"]
# We simulate 5,000 such studies, treating the ideas as independent. The best idea seems to gain
# about 0.003, and in about a third of the studies some idea passes. A rule that is sound for one
# comparison is not sound for twenty. Confirm the winner with fresh seeds, on fresh rows.

# %% tags=["answer"]
means, errors = mean_and_error(rng.normal(0, 0.004, size=(5000, 20, 5)))
best_gain = means.max(axis=1).mean()
some_idea_passes = (means > 3 * errors).any(axis=1).mean()
print(f"the best seems to gain {best_gain:.4f}; some idea passes in {some_idea_passes:.0%}")

# %% tags=["check"]
assert 0.003 < best_gain < 0.0036 and 0.29 < some_idea_passes < 0.38

# %% [markdown]
# **Exercise 4.** Why not take the five folds' scores, and give the standard error of those?

# %% [markdown] tags=["answer"]
# Five numbers give a very rough $s$. Nor are they independent, since any two of the five models
# share three quarters of their training rows. Our standard error over rows has a part of that fault
# too: it knows the luck of the rows that are predicted, but not that of the rows that trained. So
# take either as a lower limit on the luck.

# %% [markdown]
# ## Further reading
#
# - James Bergstra and Yoshua Bengio, *Random Search for Hyper-Parameter Optimization* (2012), shows
#   why a random search beats a grid.
# - Gavin Cawley and Nicola Talbot, *On Over-fitting in Model Selection and Subsequent Selection
#   Bias in Performance Evaluation* (2010), shows that the luck of choosing can be as large as the
#   differences between methods.
