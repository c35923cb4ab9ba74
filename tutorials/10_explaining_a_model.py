# %% [markdown]
# # 10. Explaining a model
#
# **The question.** Anyone can read one small tree, but nobody can read the sum of a hundred. Yet
# people will ask. Which features does the model rely on? What does it make of a house's age? And
# why did *this* house get *that* price? These are three different questions, and each has its own
# tool.
#
# **This lesson assumes** the list of nodes of [lesson 1](01_tables_trees_and_losses.ipynb), the
# gain of [lesson 3](03_one_split_one_tree.ipynb), and the booster of [lesson 5](05_boosting.ipynb).

# %%
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from tinygbm import GBDTRegressor
from tinygbm.tabular import rmse
from tinygbm_lab.data import load_houses
from tinygbm_lab.experiments import permutation_importance
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Sharing out one prediction
#
# We begin with the last question, which is the hardest. Here is a model on paper. It knows whether
# a house is large and whether it is new, and the four kinds of house are equally common.
#
# | price | old | new |
# | --- | --- | --- |
# | small | 100 | 140 |
# | large | 180 | 300 |
#
# Knowing nothing about a house, we would expect the mean price, 180. That is the *baseline*. A
# large new house gets 300. How much of the extra 120 is due to its size, and how much to its age?
#
# Let us learn the two facts one at a time, and watch our expectation move.
#
# ![Two orders in which to learn that a house is large and new](figures/shapley_orders.svg)
#
# Along the top we first learn that the house is large. We then expect the mean of 180 and 300,
# which is 240, so the size has added 60. Learning that it is new adds the other 60. Along the
# bottom we learn the age first, and expect 220. Now the age has added only 40, and the size
# adds 80.
#
# The answer depends on the order, because the two features interact: being new is worth more in a
# large house. No order is the right one, so we take the mean over all of them. The size gets 70,
# and the age 50. These are the *Shapley values*, after Lloyd Shapley, who proposed them for sharing
# a team's winnings among its players. When they explain a prediction, they are also called *SHAP
# values*.
#
# In symbols, let $v(S)$ be the prediction that we expect when we know only the features in the set
# $S$. There are $d! = 1 \cdot 2 \cdots d$ orders of $d$ features. In one of them, let $B$ be the
# set of the features that come before feature $j$. Its Shapley value $\phi_j$ (phi) is
#
# $$
# \phi_j = \frac{1}{d!} \sum_{\text{orders}} \big( v(B \text{ with } j) - v(B) \big) .
# $$
#
# In every order, the steps lead from the baseline to the prediction. So their means do too: **the
# baseline and the Shapley values add up to the prediction**. And a feature that the model ignores
# never moves the expectation, so it gets 0.
#
# ### What a tree expects
#
# It remains to find $v(S)$ for a real model. For a tree there is a natural way. Walk down from the
# root. At a split on a known feature, go where the row goes. At a split on an unknown one, go both
# ways, and weigh the two results by the numbers of training rows that went each way. For a booster,
# add up what its trees expect.
#
# ## Building it
#
# We fit a booster on four features of the houses, so that there are only 24 orders.
# `trees_to_dataframe` lists the nodes as in lesson 1, now with a column that says to which tree
# each belongs. pandas's `groupby` parts the lines of a frame by the values of a column.

# %%
houses, price = load_houses()
features = ["living_area", "year_built", "basement_area", "lot_area"]
X = houses[features]
X_train, y_train = X[:2000], price[:2000]
X_test, y_test = X[2000:], price[2000:]


def fit_booster(X):
    model = GBDTRegressor(n_estimators=100, learning_rate=0.1, early_stopping_rounds=None)
    return model.fit(X, y_train)


model = fit_booster(X_train)
nodes = model.trees_to_dataframe()
trees = [of_one_tree.to_dict("records") for _, of_one_tree in nodes.groupby("tree")]

# %% [markdown]
# `expected` is the walk. It calls itself for a node's children, and so works its way down to the
# leaves.


# %%
def expected(tree, node, row, known):
    if pd.isna(node["feature"]):  # a leaf
        return node["value"]
    left, right = tree[node["left"]], tree[node["right"]]
    if node["feature"] in known:
        child = left if row[node["feature"]] <= node["threshold"] else right
        return expected(tree, child, row, known)
    from_left = left["count"] * expected(tree, left, row, known)
    from_right = right["count"] * expected(tree, right, row, known)
    return (from_left + from_right) / node["count"]


# %% [markdown]
# The Shapley values follow the formula. Many orders pass through the same set, so we put `@cache`
# above `v`, which makes Python remember its answers. A `frozenset` is a set that cannot change,
# which the cache needs.


# %%
def shapley_values(row):
    @cache
    def v(known):
        return y_train.mean() + sum(expected(tree, tree[0], row, known) for tree in trees)

    orders = list(permutations(features))
    values = dict.fromkeys(features, 0.0)
    for order in orders:
        before = frozenset()
        for feature in order:
            after = before | {feature}
            values[feature] += (v(after) - v(before)) / len(orders)
            before = after
    return pd.Series({"(baseline)": v(frozenset()), **values})


house = X_test[:1]
ours = shapley_values(house.iloc[0])
theirs = model.explain(house).iloc[0]
print(f"prediction {model.predict(house)[0]:.2f}, sum of our values {ours.sum():.2f}")
table = pd.DataFrame({"the house": house.iloc[0], "ours": ours, "the library's": theirs})
print(table.round(2).to_string(na_rep=""))

# %% tags=["check"]
assert np.allclose(ours, theirs[ours.index], atol=1e-3)
assert np.isclose(ours.sum(), model.predict(house)[0], atol=1e-3)

# %% [markdown]
# Each line says how many thousands of dollars that fact moves this house's price away from the
# baseline. The library's `explain` gives the same numbers.
#
# ### Which features does the model rely on?
#
# One answer comes free with the fit: add up the gains of each feature's splits. This is the *gain
# importance*. But it is measured on the training rows, so it also rewards a feature for fitting
# noise.
#
# The *permutation importance* asks new rows. It shuffles one column, which cuts that column's link
# with the target, and sees how far the error rises.


# %%
def rise_when_shuffled(model, X, y, column):
    shuffled = X.copy()
    shuffled[column] = np.random.default_rng(0).permutation(X[column])
    return rmse(y, model.predict(shuffled)) - rmse(y, model.predict(X))


# %% [markdown]
# ### What does it make of one feature?
#
# Give every house the same year, leave its other features as they are, and take the mean
# prediction. Doing so for one year after another draws a curve, the *partial dependence* of the
# prediction on that feature. A frame's `assign` makes a copy in which a column is set anew.


# %%
def partial_dependence(model, X, column, values):
    return np.array([model.predict(X.assign(**{column: value})).mean() for value in values])


# %% [markdown]
# ## The library's code
#
# With 20 features there would be a million sets, and far more orders. But a leaf depends only on
# the few features along its own path, so the sum can be worked out leaf by leaf. That method,
# *TreeSHAP*, is exact and quick, and is in [shap.py](../tinygbm/explain/shap.py). For a classifier,
# the values add up to the log-odds.
#
# The gain importances are an estimator's `feature_importances_`. The permutation importance needs
# nothing but predictions, so it works for any model. The library's shuffles three times, and takes
# the mean:

# %%
show_source(permutation_importance)

# %% [markdown]
# ## On real data
#
# On the left is the partial dependence on the year. On the right, each dot is a test house, at the
# Shapley value of its own year.

# %%
years = np.arange(1880, 2011)
curve = partial_dependence(model, X_test, "year_built", years)
values = model.explain(X_test)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3), layout="constrained")
left.plot(years, curve)
left.set(xlabel="year built", ylabel="mean predicted price")
dots = right.scatter(
    X_test["year_built"], values["year_built"], 8, X_test["living_area"], vmax=2500
)
right.set(xlabel="year built", ylabel="Shapley value of the year")
figure.colorbar(dots, label="living area")
# Plot: The predicted price rises with the year in which a house was built, most steeply at the end.
# The Shapley values do the same, and for new houses they are highest where the living area is
# large.
plt.show()

# %% tags=["check"]
recent = X_test["year_built"] > 2000
assert values["year_built"][recent].corr(X_test["living_area"][recent]) > 0.4
assert curve[-1] > curve[40] + 50

# %% [markdown]
# Both say that newer houses cost more. The dots say something further. Among the newest houses, the
# year is worth most for the large ones, whose dots are yellow. That is the interaction of our paper
# example, in real prices. The curve has averaged it away.
#
# Now for the importances, with a trap. We add a column of random numbers, and fit again. As a third
# measure, we take the mean size of each feature's Shapley values.

# %%
with_noise = X.assign(noise=np.random.default_rng(0).random(len(X)))
noisy_model = fit_booster(with_noise[:2000])
new_rows = with_noise[2000:]

importances = pd.DataFrame(index=with_noise.columns)
importances["share of the gain"] = noisy_model.feature_importances_
importances["mean |Shapley value|"] = noisy_model.explain(new_rows).abs().mean()
importances["rise of the RMSE"] = [
    rise_when_shuffled(noisy_model, new_rows, y_test, column) for column in with_noise
]
importances.round(2)

# %% tags=["check"]
assert (importances.idxmin() == "noise").all() and (importances.loc["noise"][:2] > 0.005).all()
assert (
    importances["rise of the RMSE"]["noise"]
    < 0.2
    < 1
    < importances["mean |Shapley value|"]["noise"]
)

# %% [markdown]
# All three put the noise last. But its Shapley values are over a thousand dollars in size. They are
# not wrong: the model does use that column, and they report it faithfully. Only the last measure
# looks at the true prices of new rows, and it shows that the column does not help at all. (A rise
# below 0 means that shuffling happened to help.)
#
# ### What an explanation does not say
#
# All these tools describe the model, and not the world. If bigger basements go with better
# building, the model credits the basement, yet digging one will not add that much to a price.
# Telling what an action would *cause* needs an experiment, or knowledge from outside the table.
#
# Shuffling a column, or setting it to one value, also makes up houses that do not exist, such as a
# cottage with the basement of a mansion. The model has never been taught about those. So trust
# these tools least where features are closely related. Exercise 3 shows the extreme case.
#
# ## Summary
#
# - A feature's Shapley value is how far it moves the expected prediction, averaged over all orders
#   of learning the features. With the baseline, the values add up to the prediction.
# - The gain says what the model used in training. Permutation on new rows says what helps.
# - Partial dependence shows a feature's mean effect, and hides its interactions.
# - An explanation is about the model. It does not tell causes.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** In the model on paper, find the Shapley values of a small new house.

# %% [markdown] tags=["answer"]
# Learning "small" first takes us from 180 to 120, and "new" then adds 20. Learning "new" first adds
# 40, and "small" then takes off 80. So the size gets $-70$, and the age $+30$. With the baseline
# they make 140. The age is worth less here than the 50 of the large house.

# %% [markdown]
# **Exercise 2.** In a sum of stumps no features interact. What becomes of the orders?

# %% [markdown] tags=["answer"]
# Each stump reads one feature. So learning a feature moves only its own stumps, and by the same
# amount whatever else is known. All orders agree, and the Shapley value is what those stumps give
# the row, less what they give on average.

# %% [markdown]
# **Exercise 3.** Add the living area once more, in square metres. Let each tree draw half of the
# features, with `colsample_bytree=0.5`. What happens to the importance of the living area?

# %% [markdown] tags=["answer"]
# The trees use now one twin and now the other, so the credit is divided. With one of them shuffled,
# the other still tells part of the truth, and each looks far less important than the area is. To
# judge related columns, shuffle them together.

# %% tags=["answer"]
twins = X.assign(square_metres=0.0929 * X["living_area"])
twin_model = GBDTRegressor(n_estimators=100, colsample_bytree=0.5, early_stopping_rounds=None)
twin_model.fit(twins[:2000], y_train)
alone = rise_when_shuffled(model, X_test, y_test, "living_area")
shared = permutation_importance(twin_model, twins[2000:], y_test)
print(f"living_area, with no twin: {alone:.1f}")
print(shared[["living_area", "square_metres"]].round(1).to_string())

# %% tags=["check"]
assert shared[["living_area", "square_metres"]].max() < 0.6 * alone

# %% [markdown]
# **Exercise 4.** A model of late flights gives nearly all of its importance to one column, and its
# test AUC is 0.99. What would you check?

# %% [markdown] tags=["answer"]
# Whether that column is known before the flight leaves. One feature that explains nearly everything
# is the usual sign of a leak, such as the real time of departure. Test rows do not reveal it,
# because they have the same leak. Finding such mistakes is among the best uses of an explanation.

# %% [markdown]
# ## Further reading
#
# - Scott Lundberg and Su-In Lee, *A Unified Approach to Interpreting Model Predictions* (2017),
#   introduced SHAP values.
# - Scott Lundberg and others, *From local explanations to global understanding with explainable AI
#   for trees* (2020), describes TreeSHAP.
# - Christoph Molnar, *Interpretable Machine Learning*, is a book on all these tools and their
#   limits.
