# %% [markdown]
# # 28. Which model when
#
# **The question.** You have built trees, networks, and two ways to join them. Tomorrow somebody
# hands you a table. Which do you use?
#
# The earlier lessons showed each idea on a table that suits it, and we chose those tables for that
# very reason. Here four models meet on four tables.
#
# **This lesson assumes** the standard errors of [lesson 8](08_cross_validation.ipynb), and that you
# know what [DeepGBM](20_deepgbm.ipynb) and [GB-CENT](22_gbcent.ipynb) are.

# %%
import time

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from distill import CatNNRegressor, DeepGBMRegressor
from gbcent import GBCENTRegressor
from tinygbm import GBDTRegressor
from tinygbm_lab.data import load_films, load_flights, load_houses, load_texas
from tinygbm_lab.lessons import load_lesson, show_source
from tinygbm_lab.models import make_model

# %% [markdown]
# ## Three questions about a table
#
# ![Three questions lead to the model that is worth trying](figures/which_model.svg)
#
# Always fit boosted trees first. They need no scaling and little tuning, and they are seldom far
# from the best. Then ask whether your table has something that trees handle badly.
#
# **Are the ids the main thing?** A tree knows an id only by a few statistics, such as its mean
# target. It can learn that Ann is generous and that Alien is good, but hardly that Ann likes films
# such as Alien. Embeddings can. So where the same users and items meet again and again, try
# GB-CENT. With clicks and no targets, that means its ranker.
#
# **Do the rows keep coming, and changing?** Then any frozen model decays, and *that* you update
# matters more than *what* you update. If you can keep all the rows and have the time, fitting the
# trees again is hard to beat. If you cannot, update. A GBDT can move its leaves and its categories'
# means. DeepGBM can move everything, and needs no old rows.
#
# **Must a person follow each prediction?** The Shapley values of lesson 10 explain any of these
# models after the event. But a linear model, a small tree and GB-CENT are sums of a few parts,
# which can be read as they are.
#
# ## Building it
#
# These are only reasons to try a model. The decision needs a fair contest, with four rules.
#
# 1. Split the rows as they will be split in use: by time, if you will predict the future.
# 2. Enter a simple model too. It shows how much the clever ones really add.
# 3. Tell every model the same things, and spend equal effort on each.
# 4. Subtract the losses row by row, and give the standard error.
#
# Each of our four tables comes with its number of training rows, and with what the models may be
# told. The flights and the Texan prices are in time order, so their last rows test, and
# `validation` or `time` tells the models so (lesson 11). We name no sides for GB-CENT, so it pairs
# all the fields, as an FM does. To have one measure for all, we use the squared error, also for the
# flights' 0 or 1. (For chances, that is called the *Brier score*.)

# %%
flights, late, _ = load_flights(20_000)
houses, house_price = load_houses(all_columns=True)
texas, texan_price = load_texas()
films, stars = load_films()

tables = {
    "flights": (flights, late, 15_000, {"validation": "tail"}),
    "houses": (houses, np.log(house_price), 2000, {}),
    "Texas": (texas, np.log(texan_price), 6500, {"time": "date"}),
    "films": (films[["user", "film", "year"]], stars, 80_000, {}),
}

# %% [markdown]
# The simple model is linear, with a weight for each category and for each bin of a number. To keep
# the lesson short, the trees get at most 300 rounds, the network gets five epochs, and no model is
# refitted. The results are a little worse than at the defaults.


# %%
def contestants(told):
    trees = {"n_estimators": 300, "n_combinations": 0}
    told = {**told, "refit": False}
    return {
        "GBDT": GBDTRegressor(**trees, **told),
        "linear": CatNNRegressor(architecture="linear", id_prior=5, **told),
        "DeepGBM": DeepGBMRegressor(teacher=GBDTRegressor(**trees), epochs=5, **told),
        "GB-CENT": GBCENTRegressor(**told),
    }


lesson8 = load_lesson("cross_validation")


def contest(X, y, n_train, told):
    """Each model's squared error, less the GBDT's, in per cent of the GBDT's."""
    losses, results = {}, {}
    for name, model in contestants(told).items():
        start = time.perf_counter()
        model.fit(X[:n_train], y[:n_train])
        seconds = time.perf_counter() - start

        losses[name] = (model.predict(X[n_train:]) - y[n_train:]) ** 2
        excess = 100 * (losses[name] - losses["GBDT"]) / losses["GBDT"].mean()
        mean, error = lesson8.mean_and_error(excess)
        results[name] = {"excess (%)": mean, "SE": error, "seconds": seconds}
    return pd.DataFrame(results).T


# %% [markdown]
# ## The library's code
#
# `make_model` builds any of the book's models by its name. For a table in a file you need no code
# at all: [`tinygbm compare`](../docs/command.md#compare) holds such a contest, over several seeds.

# %%
show_source(make_model)

# %% [markdown]
# ## On real data

# %%
results = pd.concat({name: contest(*table) for name, table in tables.items()})
results.round(1)

# %%
figure, axes = plt.subplots(2, 2, figsize=(8, 4.2), layout="constrained")
for ax, name in zip(axes.flat, tables, strict=True):
    rivals = results.loc[name].drop("GBDT")
    ax.errorbar(rivals["excess (%)"], rivals.index, xerr=2 * rivals["SE"], fmt="o", capsize=4)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(title=name, xlabel="error above the GBDT's (%)", ylim=(2.5, -0.5))
# Plot: A panel for each table shows how far three models' errors lie above the GBDT's. DeepGBM is
# near the GBDT on all. GB-CENT leads on the films, and trails on the flights and the houses.
plt.show()

# %% tags=["check"]
excess = results["excess (%)"].unstack()
assert (excess.min(axis=1) > -13).all() and (excess["DeepGBM"] < 9).all()
assert excess["DeepGBM"]["houses"] < 0 < excess["DeepGBM"]["Texas"]
assert excess.loc["films"].idxmin() == "GB-CENT" and excess["GB-CENT"].drop("films").min() > 2
assert (excess["linear"][["flights", "films"]] < 2).all()

# %% [markdown]
# A dot to the left of the line beats the GBDT, and each bar reaches two standard errors to either
# side. The bars count only the luck of the test rows, for one seed. In the two tables in time
# order, neighbouring rows are alike, so there they are too short.
#
# - **The GBDT** is never worse than second. It is within 2% of the best, except on the houses.
# - **DeepGBM** stays near it, at several times the cost. It is ahead on the houses, at the edge of
#   the noise, and behind in Texas. On a table that stands still, that is little reason to use it.
# - **GB-CENT** is the best on the films, and the worst on the other three. It is a specialist.
# - **The linear model** is within 2% on the flights and the films. Where most of the target is
#   noise, there is little for a clever model to find.
#
# ### What the book has shown
#
# - **Embeddings beat trees** on film ratings, and lost to them on the flights
#   ([lesson 17](17_catnn.ipynb)).
# - **A network that learns from trees** beat a plain network on the houses. It was level with the
#   trees on their 33 numbers, and above it is just ahead of them on all 73 columns
#   ([lesson 20](20_deepgbm.ipynb)).
# - **DeepGBM, updated weekly** on groceries, beat frozen trees, and trees that were fitted again on
#   the last four weeks. It tied with trees that were fitted again on all the rows, for far less
#   work. But it also tied with the GBDT's own, still cheaper update
#   ([lesson 21](21_learning_online.ipynb)).
# - **A tree for each category** improved on the embeddings alone, for film ratings. It trailed a
#   GBDT on the flights ([lesson 22](22_gbcent.ipynb)).
# - **Taking a trend off the target** paid on Texan prices. The flights have none, and gained
#   nothing from their order in time ([lesson 11](11_later_rows.ipynb)).
#
# No model wins everywhere, and most leads are a few per cent. A leak, a wrong split or a missing
# feature will cost you more than the choice of model. [The benchmarks](../docs/benchmarks.md)
# repeat this contest on about thirty tables, beside other libraries.
#
# ### Beyond this book
#
# You will meet other names, and you now have the parts to understand them.
#
# - **XGBoost, LightGBM and CatBoost** are the booster of lessons 2 to 7.
#   [Their parameters](../docs/other-libraries.md) mostly have a twin here.
# - **DeepFM, DCN and DLRM** predict clicks from embeddings, products of them and an MLP, as in
#   lesson 17.
# - **RealMLP and TabM** are MLPs with well-chosen inputs and training. TabM averages many in one,
#   as a forest does with trees.
# - **The FT-Transformer** gives every cell an embedding, and lets each cell draw on the others,
#   through a layer called attention.
# - **TabPFN** is one large network that was trained beforehand, on made-up tables. It reads your
#   training rows as its input, and takes no gradient steps on them.
#
# The networks among these are written with automatic differentiation, which computes the same
# backward passes as ours ([lesson 12](12_backprop_by_hand.ipynb)). Several do as well as boosted
# trees or better, above all on small tables, though usually at a higher cost. We have not run them
# in this book. Give them the same contest.
#
# ## Summary
#
# - Start with boosted trees, beside a simple model.
# - Where users meet items, try embeddings, and GB-CENT to add the numbers.
# - Where rows drift, keep learning. If fitting again costs too much, update the GBDT, and on a
#   large stream try DeepGBM beside it.
# - Let held-out rows decide, split as in real use, and count a small lead as a tie.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** A bank has 5,000 loans with 30 columns, and 3% of them failed. It will fit a model
# once a year, and must give reasons for a refusal. What do you try, and how do you judge it?

# %% [markdown] tags=["answer"]
# A GBDT, beside a linear model. There are no ids and no stream, so neither paper has anything to
# offer. With 150 failures the noise is large, so cross-validate, in time order if the loans have
# dates. Judge by the log loss, check the calibration, and take the cut-off from the costs. Shapley
# values give the reasons, and a monotone constraint keeps them sensible. If the two models tie,
# take the linear one.

# %% [markdown]
# **Exercise 2.** A site shows 50 million advertisements a day. New ones appear every hour, and the
# logs must be deleted after a week. What do you try?

# %% [markdown] tags=["answer"]
# This is the case for which DeepGBM was made: many ids, fast drift, and no way to keep the rows.
# Score each hour before learning it. Its rivals are a linear model or an FM that is updated in the
# same way, and trees that are fitted on the last few days.

# %% [markdown]
# **Exercise 3.** Models that err differently can be averaged, as in lesson 4. Does the mean of the
# GBDT and GB-CENT beat both on the films?

# %% [markdown] tags=["answer"]
# It is a little ahead of GB-CENT, the better of the two, though only at the edge of the noise. The
# two models err much alike, so there is little variance to average away. But a mean of good models
# seldom does harm, and it is how most competitions are won. The price is two models to keep
# running.

# %% tags=["answer"]
X, y, n_train, told = tables["films"]
both = [contestants(told)[name].fit(X[:n_train], y[:n_train]) for name in ("GBDT", "GB-CENT")]
of_trees, of_gbcent = (model.predict(X[n_train:]) for model in both)
of_mean = (of_trees + of_gbcent) / 2
change, error = lesson8.mean_and_error(
    (of_mean - y[n_train:]) ** 2 - (of_gbcent - y[n_train:]) ** 2
)
print(f"the mean's squared error, less GB-CENT's: {change:+.4f} ± {error:.4f}")

# %% tags=["check"]
assert -4 * error < change < 0

# %% [markdown]
# ## Further reading
#
# - Duncan McElfresh and others, *When Do Neural Nets Outperform Boosted Trees on Tabular Data?*
#   (2023), compares many models on many tables.
# - Yury Gorishniy and others, *Revisiting Deep Learning Models for Tabular Data* (2021), introduces
#   the FT-Transformer.
# - Noah Hollmann and others, *Accurate predictions on small data with a tabular foundation model*
#   (2025), describes TabPFN.
