# %% [markdown]
# # 17. Changing a part, and comparing over seeds
#
# **The question.** You now know every part of these models, and you may well have an idea for a
# better one. How do you put it in, without rewriting the library? And when the test AUC then goes
# up by 0.002, have you found something?
#
# The second question is the harder one. Training draws random numbers, so a model's score changes
# from one fit to the next even if you change nothing. This lesson takes two ideas all the way: from
# the code, through a saved model, to a result that you could defend.
#
# **This lesson assumes** the gradient checks of [lesson 7](07_property_based_testing.ipynb), the
# groups and students of [lesson 12](12_leaf_embeddings_and_groups.ipynb), and `fit_deepgbm` from
# [lesson 13](13_deepgbm.ipynb).

# %%
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import nn
from distill import DeepGBMClassifier
from distill.fit import DeepGBMSettings, fit_deepgbm
from tinygbm import GBDTClassifier
from tinygbm.fit import GBDTSettings
from tinygbm.tabular import Run, auc, hold_out, read_training_rows
from tinygbm_lab.data import load_flights
from tinygbm_lab.experiments import compare
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## The luck of a fit
#
# A fit of DeepGBM uses chance to hold out its validation rows, to group the trees, to set the first
# weights and to order the batches. All these random numbers come from a generator that starts from
# one whole number, the *seed*, which an estimator calls `random_state`. The same seed repeats the
# same fit. But no seed is more right than another, so a fixed seed does not remove the luck. It
# only hides it. What we want to know is how a model does on average, over all seeds.
#
# ![Two models are fitted with each of three seeds](figures/paired_differences.svg)
#
# In the picture, an old and a new model are each fitted with three seeds, and scored out of 100.
# With seed 0 alone you would have cheered, and with seed 1 you would have given up. Seed 2 was kind
# to both models, perhaps because it held out rows that were not needed. Subtracting the two scores
# of the same seed removes such shared luck. The results, $+3$, $-1$ and $+1$, are called *paired
# differences*. Their mean is 1. How far might that be from the mean over all seeds?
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
# That is the scatter of one difference. We need the scatter of their mean, and get it in three
# steps. Let $e_i$ be the luck in $d_i$: its distance from the true mean. On average $e_i$ is 0, and
# $e_i^2$ is about $s^2$.
#
# 1. The luck in the sum of the differences is $e_1 + \dots + e_n$. Squaring that gives $n$ squares
#    $e_i^2$, and many products $e_i e_j$.
# 2. Fits with different seeds are *independent*: the luck of one says nothing about that of
#    another. So the products average to 0, and the variance of the sum is $n s^2$.
# 3. The mean is the sum divided by $n$. That divides its luck by $n$, and the square of its luck by
#    $n^2$. So the variance of the mean is $s^2 / n$.
#
# The root of this is the *standard error*, the typical distance of $\bar d$ from the truth:
#
# $$
# \text{SE} = \frac{s}{\sqrt n} .
# $$
#
# In the picture it is $2 / \sqrt 3 = 1.15$, which is more than the mean itself. Those three seeds
# have shown nothing. Note the root: to halve the standard error, you need four times as many seeds.
#
# ### How many standard errors are enough?
#
# We can find out by simulation. We invent 100,000 experiments, each with five seeds, on a change
# that is worth exactly nothing. Their differences are pure noise, drawn from the bell-shaped
# *normal distribution*. How often does the mean still look large?


# %%
def mean_and_error(differences):
    """The mean and its standard error. The last axis runs over the seeds."""
    differences = np.asarray(differences)
    n_seeds = differences.shape[-1]
    deviation = differences.std(axis=-1, ddof=1)
    return differences.mean(axis=-1), deviation / np.sqrt(n_seeds)


rng = np.random.default_rng(0)
means, errors = mean_and_error(rng.normal(size=(100_000, 5)))
for multiple in (1, 2, 3):
    false_alarms = np.mean(np.abs(means) > multiple * errors)
    print(f"more than {multiple} SE from zero: {false_alarms:.0%} of the experiments")

# %% tags=["check"]
assert np.allclose(mean_and_error([3, -1, 1]), (1, 2 / np.sqrt(3)))
assert abs(means.std() - 1 / np.sqrt(5)) < 0.01
for multiple, share in {1: 0.374, 2: 0.116, 3: 0.04}.items():
    assert abs(np.mean(np.abs(means) > multiple * errors) - share) < 0.01

# %% [markdown]
# A useless change lands beyond one standard error more than a third of the time, and beyond two in
# about one experiment in nine. Part of the trouble is that five numbers give only a rough $s$,
# which is sometimes far too small. Hence our rule: with a handful of seeds, believe a difference
# only if it is some three standard errors from zero. Even that is wrong about once in 25 tries.
#
# ## Building it: a part of your own
#
# ### Write the layer, and check it
#
# Our first idea concerns the students, the networks that imitate the groups of trees. They use
# ReLUs. But a tree's output is made of steps, and the function $\tanh$, which rises smoothly from
# $-1$ to $+1$, looks like a step. Perhaps it would imitate trees better.
#
# The derivative of $\tanh x$ is $1 - \tanh^2 x$, so the output is all that the cache needs. We
# check the gradient before anything else. A network with a wrong gradient often still learns, only
# worse, and we would blame the idea for the bug.


# %%
class Tanh(nn.Layer):
    def forward(self, x, rng=None):
        out = np.tanh(x)
        return out, out

    def backward(self, d_out, out):
        return d_out * (1 - out**2)


nn.check_gradients(Tanh())

# %% [markdown]
# No error was raised, so the layer has passed. DeepGBM needs one student for each group, and only
# it knows their sizes. So we hand it a function that makes a student. The function gets `widths`,
# the sizes of the input, the hidden layers and the output. Ours builds the usual MLP and swaps its
# ReLUs. Everything else stays, even the first weights, so that only one thing changes at a time.


# %%
def tanh_student(widths, rng):
    usual = nn.MLP(widths, rng, input_gradient=False)  # its input is data
    layers = [Tanh() if isinstance(layer, nn.ReLU) else layer for layer in usual.layers]
    return nn.Sequential(*layers)


# %% [markdown]
# ### Pass it to the plain function
#
# The settings of `fit_deepgbm` have a place for such a function, `make_student`. As in lessons 4
# and 5, we read the frame into `Rows`, hold out a tenth for validation, and call it. The data and
# the teacher are small, because we shall fit many times.

# %%
X, late, _ = load_flights(10_000)
X_train, late_train = X[::2], late[::2]
X_test, late_test = X[1::2], late[1::2]

reader, rows = read_training_rows(X_train, late_train, classes=[0, 1])
run = Run(seed=0)
split = hold_out(rows, 0.1, run.rng, refit=False)

settings = DeepGBMSettings(
    teacher=GBDTSettings(n_estimators=40), n_groups=2, make_student=tanh_student
)
model = fit_deepgbm(split.train, split.valid, settings, run)

# %% [markdown]
# The result is a bare model, which knows nothing of frames or files. An estimator can *adopt* it,
# together with the `reader` that turns a frame into rows. Then it predicts and saves like any
# other. We save it in a temporary folder, and load it again.


# %%
def saved_and_loaded(estimator):
    with TemporaryDirectory() as folder:
        path = Path(folder) / "tanh.tgbm"
        estimator.save(path)
        return type(estimator).load(path)


adopted = DeepGBMClassifier().adopt(model, reader, classes=[0, 1])
loaded = saved_and_loaded(adopted)
print("before saving:", adopted.predict_proba(X_test[:3])[:, 1])
print("after loading:", loaded.predict_proba(X_test[:3])[:, 1])

layers = loaded.model_.network.layers_within().values()
print("Tanh layers:", sum(isinstance(layer, Tanh) for layer in layers))

# %% tags=["check"]
assert np.array_equal(adopted.predict_proba(X_test), loaded.predict_proba(X_test))
assert sum(isinstance(layer, Tanh) for layer in layers) == 4

# %% [markdown]
# The three flights' chances of being late are unchanged, and our layer is there four times: two
# students have two hidden layers each. The file holds the layer's name and attributes, but no code.
# A program that loads it must therefore
# [define or import `Tanh` first](../docs/model-file.md#code-of-your-own).
#
# ### Or derive an estimator
#
# For an experiment it is handier to have an estimator whose `fit` uses our part. An estimator's
# method `settings` turns its parameters into the settings of the plain function. So we write a
# *subclass*, a class that takes over everything from `DeepGBMClassifier` except the methods that we
# write anew. In it, `super().settings(split)` asks for the usual settings, and `replace` copies
# them with one field changed. The dictionary `quick` holds the parameters of a small, fast fit, and
# `**quick` passes them all.


# %%
class TanhDeepGBM(DeepGBMClassifier):
    def settings(self, split):
        return replace(super().settings(split), make_student=tanh_student)


quick = {
    "teacher": GBDTClassifier(n_estimators=40, n_combinations=0),
    "n_groups": 2,
    "epochs": 5,
    "refit": False,
}
derived = TanhDeepGBM(**quick).fit(X_train, late_train)
loaded = saved_and_loaded(derived)
change = np.abs(loaded.predict_proba(X_test) - derived.predict_proba(X_test)).max()
print(f"loaded a {type(loaded).__name__}; its predictions differ by {change}")

# %% tags=["check"]
assert type(loaded) is TanhDeepGBM and change == 0

# %% [markdown]
# The same two routes serve for a loss, for CatNN, and for the parts of GB-CENT.
# [The architecture page](../docs/architecture.md#trying-an-idea-of-your-own) lists the places.
#
# ### Fit it over seeds
#
# The experiment itself is a short loop. It fits with each seed, and scores on the same test rows.


# %%
def aucs_over_seeds(estimator, seeds):
    aucs = []
    for seed in seeds:
        estimator.set_params(random_state=seed).fit(X_train, late_train)
        aucs.append(auc(late_test, estimator.predict_proba(X_test)[:, 1]))
    return np.array(aucs)


train = (X_train, late_train)
test = (X_test, late_test)
ours = aucs_over_seeds(TanhDeepGBM(**quick), seeds=[0, 1])
theirs = compare({"tanh": TanhDeepGBM(**quick)}, train, test, seeds=[0, 1]).runs["AUC"]
print("our loop:", ours)
print("compare: ", theirs.to_numpy())

# %% tags=["check"]
assert np.allclose(ours, theirs, atol=1e-6) and ours[0] != ours[1]

# %% [markdown]
# The two seeds give different scores, and the library's `compare` gives the same two.
#
# ## The library's code
#
# `compare` is our loop for several models at once. It fits copies, so the estimators that you pass
# stay as they were. It also times each fit, and keeps the validation curves. Its table `runs` has a
# row for each model and seed.

# %%
show_source(compare)

# %% [markdown]
# ## On real data
#
# Our second idea needs no subclass. The [DeepGBM paper](https://doi.org/10.1145/3292500.3330858)
# groups its trees at random (section 3.2.2). But the early trees matter most, so why not deal them
# out in turn, like cards, and give each group a fair share? The parameter `grouping` takes a
# function. That gets `gains`, which says what each tree gained from each feature, and returns each
# group's trees. Ours uses `gains` only to count the trees.
#
# Beside these two small changes we make a large one, and take the weather columns away. Removing
# something to see what it was worth is called an *ablation*. It also tests the experiment: if we
# cannot detect even this, we cannot hope to detect anything.


# %%
def like_cards(gains, n_groups):
    n_trees = len(gains)
    return [range(first, n_trees, n_groups) for first in range(n_groups)]


seeds = range(5)
models = {
    "usual": DeepGBMClassifier(**quick),
    "tanh": TanhDeepGBM(**quick),
    "like cards": DeepGBMClassifier(**quick, grouping=like_cards),
}
runs = compare(models, train, test, seeds).runs
scores = pd.DataFrame({name: runs.loc[name, "AUC"] for name in models})

no_weather = (X_train.loc[:, :"seats"], late_train)  # the weather comes after "seats"
runs = compare({"no weather": DeepGBMClassifier(**quick)}, no_weather, test, seeds).runs
scores["no weather"] = runs.loc["no weather", "AUC"]
print(scores.round(4))

# %% [markdown]
# Each line of the table is one seed. Read down the first column to see how much luck alone moves
# the score. Now we subtract that column from the others, which gives the paired differences.

# %%
figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
results = {}
for place, name in enumerate(["tanh", "like cards", "no weather"]):
    differences = scores[name] - scores["usual"]
    mean, error = mean_and_error(differences)
    results[name] = (mean, error)
    print(f"{name:11} {mean:+.4f} ± {error:.4f}, or {abs(mean) / error:.1f} standard errors")
    ax.plot(differences, np.full(len(seeds), place - 0.15), "o", color="grey", markersize=4)
    ax.errorbar(mean, place + 0.1, xerr=3 * error, fmt="s", color="C0", capsize=4)
ax.axvline(0, color="black", linewidth=0.8)
ax.set_yticks(range(len(results)), list(results))
ax.set(xlabel="test AUC, minus that of the usual model", ylabel="change", ylim=(2.5, -0.5))
plt.show()

# %% tags=["check"]
mean, error = results["no weather"]
assert mean < -0.015 and mean < -3 * error
assert abs(results["tanh"][0]) < 0.006 and abs(results["like cards"][0]) < 0.006
assert np.ptp(scores["usual"]) > max(abs(results["tanh"][0]), abs(results["like cards"][0]))

# %% [markdown]
# Each grey dot is one seed's difference. The square is their mean, and its bar reaches three
# standard errors to each side. The bar for the weather lies clear of zero, so that loss is real. In
# our run both ideas lose about 0.002, and their bars end near zero, so on another machine they may
# fall on either side of our rule. Neither has helped, and each moves the score by less than a
# change of seed can. The bars also show how large a gain could still be hiding. This is a result
# too, and one that a single fit could not have given.
#
# ### What the standard error leaves out
#
# It covers only the luck of the fit. The test rows are a sample too, and more seeds do nothing
# about that (exercise 3). And our result holds for 5,000 training flights and a small teacher. It
# need not hold for other data, or for a learning rate chosen to suit the new part.
#
# There is also the luck of choosing. If you try twenty ideas on the test rows and keep the best,
# the winner's score is partly luck (exercise 4). So choose on rows split off the training rows, and
# look at the test rows once, at the end.
#
# ## A project
#
# To close the book, do a study of your own. Take a loss or a layer from the assignments, or invent
# one, and put it into a real model.
#
# 1. Before you run anything, write down what you expect, and why. Fix the data, the measure and the
#    number of seeds. Adding seeds until the result looks good is another way of choosing by luck.
# 2. Check the part's gradients, and check that the model survives saving and loading.
# 3. Settle its settings on validation rows. Spend as much effort on tuning the model that you want
#    to beat.
# 4. Compare the two on the test rows, with the same five or more seeds.
# 5. Report the mean difference with its standard error, the time that a fit takes, and everything
#    that you tried. Report it whichever way it turns out.
#
# ## Summary
#
# - A part of your own goes into the settings of the plain function, directly or through a subclass.
#   Either way the model can be saved, and loading it needs your classes.
# - Check the gradients first, and change one thing at a time.
# - Give both models the same seeds, and report the mean of the paired differences with its standard
#   error, $s / \sqrt n$.
# - With a handful of seeds, ask for three standard errors. Remember that the test rows, and your
#   own choosing, add luck of their own.
#
# ## Exercises
#
# **Exercise 1.** The paired differences have $s = 0.004$. How many seeds would put a true gain of
# 0.002 at three standard errors from zero?

# %% [markdown] tags=["answer"]
# We need $0.002 = 3 \cdot 0.004 / \sqrt n$, so $\sqrt n = 6$ and $n = 36$. Even then the measured
# mean falls short of the true one half of the time, so it takes more to be sure of seeing the gain.

# %% [markdown]
# **Exercise 2.** Is it worth anything here that the students imitate the trees? Compare with
# `beta=0`, which trains the same network on the targets alone.

# %% [markdown] tags=["answer"]
# We use the same seeds, so the usual model's scores can serve again. A negative mean says that
# imitating helps. In our run it is about −0.006, and close to three standard errors from zero. That
# is on the edge of our rule, and any effect is far smaller than the weather's.
# Note also what this ablation leaves in: the trees still choose the students' inputs, give them
# their ramps, and give the read-out its first weights.

# %% tags=["answer"]
without = aucs_over_seeds(DeepGBMClassifier(**quick, beta=0), seeds)
mean, error = mean_and_error(without - scores["usual"])
print(f"beta=0: {mean:+.4f} ± {error:.4f}, or {abs(mean) / error:.1f} standard errors")

# %% tags=["check"]
assert abs(mean) < 0.2 * abs(results["no weather"][0])

# %% [markdown]
# **Exercise 3.** Draw 200 samples of the test rows, each as large as the whole and *with
# replacement*, so that a row may be drawn several times. Score one fitted model on each. Is the
# luck of the test rows larger or smaller than that of the seed?

# %% [markdown] tags=["answer"]
# This is called the *bootstrap*. Each sample stands in for another set of test rows that we might
# have had. Their luck is the larger. Two models that are scored on the same rows share much of it,
# however, so their difference is known better than either score. That is pairing once more.

# %% tags=["answer"]
chances = derived.predict_proba(X_test)[:, 1]
resampled = []
for _ in range(200):
    sample = rng.integers(len(late_test), size=len(late_test))
    resampled.append(auc(late_test[sample], chances[sample]))
print(f"standard deviation over test rows: {np.std(resampled, ddof=1):.4f}")
print(f"standard deviation over seeds:     {scores['tanh'].std():.4f}")

# %% tags=["check"]
assert np.std(resampled, ddof=1) > scores["tanh"].std()

# %% [markdown]
# **Exercise 4.** You try twenty useless ideas, each with five seeds and $s = 0.004$. What gain does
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
# No assignment task goes with this lesson. The report of the capstone, in
# [the course](../docs/course.md), asks for comparisons like these.
#
# ## Further reading
#
# - Bouthillier and others, *Accounting for Variance in Machine Learning Benchmarks*
#   ([2021](https://arxiv.org/abs/2103.03098)), measures the several sources of luck in real
#   comparisons.
# - Cawley and Talbot, *On Over-fitting in Model Selection and Subsequent Selection Bias in
#   Performance Evaluation* (2010), shows that the luck of choosing can be as large as the
#   differences between methods.
