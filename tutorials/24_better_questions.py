# %% [markdown]
# # 24. Better questions
#
# **The question.** Our trees always ask the very best question of the form "is this feature at most
# that threshold?". It is hard to see what could beat the very best. Yet on a table of measurements,
# a booster can often be made clearly better, just by changing which questions it may ask. How?
#
# We shall meet three changes. The first takes most of the thresholds away, the second adds new
# features, and the third lets many classes share one search. The library's estimator uses them at
# its defaults, where they suit the table. But they make single trees weaker, and need many rounds
# to pay. So if you allow it fewer than 500 rounds, as we shall to save time, it leaves them off
# unless you ask.
#
# **This lesson assumes** the gain of [lesson 3](03_one_split_one_tree.ipynb), and the boosting loop
# and the softmax of [lesson 5](05_boosting.ipynb). You can read it straight after those.

# %%
import numpy as np
from matplotlib import pyplot as plt

from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.departures.pairs import Pair, with_pairs
from tinygbm.departures.random_thresholds import keep_random_thresholds
from tinygbm.departures.shared_splits import blend
from tinygbm.tabular import rmse
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Two things that trees draw badly
#
# A tree's prediction is flat within each leaf, and jumps at each threshold. So where the truth is a
# smooth slope, a tree can only build a staircase.
#
# ![Steps for a slope, and for a slanted border](figures/staircases.svg)
#
# The left panel shows the trouble with always taking the best threshold. Noise makes some places
# look better than they are, and the noise is the same in every round. So tree after tree returns to
# those places, and the sum has a few tall steps. If each tree must choose among a few *random
# thresholds*, the steps fall all over, and many low steps make a good slope. The idea is best known
# from *extra trees*.
#
# The right panel has two features, and the truth changes along a slanted line. A split reads one
# feature, so its border runs straight up or straight across. It takes many splits to follow the
# slant, and each must be learnt from the few rows near it. If the difference of the two features
# were itself a feature, one split would do. We call the sum or the difference of two features a
# *pair*. A split on it is known as an *oblique split*.
#
# ### Four rows on paper
#
# Four households have an income and a rent. Two of them, with $y = 1$, can save.
#
# | income | rent | income − rent | $y$ |
# | --- | --- | --- | --- |
# | 2 | 1.5 | 0.5 | 0 |
# | 3 | 1 | 2 | 1 |
# | 4 | 3.5 | 0.5 | 0 |
# | 5 | 3 | 2 | 1 |
#
# Under the squared loss, the starting score is $1/2$. So $g$ is $+1/2$ or $-1/2$, every $h$ is 1,
# and $G = 0$. With $\lambda = 0$, a split's gain is $\frac12 (G_L^2 / H_L + G_R^2 / H_R)$.
#
# In the order of income, the targets run 0, 1, 0, 1. The best that a split can do is to cut off one
# row, which gains $\frac12 (0.5^2 / 1 + 0.5^2 / 3) = 1/6$. The rent is no better. In the order of
# the difference they run 0, 0, 1, 1, and the middle split gains
# $\frac12 (1^2 / 2 + 1^2 / 2) = 1/2$, which is all the loss that there is.
#
# ## Building it
#
# Both ideas show with stumps, so we need no whole grower. This function gives the gain of each of
# some thresholds of one feature, by the formula of lesson 3. With $h = 1$, each $H$ is a count.


# %%
def gains_of(x, g, thresholds):
    goes_left = x <= thresholds[:, None]  # (thresholds, rows)
    g_left = goes_left @ g
    h_left = goes_left.sum(axis=1)
    g_right = g.sum() - g_left
    h_right = len(g) - h_left
    return 0.5 * (g_left**2 / h_left + g_right**2 / h_right - g.sum() ** 2 / len(g))


income = np.array([2, 3, 4, 5])
rent = np.array([1.5, 1, 3.5, 3])
g = 0.5 - np.array([0, 1, 0, 1])
best_gains = []
for name, x in [("income", income), ("rent", rent), ("income - rent", income - rent)]:
    best_gains.append(gains_of(x, g, np.unique(x)[:-1]).max())
    print(f"{name:13} gains at most {best_gains[-1]:.3f}")

# %% tags=["check"]
assert np.allclose(best_gains, [1 / 6, 1 / 6, 1 / 2])

# %% [markdown]
# ### Random thresholds
#
# Here is a booster of stumps on one feature. It knows each threshold midway between two
# neighbouring values. With `n_tried`, a round may use only that many of them. It keeps the scores
# of some new points beside those of the training rows, so that we can draw what it has learnt.


# %%
def boost_stumps(x, y, x_new, n_rounds, n_tried=None):
    rng = np.random.default_rng(0)
    values = np.unique(x)
    every_threshold = (values[:-1] + values[1:]) / 2
    scores = np.full(len(x), y.mean())
    new_scores = np.full(len(x_new), y.mean())

    for _ in range(n_rounds):
        g = scores - y
        tried = every_threshold if n_tried is None else rng.choice(every_threshold, n_tried)
        threshold = tried[gains_of(x, g, tried).argmax()]

        left_weight = -g[x <= threshold].mean()
        right_weight = -g[x > threshold].mean()
        scores += 0.1 * np.where(x <= threshold, left_weight, right_weight)
        new_scores += 0.1 * np.where(x_new <= threshold, left_weight, right_weight)
    return new_scores


# %% [markdown]
# We make up 100 noisy rows around a straight line. Since we know the truth, we can measure each
# model's distance from it. The two kinds learn at different speeds, so to be fair, each gets the
# number of rounds that suits it best.

# %%
rng = np.random.default_rng(0)
x = rng.uniform(0, 1, 100)
y = 3 * x + rng.normal(0, 0.5, 100)
grid = np.linspace(0, 1, 400)

figure, ax = plt.subplots(figsize=(8, 3.8), layout="constrained")
ax.plot(x, y, ".", color="0.75", label="training rows")
ax.plot(grid, 3 * grid, "k--", label="the truth")
distances = {}
for name, n_tried in [("the best threshold", None), ("one random threshold", 1)]:
    fits = [boost_stumps(x, y, grid, n, n_tried) for n in (20, 30, 45, 70, 100, 150, 220)]
    best_fit = min(fits, key=lambda fit: rmse(3 * grid, fit))
    distances[name] = rmse(3 * grid, best_fit)
    print(f"{name:20} RMSE from the truth {distances[name]:.3f}")
    ax.plot(grid, best_fit, label=name)
ax.set(xlabel="x", ylabel="y")
ax.legend()
# Plot: Noisy rows around a straight line. The greedy booster follows it in a few tall steps, and
# the random one in many small steps, which stay closer.
plt.show()

# %% tags=["check"]
assert distances["one random threshold"] < 0.85 * distances["the best threshold"]

# %% [markdown]
# The greedy booster has long flat stretches and tall jumps. The random one has many small steps,
# and stays closer to the line. Only the place of each step was left to chance: its height still
# came from the gradients.
#
# With several features, each offers its few random thresholds, and the best offer wins as before.
# So the tree still finds out which features matter.
#
# ### Pairs
#
# Income and rent were in the same unit. Most columns are not, and the difference of a length in
# metres and a weight in tonnes would be little more than the length. So we first give the second
# feature the spread of the first. With $\sigma$ for a standard deviation, the two pairs of $x_1$
# and $x_2$ are
#
# $$
# x_1 + \frac{\sigma_1}{\sigma_2} \, x_2
# \qquad \text{and} \qquad
# x_1 - \frac{\sigma_1}{\sigma_2} \, x_2 .
# $$
#
# These are the two diagonals. A true border will rarely lie exactly along one, but with four
# directions in place of two, one of them is always near. The cell makes up a slanted border, and
# finds the share of the loss that the best stump removes, for each of the four.

# %%
numbers = rng.normal(size=(400, 2)) * [1000, 2]
y = (numbers[:, 0] / 1000 - 0.8 * numbers[:, 1] / 2 > 0).astype(float)
g = y.mean() - y

weight = numbers[:, 0].std() / numbers[:, 1].std()
features = {
    "first": numbers[:, 0],
    "second": numbers[:, 1],
    "sum": numbers[:, 0] + weight * numbers[:, 1],
    "difference": numbers[:, 0] - weight * numbers[:, 1],
}
shares = {}
for name, x in features.items():
    shares[name] = gains_of(x, g, np.unique(x)[:-1]).max() / (0.5 * g @ g)
    print(f"{name:10} {shares[name]:.0%}")

theirs = with_pairs(numbers, [Pair(0, 1, weight), Pair(0, 1, -weight)])
print("the library makes the same:", np.allclose(theirs.T, list(features.values())))

# %% tags=["check"]
assert shares["difference"] > 1.7 * max(shares["first"], shares["second"], shares["sum"])
assert np.allclose(theirs.T, list(features.values()))

# %% [markdown]
# ### Shared splits
#
# With $K$ classes, lesson 5 grew $K$ trees in every round, and each searched for its own splits.
# But a question that tells the letter O from the letter X is of use to both classes. So let us
# search once, and give every class a copy of that tree with leaf weights of its own.
#
# The search needs one $g$ and one $h$ for each row, and a row has $K$ of each. Their sum is no
# good: a row's $g_k = p_k - y_k$ add up to $1 - 1 = 0$. Instead we draw a random number $w_k$ for
# each class, and ask what happens if each score $s_k$ moves by $t \, w_k$. By the Taylor expansion
# of lesson 3, taken for each class alone, the loss changes by about
#
# $$
# \begin{aligned}
# & \sum_k \Big( g_k \, t w_k + \tfrac12 h_k \, (t w_k)^2 \Big) \\
# & = t \sum_k w_k g_k + \tfrac12 t^2 \sum_k w_k^2 h_k .
# \end{aligned}
# $$
#
# That is our usual parabola in one number, $t$. So the *blend* $g = \sum_k w_k g_k$ and
# $h = \sum_k w_k^2 h_k$ can go to the usual grower. It finds splits that part the classes with a
# high $w_k$ from those with a low one, and the next round draws other $w_k$.

# %%
n_classes, n_rows = 4, 6
p = rng.dirichlet(np.ones(n_classes), n_rows).T  # some probabilities: (classes, rows)
one_hot = np.eye(n_classes)[rng.integers(n_classes, size=n_rows)].T
g, h = p - one_hot, p * (1 - p)

w = np.random.default_rng(1).normal(size=n_classes)
w = (w - w.mean()) / w.std()  # a shift of all the scores alike would change no probability
ours = np.column_stack([w @ g, w**2 @ h])

theirs = blend(np.stack([g, h], axis=2).astype(np.float32), np.random.default_rng(1))
print("largest difference from the library's:", np.abs(ours - theirs).max())

# %% tags=["check"]
assert np.allclose(ours, theirs, atol=1e-5) and np.allclose(g.sum(axis=0), 0)

# %% [markdown]
# ## The library's code
#
# The three are in the folder `tinygbm/departures`, and the method calls each at one place.

# %%
show_source(keep_random_thresholds)

# %% [markdown]
# `left` is the table of running sums from lesson 2, with a column for each threshold. Our draws
# were independent, and could all fall close together. The library draws one number, `luck`, and
# spaces the thresholds evenly from there, so every part of the feature's range gets an offer. It
# always keeps the last threshold too, which asks only whether the value is missing. The mark
# `@kernel` has the function compiled, and changes nothing in its meaning.

# %%
show_source(with_pairs, blend)

# %% [markdown]
# A table with 100 numeric columns has 9,900 sums and differences, so the library must choose. In
# [pair_search.py](../tinygbm/departures/pair_search.py), a small booster first picks the eight most
# useful columns. A second one gets all their pairs, and the twelve that gain most are kept. A
# needless feature is one more chance to fit noise, so the validation rows have the last word: the
# pairs stay only if a quick fit with them beats one without by 1%.
#
# ## On real data
#
# The weather columns of the flights are measurements, with smooth laws among them. We predict the
# humidity from the other readings, with each addition off and on. An hour's weather is repeated for
# all its flights, so we drop the repeats first.

# %%
X, _, _ = load_flights()
weather = X[["temp", "dewp", "humid", "pressure", "wind_speed"]].dropna().drop_duplicates()
weather = weather.sample(4000, random_state=0)
humidity = weather.pop("humid")
quick = {"n_estimators": 400, "learning_rate": 0.1, "verbose": False}

errors = {}
for n_thresholds, n_pairs in [(0, 0), (3, 0), (0, 4), (3, 4)]:
    model = GBDTRegressor(**quick, n_thresholds=n_thresholds, n_pairs=n_pairs)
    model.fit(weather[:1000], humidity[:1000])
    errors[n_thresholds, n_pairs] = rmse(humidity[1000:], model.predict(weather[1000:]))
    print(f"n_thresholds={n_thresholds}, n_pairs={n_pairs}: {errors[n_thresholds, n_pairs]:.2f}")
print("the first question is about:", model.trees_to_dataframe()["feature"][0])

# %% tags=["check"]
assert errors[3, 0] < errors[0, 0] and errors[0, 4] < 0.7 * errors[0, 0]
assert {"temp", "dewp", "-"} < set(model.trees_to_dataframe()["feature"][0].split())

# %% [markdown]
# Both lower the test RMSE, and the pairs by far the most. The search has found a law of physics:
# air is humid when its temperature is close to its dew point, `dewp`.
#
# This table suits the additions well. Where the truth really has sharp steps, or the noise drowns
# everything, they gain nothing, and sometimes they lose a little.
# [The benchmarks](../docs/benchmarks.md#what-the-departures-are-worth) measure each on thirteen
# tables.
#
# For shared splits we need many classes, so we guess the month from the weather. We count the
# searches that each fit makes in its kept rounds.

# %%
X, _, month = load_flights()
readings = X[["temp", "dewp", "pressure", "wind_speed"]].assign(month=month).drop_duplicates()
readings = readings.sample(5000, random_state=0)
months = readings.pop("month").to_numpy()

losses, searches = {}, {}
for shared in (False, True):
    model = GBDTClassifier(n_estimators=300, shared_splits=shared, verbose=False)
    model.fit(readings[:2000], months[:2000])
    chances = model.predict_proba(readings[2000:])[np.arange(3000), months[2000:] - 1]
    losses[shared] = -np.log(chances).mean()
    searches[shared] = model.n_estimators_ * (1 if shared else 12)
    print(f"shared_splits={shared}: log loss {losses[shared]:.3f}, {searches[shared]} searches")

# %% tags=["check"]
assert losses[True] < 1.01 * losses[False] and searches[True] < searches[False] / 4

# %% [markdown]
# Sharing is at least as accurate here, with a small part of the searches. A class cannot steer the
# splits towards its own noise, which is the same kind of gain as that of random thresholds.
#
# ## Summary
#
# - The best split on the training rows owes something to their noise. Trying only a few random
#   thresholds spreads the steps out, and follows a smooth truth better.
# - A pair, the sum or the difference of two features, turns a slanted border into one split.
# - Many classes can share one search, on a random blend of their gradients.
# - None helps on every table, so measure, and let validation rows choose where they can.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** Which truth should suit the best threshold better than a random one? Try it.

# %% [markdown] tags=["answer"]
# One with a real jump. The greedy booster finds the jump in its first round. The random one must
# wait for a lucky draw, and meanwhile smears the jump over its neighbourhood. This is why the
# library tries three thresholds and not one. It helps too that a deep node holds few bins, so that
# a later split can make a rough one exact.

# %% tags=["answer"]
x = np.random.default_rng(0).uniform(0, 1, 100)
y = 3.0 * (x > 0.5) + np.random.default_rng(1).normal(0, 0.5, 100)
jump_errors = [rmse(3.0 * (grid > 0.5), boost_stumps(x, y, grid, 60, n)) for n in (None, 1)]
print(f"the best threshold: {jump_errors[0]:.2f}, a random one: {jump_errors[1]:.2f}")

# %% tags=["check"]
assert jump_errors[0] < jump_errors[1]

# %% [markdown]
# **Exercise 2.** A table has the distance and the duration of each journey, and what matters is
# their ratio, the speed. Why does no pair give the trees that ratio, and what could you do to the
# two columns so that one nearly does?

# %% [markdown] tags=["answer"]
# The rows of equal speed lie on lines through the origin, each with another slant, while all the
# borders of one pair are parallel. Take logarithms: the log of a ratio is the difference of the
# logs. The pair weights one log by $\sigma_1 / \sigma_2$, so it is the ratio only if their spreads
# are alike, as they will be if most journeys have similar speeds. The trees lose nothing by the
# logs, since a split needs only the order of a feature's values.

# %% [markdown]
# **Exercise 3.** Show that with two classes, the blend adds nothing new. Take $w = (1, -1)$.

# %% [markdown] tags=["answer"]
# The two gradients add up to 0, so $g_2 = -g_1$, and $h_2 = h_1$ because $p_2 = 1 - p_1$. The blend
# is then $g = 2 g_1$ and $h = 2 h_1$. With $\lambda = 0$ that doubles every gain, and so picks the
# same splits. The only other $w$ with mean 0 and spread 1 is $(-1, 1)$, and a gain does not see the
# sign of $g$.

# %% [markdown]
# ## Further reading
#
# - Pierre Geurts, Damien Ernst and Louis Wehenkel, *Extremely randomized trees*, 2006. It draws
#   thresholds at random, for trees that are averaged.
# - Leonid Iosipoi and Anton Vakhrushev, *SketchBoost: Fast Gradient Boosted Decision Tree for
#   Multioutput Problems*, 2022. It compares ways to blend the gradients of many outputs.
