# %% [markdown]
# # 25. Ranges, amounts and constraints
#
# **The question.** So far a booster has told us the mean of a number. Often we want something else.
# A traveller wants a range: "eight times in ten, it is between this and that". An insurer has costs
# that are mostly 0 and sometimes huge. A bank must promise that a higher income never lowers a
# score. How do we get such answers from the same trees?
#
# The first two need only another loss, and the third a rule for the leaves. On the way we shall
# find a loss for which our leaf weight, $-G / (H + \lambda)$, fails completely, and learn what to
# do then.
#
# **This lesson assumes** the leaf weight of [lesson 3](03_one_split_one_tree.ipynb) and the
# boosting loop of [lesson 5](05_boosting.ipynb). You can read it straight after those.

# %%
import numpy as np
from matplotlib import pyplot as plt

from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.departures.monotone import bound_children
from tinygbm.losses import QuantileLoss
from tinygbm.units import free_of_units
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## A loss chooses what is predicted
#
# ![Three losses, as functions of the error](figures/three_losses.svg)
#
# The best constant is where the gradients of all rows add up to 0. Under the squared loss, a row
# pulls on the score $s$ with its whole error, $g = s - y$, and the pulls balance at the mean. So a
# single wild target can drag the score anywhere.
#
# Under the *absolute loss*, $|s - y|$, every row pulls with the same force: $g$ is $+1$ if the
# score is too high, and $-1$ if it is too low. These balance when as many targets lie above as
# below, which is at the median.
#
# Now tilt it. Choose a number $\alpha$ (alpha) between 0 and 1. The *pinball loss* charges $\alpha$
# for each unit that the score is too low, and $1 - \alpha$ for each that it is too high:
#
# $$
# l = \begin{cases}
# \alpha \, (y - s) & \text{if } s < y , \\
# (1 - \alpha) (s - y) & \text{otherwise} .
# \end{cases}
# $$
#
# Let $q$ be the share of the targets below $s$. Each of those has $g = 1 - \alpha$, and each of the
# others has $g = -\alpha$. So the mean gradient is
#
# $$
# q \, (1 - \alpha) - (1 - q) \, \alpha = q - \alpha ,
# $$
#
# which is 0 when $q = \alpha$. The best score is the $\alpha$-*quantile*: the value with that share
# of the targets below it. Two models, for $\alpha = 0.1$ and $0.9$, thus give a *prediction
# interval* that should hold eight targets in ten. The share that it really holds is its *coverage*.
#
# ### Five rows on paper
#
# Five journeys took 10, 11, 12, 14 and 53 minutes. Their mean is 20, which is like none of them,
# and their median is 12. For $\alpha = 0.7$, the summed pinball loss at $s = 14$ is
# $0.3 \times (4 + 3 + 2) + 0.7 \times 39 = 30$. At 13 it is 30.5, and at 15 it is 30.5 too. The
# cell tries every whole number.

# %%
minutes = np.array([10.0, 11, 12, 14, 53])
candidates = np.arange(61.0)
errors = candidates[:, None] - minutes  # s − y: (candidates, rows)

summed = {
    "squared": (0.5 * errors**2).sum(axis=1),
    "absolute": np.abs(errors).sum(axis=1),
    "pinball": np.where(errors < 0, -0.7 * errors, 0.3 * errors).sum(axis=1),
}
for name, losses in summed.items():
    print(f"the {name} loss is least at {candidates[losses.argmin()]}")

# %% tags=["check"]
assert [losses.argmin() for losses in summed.values()] == [20, 12, 14]
assert np.allclose(summed["pinball"][13:16], [30.5, 30, 30.5])

# %% [markdown]
# ### Where Newton's step fails
#
# In lesson 3 we replaced the loss by a parabola, and went to its lowest point, $-G / H$. That is
# known as *Newton's step*.
#
# The pinball loss is made of straight lines, so its $h$ is 0, and $-G / H$ means nothing. We could
# pretend that every $h$ is 1. A leaf's weight is then minus its mean gradient, which is never more
# than 1 in size. For house prices in dollars, a thousand trees would move the score by less than a
# thousand dollars. For the same prices in millions, each step would be wild. The gradient says
# which way to go, but it does not know how far.
#
# So we divide the work. The tree is grown with $h = 1$, which gathers the rows that want to go the
# same way. Then we throw its weights away, and ask for each leaf: which step gives these rows the
# least loss? That is the question of the best constant again, now for the *residuals* $y - s$. The
# answer is their $\alpha$-quantile, and it is in the target's own unit.
#
# ## Building it
#
# We make up prices whose spread grows with the size of the house. To grow each tree we borrow the
# library. One round of the squared loss on the target $-g$ is just a tree with $h = 1$, and `apply`
# tells us each row's leaf.

# %%
rng = np.random.default_rng(0)
size = rng.integers(40, 200, (2000, 1)).astype(float)
price = 3000 * size[:, 0] * np.exp(rng.normal(0, 0.25, 2000))
rules = {"num_leaves": 4, "reg_lambda": 0, "early_stopping_rounds": None, "verbose": False}


def quantile(values, alpha):
    """The lowest of the values that has a share alpha of them at or below it."""
    return np.quantile(values, alpha, method="inverted_cdf")


def boost_quantile(alpha, own_steps, n_rounds=30):
    scores = np.full(len(price), quantile(price, alpha))
    for _ in range(n_rounds):
        g = (1 - alpha) * (scores > price) - alpha * (scores < price)
        leaves = GBDTRegressor(n_estimators=1, **rules).fit(size, -g).apply(size)[:, 0]

        for leaf in np.unique(leaves):
            rows = leaves == leaf
            residuals = price[rows] - scores[rows]
            step = quantile(residuals, alpha) if own_steps else -g[rows].mean()
            scores[rows] += 0.2 * step
    return scores


# %% [markdown]
# We run it both ways, and beside the library's own quantile loss.

# %%
upper = boost_quantile(0.9, own_steps=True)
lower = boost_quantile(0.1, own_steps=True)
stuck = boost_quantile(0.9, own_steps=False)

model = GBDTRegressor(loss="quantile", alpha=0.9, n_estimators=30, learning_rate=0.2, **rules)
theirs = model.fit(size, price).predict(size)
print(f"mean distance from the library's: {np.abs(upper / theirs - 1).mean():.2%}")
print(f"with h = 1 alone, the scores span {np.ptp(stuck):.1f} dollars")

order = size[:, 0].argsort()
figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.plot(size, price / 1000, ".", color="0.8", markersize=3)
ax.plot(size[order], upper[order] / 1000, label="0.9, each leaf's own quantile")
ax.plot(size[order], lower[order] / 1000, label="0.1, each leaf's own quantile")
ax.plot(size[order], stuck[order] / 1000, "--", label="0.9, with h = 1 alone")
ax.set(xlabel="size (square metres)", ylabel="price (thousands of dollars)")
ax.legend()
# Plot: Prices fan out as the size grows. Two stepped lines for the quantiles 0.1 and 0.9 widen with
# them. The line that was fitted with h = 1 alone is flat.
plt.show()

# %% tags=["check"]
assert np.abs(upper / theirs - 1).mean() < 0.02 and np.ptp(stuck) < 10
assert abs(np.mean((lower <= price) & (price <= upper)) - 0.8) < 0.03

# %% [markdown]
# With $h = 1$ alone, the model stays one flat line, and no error is raised to warn us. With the
# leaves' own steps, the interval is narrow for small houses and wide for large ones.
#
# ### Amounts with a long tail
#
# For an amount that cannot be negative, it is natural to predict its mean as $\mu = e^s$. Each tree
# then multiplies the prediction, where before it added to it. The *gamma loss* is
# $l = y / \mu + \log \mu = y \, e^{-s} + s$. Differentiating twice gives $g = 1 - y / \mu$ and
# $h = y / \mu$. So it sees only the ratio: predicting 1 for a target of 2 pulls as hard as
# predicting 100 for 200. That suits amounts whose noise is in proportion to them.
#
# The Poisson loss for counts, in lesson 5's exercises, had $g = \mu - y$ and $h = \mu$. Both
# gradients are of one form, with the *power* $r = 2$ for gamma and $r = 1$ for Poisson:
#
# $$
# g = \frac{\mu - y}{\mu^{\,r - 1}} .
# $$
#
# A power between the two gives the *Tweedie loss*. It suits sums of a random number of amounts,
# such as a year's insurance claims, which are often exactly 0.
#
# Here the unit matters in another way. Turning dollars into cents multiplies $y$ and $\mu$ by 100,
# and so the Poisson loss's $G$ and $H$ too, but not the $\lambda$ in $-G / (H + \lambda)$. So the
# library divides every $g$ and $h$ by the mean $h$ at the start. Then $\lambda$ always weighs as
# much as $\lambda$ average rows.
#
# ### A score that may only rise
#
# A *monotone constraint* says that when one feature grows, and all the others stay as they are, the
# score may not fall. If each tree obeys that rule, so does their sum, so we need only think of one.
#
# It is clear that we must refuse a split on that feature whose left weight is above its right one.
# But that is not enough. Say that a split on income has the weights 1 and 3. Each side then splits
# on age. With a low income, the young get $-2$ and the old 4. With a high income, the young get 5
# and the old 1. Both later splits are allowed, since age is free. Yet for an old person, a higher
# income now lowers the score from 4 to 1.
#
# So the first split also sets a *bound*, midway between its weights. No leaf on the left may be
# above 2, and none on the right below it. Every row on the left is then at or below every row on
# the right, whatever the later splits ask. A leaf's cost is a parabola, so its best weight within
# the bounds is the usual one, moved to the nearest bound.

# %%
bound = (1 + 3) / 2
left_leaves = np.minimum([-2, 4], bound)  # the young, and the old
right_leaves = np.maximum([5, 1], bound)
print(left_leaves, right_leaves)

# %% tags=["check"]
assert left_leaves.max() <= right_leaves.min()

# %% [markdown]
# ## The library's code

# %%
show_source(QuantileLoss)

# %% [markdown]
# Beside `value` and `derivatives`, a loss may have two more methods: `starting_score`, and
# `leaf_steps` for our loop over the leaves. Its helper `quantiles` is our `quantile`, for all the
# leaves at once. The library then shrinks the step of a leaf with $n$ rows by $n / (n + \lambda)$,
# which we turned off with `reg_lambda=0`.
#
# A loss of your own need not have those two methods. `boost` passes every loss through this
# function first:

# %%
show_source(free_of_units)

# %% [markdown]
# A loss's `link` says what the score means: the prediction itself (`"identity"`), its logarithm
# (`"log"`), or something else for classes. `rows` holds the training rows. There are three ways
# out:
#
# - Losses for classes, parabolas, and losses with `leaf_steps`, such as our pinball loss, need no
#   help.
# - With a log link, `Rescaled` divides by the mean $h$.
# - Any other, such as the Huber loss of exercise 1, becomes `Searched`. That finds each leaf's step
#   by a *line search*, which needs no formula. It doubles a trial step until the leaf's summed
#   gradient changes its sign. The best step then lies between two that it has tried, and it halves
#   that stretch several times.
#
# The bounds of a constraint are handed down after each split:

# %%
show_source(bound_children)

# %% [markdown]
# Each child inherits its parent's bounds, and a split on a constrained feature tightens them. The
# exception is a split at the very last bin. It only parts the missing values from all the numbers,
# and those have no order to keep.
#
# The library can also make features from several columns at once (lessons 7 and 24). A column could
# break its rule by that side door, so a constrained one is left out of them.
#
# ## On real data
#
# How warm is it when a flight leaves, given only the month and the time of day? We fit an interval
# on some hours of the year, and measure its coverage on the others.

# %%
X, late, month = load_flights()
hours = X.assign(month=month).drop_duplicates(["temp", "dewp", "pressure"]).dropna(subset="temp")
hours = hours.sample(8000, random_state=0)
when, temperature = hours[["month", "sched_dep_time"]], hours["temp"].to_numpy()

ends = []
for alpha in (0.1, 0.9):
    model = GBDTRegressor(loss="quantile", alpha=alpha, n_estimators=100, verbose=False)
    ends.append(model.fit(when[:4000], temperature[:4000]).predict(when[4000:]))
low, high = ends
coverage = np.mean((low <= temperature[4000:]) & (temperature[4000:] <= high))
print(f"coverage {coverage:.1%}, mean width {np.mean(high - low):.1f} °F")

# %% tags=["check"]
assert 0.76 < coverage < 0.84

# %% [markdown]
# The coverage is close to the 80% that we asked for. Left to itself it would be lower: each end has
# been fitted to the training rows, and so hugs them more closely than it will hug new ones. So the
# library moves each end, until the right share of its validation rows lies below it. Always measure
# the coverage all the same. [Lesson 11](11_later_rows.ipynb) has a way that suits any model.
#
# Now a constraint. Damp air brings fog and storms, so we believe that more humidity never makes a
# delay less likely. We fit few rows, with and without that belief, and move one flight through all
# humidities.

# %%
flights = X[["sched_dep_time", "humid", "wind_speed", "distance"]].sample(2000, random_state=0)
were_late = late[X.index.get_indexer(flights.index)]
humidities = np.arange(20, 101)
one_flight = flights.median().to_frame().T.loc[[0] * len(humidities)].assign(humid=humidities)

figure, ax = plt.subplots(figsize=(8, 3.4), layout="constrained")
curves = {}
for name, constraints in [("free", None), ("constrained", {"humid": 1})]:
    model = GBDTClassifier(monotone_constraints=constraints, n_estimators=100, verbose=False)
    curves[name] = model.fit(flights, were_late).predict_proba(one_flight)[:, 1]
    ax.plot(humidities, curves[name], label=name)
ax.set(xlabel="humidity (%)", ylabel="chance of being late")
ax.legend()
# Plot: The chance of being late, over the humidity. The free curve zigzags upwards, and the
# constrained one only rises.
plt.show()

# %% tags=["check"]
assert np.diff(curves["free"]).min() < -0.01 and np.diff(curves["constrained"]).min() >= 0

# %% [markdown]
# The free curve goes up and down with the accidents of these rows, and the constrained one only
# climbs. A true belief saves the model from some noise. A false one is obeyed just as strictly.
#
# ## Summary
#
# - The squared loss predicts the mean, the absolute loss the median, and the pinball loss any
#   quantile. Two quantiles make an interval, whose coverage must be measured on new rows.
# - Where a loss is no parabola, grow the tree on $g$, and then find each leaf's best step anew.
# - The Poisson, Tweedie and gamma losses predict $e^s$, for counts and amounts.
# - A monotone constraint needs bounds, which each split hands down to all the leaves below it.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** The *Huber loss* is the squared loss for errors up to $\delta$ (delta), and goes
# on in a straight line beyond. So its $g$ is the error, clipped to $\pm\delta$. Find its best
# constant for the five journeys, with $\delta = 3$.

# %% [markdown] tags=["answer"]
# Guess that only the 53 is further off than 3. Then the gradients add up to $(4 s - 47) - 3$, which
# is 0 at $s = 12.5$. The other four are indeed within 3 of that. The wild journey still pulls, but
# no harder than one of 15.5 minutes would.

# %% tags=["answer"]
print("summed gradient at 12.5:", np.clip(12.5 - minutes, -3, 3).sum())

# %% tags=["check"]
assert np.clip(12.5 - minutes, -3, 3).sum() == 0

# %% [markdown]
# **Exercise 2.** Many people fit the squared loss to $\log y$, and predict $e^s$. Why is that not
# the same as the gamma loss? Try both constants on the five journeys.

# %% [markdown] tags=["answer"]
# The gamma loss's gradients, $1 - y / \mu$, add up to 0 when $\mu$ is the mean, 20. The other way
# gives $e$ to the mean of the logs, which is always lower unless all targets are equal. It would be
# wrong for an insurer, whose predictions must add up to the total cost.

# %% tags=["answer"]
print(f"the mean: {minutes.mean():.1f}, by way of logs: {np.exp(np.log(minutes).mean()):.1f}")

# %% tags=["check"]
assert np.exp(np.log(minutes).mean()) < 16 and np.isclose((1 - minutes / 20).sum(), 0)

# %% [markdown]
# **Exercise 3.** Can the model for $\alpha = 0.1$ ever predict more than that for $\alpha = 0.9$?

# %% [markdown] tags=["answer"]
# Yes. The true quantiles never cross, but the two models are fitted apart, and each has errors of
# its own. It happens where the interval is narrow, or where there were few training rows. The
# simple cure is to sort each row's two predictions.

# %% [markdown]
# The task `tweedie`, in assignment 2 of [the course](../docs/course.md), asks for the derivatives
# of a loss of this family.
#
# ## Further reading
#
# - Jerome Friedman, *Greedy Function Approximation: A Gradient Boosting Machine*,
#   [2001](https://www.jstor.org/stable/2699986). It gives each leaf its own step, for the absolute
#   and the Huber loss.
# - Roger Koenker and Gilbert Bassett, *Regression Quantiles*, 1978. It introduces fitting by the
#   pinball loss.
