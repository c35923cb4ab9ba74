# %% [markdown]
# # 11. Later rows: time, trends and intervals
#
# **The question.** A model learns from the past, and is used on the future. Shuffled rows hide what
# goes wrong then. A feature may know things that nobody could have known at the time. Prices may
# rise beyond any that the trees have seen. And the model may be sure of itself for no good reason.
# How do we train for later rows, and how do we say how far off we may be?
#
# **This lesson assumes** the early stopping of [lesson 5](05_boosting.ipynb), the category means of
# [lesson 7](07_categories_and_leakage.ipynb), and the standard errors of
# [lesson 8](08_cross_validation.ipynb).

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.categories.past import rows_seen
from tinygbm.intervals import Intervals
from tinygbm.tabular import log_loss, rmse
from tinygbm.tabular.trend import find_trend
from tinygbm_lab.data import load_flights, load_texas
from tinygbm_lab.lessons import load_lesson, show_source

# %% [markdown]
# ## Train as you will predict
#
# One rule covers most of this lesson: a training row should be treated just as a new row will be.
#
# New rows come after the training rows. So the validation rows should be the *last* ones. Random
# ones come from the same days as the training rows, and reward a model for learning each day by
# heart. Cross-validation changes in the same way: each fold is a stretch of time, and is predicted
# from the rows before it alone. That is known as *backtesting*.
#
# New rows know nothing of what comes after them. So neither may a training row. This *look-ahead*
# is a leak, even if it shows no target. Say that a feature counts a player's matches in the whole
# table, later ones included. A count of 900 at someone's first match reveals a long career, so they
# must be good. The trees learn to trust the count. But a real beginner's count is 1, however good
# they are.
#
# Finally, a new row's statistics are *stale*: they end where training ended, perhaps months before.
# So we also hide from each training row up to a fifth of the rows just before it. In forecasting,
# such a hidden stretch is called a gap.
#
# ![What a new row sees, and what a training row may see](figures/stale_statistics.svg)
#
# ### What to tell the trees about a category
#
# A mean of earlier rows moves a little with every row. That suits a product whose price keeps
# changing, and a mean of its *recent* rows suits it even better. But say that toys sell well each
# December. To learn that, a tree must pick out the toys, by a range of their encoding. If their
# mean has left that range by next December, the split picks out something else. So there are also
# two features that never move: the mean of the category's first eight rows, and an arbitrary serial
# number. That number means nothing, but two splits can single it out for good. The validation rows
# choose whether the moving features are used as well.
#
# ## Building it
#
# ### A trend
#
# We make up five years of prices. They rise by 0.6 a year, and are higher in spring. The noise is
# larger for large houses. The first four years train.

# %%
rng = np.random.default_rng(0)
day = np.arange(3650) // 2
size = rng.uniform(1, 3, len(day))
noise = rng.normal(0, 0.1 * size)
price = 0.6 * day / 365 + 0.5 * np.sin(2 * np.pi * day / 365) + size + noise

houses = pd.DataFrame({"day": day, "day of year": day % 365, "size": size})
is_past = day < 4 * 365
past, future = houses[is_past], houses[~is_past]

untold = GBDTRegressor(verbose=False).fit(past, price[is_past])
# history_ holds the squared loss of each round, which is half the mean squared error.
untold_error = rmse(price[~is_past], untold.predict(future))
print(f"on its validation rows: {np.sqrt(2 * untold.history_['valid_loss'].min()):.2f}")
print(f"on the next year:       {untold_error:.2f}")

# %% [markdown]
# The model expects a small error, and makes a much larger one. A tree's last threshold on `day`
# lies inside the training years, so every later day gets the same answer. Trees cannot
# *extrapolate*.
#
# A straight line can. So we take a line off the prices, give the trees what is left, and add the
# line back when we predict. To find its slope we compare each month with the same month a year
# later, because the season then cancels out. Of those slopes we take the median, which one odd
# month cannot move.

# %%
month = past["day"].to_numpy() * 12 // 365
levels = np.bincount(month, price[is_past]) / np.bincount(month)
yearly_rises = levels[12:] - levels[:-12]
slope = np.median(yearly_rises) / 365
print(f"the rise in a year: {365 * slope:.2f}")

columns = ["day of year", "size"]
left_over = price[is_past] - slope * past["day"]
trees = GBDTRegressor(verbose=False).fit(past[columns], left_over)
by_hand = trees.predict(future[columns]) + slope * future["day"].to_numpy()
print(f"on the next year: {rmse(price[~is_past], by_hand):.2f}")

# %% [markdown]
# We also kept `day` from the trees. With it, they might explain the last winter by "after day
# 1,400", where "late in the year" is the real reason, and then predict winter for ever.
#
# ### An interval
#
# How far off will a prediction be? Ask rows that the model has not learnt. If 80% of their errors
# are below $q$, then a new row's error is below $q$ with a chance of about 80%, as long as it is a
# row like them. This is *conformal prediction*.
#
# One $q$ for all rows would be too wide for small houses, and too narrow for large ones. So we
# first divide each error by its row's *spread*, the size of error that such a row usually has. We
# call the result the row's *surprise*. (Its usual name is the nonconformity score.)
#
# $$
# \begin{aligned}
# \text{surprise} &= \frac{|y - \hat y|}{\text{spread}} , \\
# \text{interval} &= \hat y \pm q \times \text{spread} .
# \end{aligned}
# $$
#
# Here we know that the spread is in proportion to `size`. The first half of the fifth year gives
# $q$, and the second half tests it.

# %%
errors = np.abs(price[~is_past] - by_hand)
spread = future["size"].to_numpy()
surprises = errors / spread
q = np.quantile(surprises[:365], 0.8)
coverage = np.mean(errors[365:] <= q * spread[365:])
print(f"the interval holds {coverage:.0%} of the later prices")

# %% tags=["check"]
assert abs(365 * slope - 0.6) < 0.05
assert untold_error > 1.5 * np.sqrt(2 * untold.history_["valid_loss"].min())
assert rmse(price[~is_past], by_hand) < 0.7 * untold_error
assert abs(coverage - 0.8) < 0.07

# %% [markdown]
# ## The library's code
#
# Name the column of the time, and an estimator does all of this. If the rows are sorted by a column
# of real dates, it notices that by itself. The figure follows a house of size 2 through the fifth
# year, beside the real houses of about that size.

# %%
model = GBDTRegressor(time="day", verbose=False).fit(past, price[is_past])
print(f"on the next year: {rmse(price[~is_past], model.predict(future)):.2f}")

usual_house = future.assign(size=2.0)
low, high = model.predict_interval(usual_house, coverage=0.8)
is_alike = np.abs(size - 2) < 0.15

plt.plot(day[is_alike], price[is_alike], ".", color="gray", label="houses of about size 2")
plt.plot(future["day"], untold.predict(usual_house), color="C1", label="not told the time")
plt.plot(future["day"], model.predict(usual_house), color="C0", label='time="day"')
plt.fill_between(future["day"], low, high, color="C0", alpha=0.25, label="its 80% interval")
plt.xlabel("day")
plt.ylabel("price")
plt.legend()
# Plot: Five years of rising, seasonal prices. In the fifth year, the model that was told the time
# follows the dots, with its interval around them. The other runs below.
plt.show()

model.explain(usual_house[::240]).set_axis(future["day"][::240]).round(2)

# %% tags=["check"]
assert rmse(price[~is_past], model.predict(future)) < 0.7 * untold_error
assert model.explain(usual_house[-1:])["(trend)"].iloc[0] > 0.25

# %% [markdown]
# The table has the Shapley values of [lesson 10](10_explaining_a_model.ipynb) for four days. The
# trend is a term of its own, which is 0 on the last day of training.
#
# The library does not know how long a season is. So it takes three steps. First it cuts the time
# into 48 stretches, and finds the slopes between those that are 1 apart, then 2 apart, and so on.
# At a whole season apart the slopes scatter least, and it keeps those. Second, if most of them
# point one way, their median is the trend. The listing below does these two. Third, the validation
# rows decide whether the line goes on wholly, by half, or not at all. They also decide whether the
# trees get the time.

# %%
show_source(find_trend)

# %% [markdown]
# The next function says how many earlier rows each training row may see. `MOST_HIDDEN` is our
# fifth. Multiples of the golden ratio spread the hidden shares evenly between 0 and that, with no
# random numbers.

# %%
show_source(rows_seen)

# %% [markdown]
# Nor does the library know the spreads. A few small trees learn them from the errors. And if the
# model goes on learning, as in [lesson 21](21_learning_online.ipynb), new rows' surprises take the
# place of the oldest ones, so the intervals correct themselves.

# %%
show_source(Intervals.around)

# %% [markdown]
# ## On real data
#
# Here are the median house prices of 46 cities in Texas, month by month from 2000. Prices tend to
# rise by a percentage, so we predict their logarithm, in which that is a straight line. We train up
# to the end of 2012, and test on the next two and a half years.
#
# A forecast should always meet the simplest rival, which says that nothing will change. Ours gives
# each city its mean of 2012: `groupby(...).mean()` takes a mean for each city, and `map` looks each
# row's city up in the result. Here `date` is a plain number of years, so an estimator cannot notice
# by itself that it is the time.

# %%
cities, texan_price = load_texas()
y = np.log(texan_price)
is_known = (cities["date"] < 2013).to_numpy()
known, later, y_later = cities[is_known], cities[~is_known], y[~is_known]

in_2012 = is_known & (cities["date"] >= 2012).to_numpy()
last_year = pd.Series(y[in_2012]).groupby(cities["city"][in_2012].to_numpy()).mean()
told = GBDTRegressor(time="date", n_estimators=300).fit(known, y[is_known])
not_told = GBDTRegressor(n_estimators=300).fit(known, y[is_known])
forecasts = {
    "as in 2012": later["city"].map(last_year).to_numpy(float),
    "not told the time": not_told.predict(later),
    "told the time": told.predict(later),
}

figure, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
ax.plot(pd.Series(y).groupby(cities["date"]).mean().loc[2008:], color="grey", label="the truth")
for name, forecast in forecasts.items():
    ax.plot(pd.Series(forecast).groupby(later["date"].to_numpy()).mean(), label=name)
ax.set(xlabel="year", ylabel="log price, mean of the cities")
ax.legend()
# Plot: Prices are level from 2008 to 2011, and then climb. The forecast that was told the time
# climbs too, though too slowly. The other two stay level.
plt.show()

# %% [markdown]
# To measure the gaps, we take a standard error as in lesson 8. But a city's errors are much the
# same from one month to the next, so its rows are not independent. We therefore average each city's
# differences first, and count the 46 cities.

# %%
lesson8 = load_lesson("cross_validation")
losses = (pd.DataFrame(forecasts) - y_later[:, None]) ** 2
by_city = losses.groupby(later["city"].to_numpy()).mean()
gaps = {}
for name in forecasts:
    gaps[name] = lesson8.mean_and_error(by_city[name] - by_city["as in 2012"])
    print(f"{name:17} RMSE {np.sqrt(losses[name].mean()):.3f}", end="; ")
    print("squared error, less the rival's: {:+.4f} ± {:.4f}".format(*gaps[name]))

low, high = told.predict_interval(later, coverage=0.8)
texan_coverage = np.mean((low <= y_later) & (y_later <= high))
print(f"the 80% interval holds {texan_coverage:.0%}")

# %% tags=["check"]
assert len(by_city) == 46 and gaps["told the time"][0] < -2 * gaps["told the time"][1]
assert gaps["not told the time"][0] > 0.5 * gaps["told the time"][0]
assert texan_coverage < 0.75

# %% [markdown]
# Trees that are not told the time stay level, and do little better than saying that nothing will
# change. With the trend they gain several times as much. Even so the forecast runs low, and the
# interval holds too few prices. The market turned into a boom in these years, and no past error
# foretells a change of a kind that has not happened before.
#
# ### Where it buys nothing
#
# The flights are in time order, but have no column of dates. `validation="tail"` says so. We train
# on January to September, with that and without, and test on the rest of the year.

# %%
X, late, month = load_flights(40_000)
train, test = month <= 9, month > 9
expected, found = {}, {}
for validation in ("random", "tail"):
    gbdt = GBDTClassifier(validation=validation, n_estimators=300, verbose=False)
    gbdt.fit(X[train], late[train])
    expected[validation] = gbdt.history_["valid_loss"].min()
    found[validation] = log_loss(late[test], gbdt.predict_proba(X[test]))
pd.DataFrame({"validation rows": expected, "later rows": found}).round(3)

# %% tags=["check"]
assert (
    0 < found["tail"] - found["random"] < 0.02 and abs(expected["random"] - found["random"]) < 0.01
)
assert expected["tail"] < found["tail"] - 0.05

# %% [markdown]
# Here the order buys nothing, and even loses a little on the later rows. These flights have no
# trend, and their airlines and airports hardly change within a year.
#
# Look also at what each kind of validation promised. The last rows promised far too much, because
# few flights were late in September. The random ones were nearly exact, since they mix all the
# seasons, and the autumn was an average one. So the last rows guard against leaks and trends, but
# they are only one stretch of time, and a noisy guide. That is why the library widens its intervals
# a little for rows in time order.
#
# [The benchmarks](../docs/benchmarks.md#later-rows) measure each of these ideas on more tables.
#
# ## Summary
#
# - Validate on the last rows, and make a training row's features from earlier rows only.
# - Trees cannot follow a trend. Take a line off the target, and add it back.
# - Compare like with like, a whole season apart, or a season will pass for a trend.
# - Errors on rows that the model has not learnt give an interval, for any model.
#
# ## Exercises
#
# **Exercise 1.** Take the first 180 days of a price that has only a season, $\sin(2 \pi d / 730)$.
# Fit the straight line with the least squared loss, which NumPy's `Polynomial.fit` finds. What
# slope has it? What would it predict for day 550?

# %% tags=["answer"]
days = np.arange(180)
line = np.polynomial.Polynomial.fit(days, np.sin(2 * np.pi * days / 730), deg=1)
print(f"the line says {line(550):.1f}, and the truth is {np.sin(2 * np.pi * 550 / 730):.1f}")

# %% [markdown] tags=["answer"]
# It rises by about 0.006 a day, and says 3.3 where the truth is −1. Nothing in these rows could
# tell a part of a season from a trend. That is why the library stops its line after as long again
# as the training rows lasted.

# %% tags=["check"]
assert abs(line(550) - 3.3) < 0.1

# %% [markdown]
# **Exercise 2.** Use one width for all the houses, with no spreads. How many of the small houses
# does the 80% interval hold, and how many of the large ones?

# %% tags=["answer"]
is_inside = errors <= np.quantile(errors, 0.8)
of_small, of_large = is_inside[spread < 1.5].mean(), is_inside[spread > 2.5].mean()
print(f"small: {of_small:.0%}, large: {of_large:.0%}")

# %% [markdown] tags=["answer"]
# It holds too many of the small ones, and too few of the large ones. A coverage that is right on
# the whole can be wrong for every kind of row.

# %% tags=["check"]
assert of_small > 0.85 and of_large < 0.75

# %% [markdown]
# **Exercise 3.** A feature holds each row's position, divided by the number of rows in the table.
# It uses no target. Does it look ahead?

# %% [markdown] tags=["answer"]
# Yes. It depends on how many rows are still to come, so adding later rows changes it. That gives a
# test for any feature: add later rows, or change them, and the earlier rows' features must stay as
# they were.

# %% [markdown]
# ## Further reading
#
# - Rob Hyndman and George Athanasopoulos, *Forecasting: Principles and Practice*, is a textbook on
#   trends, seasons and backtesting.
# - The SciPy developers, the page of `scipy.stats.theilslopes`, on the median of slopes. It leads
#   to the papers of Theil and of Sen.
# - The MAPIE developers, *Theoretical Description*, in that library's manual. It compares ways to
#   score an error for conformal prediction.
