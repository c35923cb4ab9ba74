# %% [markdown]
# # 27. Changing a part, and comparing over seeds
#
# **The question.** You now know every part of these models, and you may well have an idea for a
# better one. How do you put it in, without rewriting the library? And when the test AUC then goes
# up by 0.002, have you found something?
#
# The second question is the harder one. Training draws random numbers, so a model's score changes
# from one fit to the next even if you change nothing. This lesson takes two ideas all the way: from
# the code, through a saved model, to a result that you could defend.
#
# **This lesson assumes** the standard errors of [lesson 8](08_cross_validation.ipynb), the gradient
# checks of [lesson 13](13_property_based_testing.ipynb), the groups and students of
# [lesson 19](19_leaf_embeddings_and_groups.ipynb), and `fit_deepgbm` from
# [lesson 20](20_deepgbm.ipynb).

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
from tinygbm_lab.lessons import load_lesson, show_source

# %% [markdown]
# ## The luck of a fit
#
# A fit of DeepGBM uses chance to hold out its validation rows, to group the trees, to set the first
# weights and to order the batches. So we need the method of lesson 8: fit both models with the same
# seeds, subtract their scores, and believe the mean difference only if it is three standard errors
# from zero.
#
# ![Two models are fitted with each of three seeds](figures/paired_differences.svg)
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
# The settings of `fit_deepgbm` have a place for such a function, `make_student`. As in lesson 7, we
# read the frame into `Rows`, hold out a tenth for validation, and call it. The data and the teacher
# are small, because we shall fit many times, and the test is a shuffled one.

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
mean_and_error = load_lesson("cross_validation").mean_and_error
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
# Plot: Paired differences for three changes, with bars of three standard errors. Those of tanh and
# of the new grouping lie near 0. Taking the weather away lies far to the left.
plt.show()

# %% tags=["check"]
mean, error = results["no weather"]
assert mean < -0.015 and mean < -3 * error
assert abs(results["tanh"][0]) < 0.006 and abs(results["like cards"][0]) < 0.006
assert np.ptp(scores["usual"]) > max(abs(results["tanh"][0]), abs(results["like cards"][0]))

# %% [markdown]
# Each grey dot is one seed's difference. The square is their mean, and its bar reaches three
# standard errors to each side. The bar for the weather lies clear of zero, so that loss is real.
# Neither of our two ideas has helped: in our run, both lose about 0.002. That is less than the
# scores differ from seed to seed, so a single fit could not have shown it. Pairing can. For tanh,
# the loss passes our rule of three standard errors, so it is small but real. For the cards it is a
# tie, and the end of the bar says how large a gain could still be hiding. On another machine,
# either may fall on the other side of the rule.
#
# ### What the standard error leaves out
#
# It covers only the luck of the fit. The test rows are a sample too, and more seeds do nothing
# about that (exercise 2). And our result holds for 5,000 training flights and a small teacher. It
# need not hold for other data, or for a learning rate chosen to suit the new part.
#
# There is also the luck of choosing. If you try twenty ideas on the test rows and keep the best,
# the winner's score is partly luck, as lesson 8 showed. So choose on rows split off the training
# rows, and look at the test rows once, at the end.
#
# ## A project
#
# You are now ready for a study of your own. Take a loss or a layer from the assignments, or invent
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
# **Exercise 1.** Is it worth anything here that the students imitate the trees? Compare with
# `beta=0`, which trains the same network on the targets alone.

# %% [markdown] tags=["answer"]
# We use the same seeds, so the usual model's scores can serve again. A negative mean says that
# imitating helps. In our run it is about −0.006, and close to three standard errors from zero. That
# is on the edge of our rule, and any effect is far smaller than the weather's. Note also what this
# ablation leaves in: the trees still choose the students' inputs, give them their ramps, and give
# the read-out its first weights.

# %% tags=["answer"]
without = aucs_over_seeds(DeepGBMClassifier(**quick, beta=0), seeds)
mean, error = mean_and_error(without - scores["usual"])
print(f"beta=0: {mean:+.4f} ± {error:.4f}, or {abs(mean) / error:.1f} standard errors")

# %% tags=["check"]
assert abs(mean) < 0.2 * abs(results["no weather"][0])

# %% [markdown]
# **Exercise 2.** Draw 200 samples of the test rows, each as large as the whole and *with
# replacement*, so that a row may be drawn several times. Score one fitted model on each. Is the
# luck of the test rows larger or smaller than that of the seed?

# %% [markdown] tags=["answer"]
# This is the *bootstrap* of lesson 4, put to another use. Each sample stands in for another set of
# test rows that we might have had. Their luck is the larger. Two models that are scored on the same
# rows share much of it, however, so their difference is known better than either score. That is
# pairing once more.

# %% tags=["answer"]
chances = derived.predict_proba(X_test)[:, 1]
rng = np.random.default_rng(0)
resampled = []
for _ in range(200):
    sample = rng.integers(len(late_test), size=len(late_test))
    resampled.append(auc(late_test[sample], chances[sample]))
print(f"standard deviation over test rows: {np.std(resampled, ddof=1):.4f}")
print(f"standard deviation over seeds:     {scores['tanh'].std():.4f}")

# %% tags=["check"]
assert np.std(resampled, ddof=1) > scores["tanh"].std()

# %% [markdown]
# **Exercise 3.** A friend's new layer beats the usual one by four standard errors. They tuned the
# learning rate for their layer, and left the usual model at its defaults. What have they shown?

# %% [markdown] tags=["answer"]
# That their whole recipe is better than the defaults, and nothing about the layer. The new rate
# might help the usual model just as much. A standard error guards against luck, and not against an
# unfair contest.

# %% [markdown]
# No assignment task goes with this lesson. The report of the capstone, in
# [the course](../docs/course.md), asks for comparisons like these.
#
# ## Further reading
#
# - Bouthillier and others, *Accounting for Variance in Machine Learning Benchmarks*
#   ([2021](https://arxiv.org/abs/2103.03098)), measures the several sources of luck in real
#   comparisons.
