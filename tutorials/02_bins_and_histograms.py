# %% [markdown]
# # 2. Bins and histograms
#
# **The question.** A tree asks questions such as "does the flight leave by 14:30?". To choose one,
# it must try many thresholds of every feature, and it must do so again at every node. Nearly all
# the time that goes into growing a tree goes into this search. How can we try all the thresholds,
# and yet read each row only once?
#
# **This lesson assumes** that you know the flights table, the parts of a tree and the validation
# rows, from [lesson 1](01_tables_trees_and_losses.ipynb).

# %%
import numpy as np
from matplotlib import pyplot as plt

from tinygbm import GBDTRegressor
from tinygbm.bin import bin_for_training, fit_bins, to_bins
from tinygbm.histogram import build_histogram, subtract_histogram
from tinygbm.tabular import rmse
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## What the search needs
#
# A threshold is good if the flights on its two sides differ: say, if few on the left are late, and
# many on the right. The next lesson makes that precise. For now, it is enough to see what we must
# know about each side: how many flights it has, and how many of them were late. Both are *sums*
# over rows.
#
# The obvious way is to take one threshold at a time, and go through the rows to add up each side.
# With $n$ rows, a feature can have $n$ different values, and so $n - 1$ places to cut. That makes
# about $n^2$ steps, or 2.5 billion for our 50,000 flights, for one feature at one node.
#
# This is wasteful in two ways. A cut at 14:30 is hardly different from one at 14:31, so we need not
# try both. And two neighbouring thresholds have almost the same rows on their left, so we need not
# add those up afresh. Bins remove the first waste, and running sums the second.
#
# ## From rows to a histogram
#
# ![Six rows are summed into three bins, and then into running sums](figures/histogram.svg)
#
# The top of the picture has six flights, with the hour at which each left, and a 1 if it was late.
# We cut the hours into three ranges, called *bins*, with two flights each. The cuts, or *edges*, go
# midway between neighbouring values, at 9.5 and 15.5. From now on, a flight's hour is known only by
# the number of its bin, and the edges are the only thresholds that we try.
#
# Next we go through the flights once, and keep two totals for each bin: its flights, and its late
# ones. That small table, in the middle of the picture, is a *histogram*.
#
# Last, we add up the histogram from left to right. Each of these *running sums* (also called prefix
# sums), at the bottom, describes the left side of one threshold. Of the flights up to 15.5, one in
# four was late. The last running sum covers all the flights, so the right side is what remains:
# $6 - 4 = 2$ flights, of which $3 - 1 = 2$ were late. We did not need the rows again.
#
# ### Where the edges go
#
# Bins of equal width would often serve badly. If most flights are short and a few go to Hawaii,
# most of the bins would be spent on distances that no plane flies. We want thresholds where the
# rows are, so we give each bin about the same number of rows.
#
# The *quantile* $q$ of a feature is the value below which the share $q$ of the rows lie. The median
# is the quantile 0.5. For $B$ bins, we put the edges at the quantiles $1/B, 2/B, \dots, (B - 1)/B$.
# Only the training rows decide the edges, and they do so once, before any tree is grown.
#
# Two conventions remain. A value that equals an edge belongs to the bin below it, to match the
# tree's question "is $x$ at most the threshold?". And a missing value has no place in the order, so
# bin 0 is kept for it alone, and numbers go in bins 1 to $B$. With $B$ at most 255, a bin's number
# fits in one byte, an eighth of the memory of the value that it replaces.
#
# ### The same in symbols
#
# Let row $i$ carry any number $g_i$, and let $b_i$ be its bin. For each bin $b$, the histogram
# holds the sum over the rows in that bin:
#
# $$
# G_b = \sum_{i:\ b_i = b} g_i .
# $$
#
# The threshold after bin $t$ sends bins 1 to $t$ to the left. Each row is in exactly one bin, so
# the sum over the rows on the left, $G_L$, is a sum over those bins. It differs from the previous
# threshold's by just one of them:
#
# $$
# \begin{aligned}
# G_L(t) &= G_1 + \dots + G_t \\
# &= G_L(t - 1) + G_t .
# \end{aligned}
# $$
#
# If $G$ is the sum over all the node's rows, the right side has $G_R(t) = G - G_L(t)$. That puts
# the missing values on the right. To put them on the left, we add $G_0$ to $G_L(t)$ first.
#
# So the search takes $n$ steps to fill the histogram, and $B$ more for the running sums. For our
# flights, that is about 50,000 steps in place of 2.5 billion.
#
# In this lesson $g_i$ is "was it late". In the next it becomes a derivative of the loss, and gets a
# partner, $h_i$, whose sums are called $H$. We make room for that now: each *cell* of our histogram
# will hold three sums, those of $g_i$, of $h_i$ and of 1, which counts the rows.
#
# ## One histogram for free
#
# After a split, both children want histograms of their own, for every feature. Each of the parent's
# rows has gone to exactly one child, and it is still in the same bin. So, bin by bin,
#
# $$
# G_b^{\text{parent}} = G_b^{\text{left}} + G_b^{\text{right}} .
# $$
#
# ![The parent's histogram less one child's is the other child's](figures/subtraction.svg)
#
# Here our six flights have been split by some other feature, which sent those of 7:00 and 18:00 one
# way, and the other four the other way. We already have the parent's histogram. We read two rows to
# build the smaller child's, and subtract it to get the larger child's. This is the *subtraction
# trick*. The smaller child never has more than half of the rows, so the trick saves at least half
# of the reading, and much more when the split is lopsided.
#
# ## Building it
#
# ### Edges and bins
#
# To find the edges, we list the distinct values in order, and count the rows up to each. A bin ends
# at the first value where that count reaches the next multiple of $n / B$. `np.searchsorted` finds
# such places in a sorted array. Equal values cannot be parted, so a very common value may end
# several bins at once, and we keep that edge only once.


# %%
def find_edges(values, n_bins):
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    rows_so_far = np.cumsum(counts)
    wanted = len(known) * np.arange(1, n_bins) / n_bins
    ends = np.unique(np.searchsorted(rows_so_far, wanted))
    ends = ends[ends < len(distinct) - 1]  # there is nothing to cut off above the largest value
    return (distinct[ends] + distinct[ends + 1]) / 2


hour = np.array([6.0, 7, 12, 13, 18, 21])
was_late = np.array([0.0, 0, 0, 1, 1, 1])
hour_edges = find_edges(hour, 3)
print(hour_edges)

# %% [markdown]
# These are the edges in the picture. A value's bin is one more than the number of edges that lie
# below it. Every comparison with `NaN` is false, so a missing value would land in bin 1 unless we
# dealt with it separately.


# %%
def find_bins(values, edges):
    edges_below = (edges[None, :] < values[:, None]).sum(axis=1)
    return np.where(np.isnan(values), 0, 1 + edges_below)


hour_bins = find_bins(hour, hour_edges)
print("our six flights:", hour_bins)
print("new values:     ", find_bins(np.array([9.5, 23, np.nan]), hour_edges))

# %% tags=["check"]
assert hour_edges.tolist() == [9.5, 15.5] and hour_bins.tolist() == [1, 1, 2, 2, 3, 3]
assert find_bins(np.array([9.5, 23, np.nan]), hour_edges).tolist() == [1, 3, 0]

# %% [markdown]
# The second line tries the awkward cases. A value on an edge goes to the lower bin, one beyond all
# that we have seen goes to the last bin, and a missing one goes to bin 0.
#
# ### The histogram and its running sums
#
# To fill a histogram, we visit each row and add its numbers to the cell of its bin. NumPy has that
# loop built in: `np.bincount(bins, weights)` adds each weight to the total of its bin, and with no
# weights it counts. For now, every $h_i$ is 1.


# %%
def histogram(bins, g, h, n_bins):
    size = n_bins + 1  # with bin 0
    sums_of_g = np.bincount(bins, g, minlength=size)
    sums_of_h = np.bincount(bins, h, minlength=size)
    counts = np.bincount(bins, minlength=size)
    return np.column_stack([sums_of_g, sums_of_h, counts])


cells = histogram(hour_bins, was_late, np.ones(6), 3)
print(cells)

left_sums = np.cumsum(cells[1:], axis=0)[:-1]  # the last would leave nothing on the right
right_sums = cells.sum(axis=0) - left_sums
for edge, left, right in zip(hour_edges, left_sums, right_sums, strict=True):
    print(f"cut at {edge:4}: left {left}, right {right}")

# %% tags=["check"]
assert cells.tolist() == [[0, 0, 0], [0, 2, 2], [1, 2, 2], [2, 2, 2]]
assert left_sums[1].tolist() == [1, 4, 4] and right_sums[1].tolist() == [2, 2, 2]
assert histogram(hour_bins[[1, 4]], was_late[[1, 4]], np.ones(2), 3)[1:, 0].tolist() == [0, 0, 1]

# %% [markdown]
# The histogram has a line for each bin, and its columns are $G$, $H$ and the count. The first line
# is empty, as no hour is missing. The cut at 15.5 has one late flight in four on its left, and two
# in two on its right, as we found on paper.
#
# ### Against the library
#
# Now we take a real feature, the humidity of 50,000 flights, some of which is missing. The
# library's `fit_bins` finds the edges, and its `to_bins` finds the bins. They work on a matrix of
# features, so we hand them a matrix with one column.

# %%
X, late, _ = load_flights(50_000)
humidity = X["humid"].to_numpy()
our_edges = find_edges(humidity, 16)
our_bins = find_bins(humidity, our_edges)

matrix = humidity[:, None]
edges = fit_bins(matrix, max_bin=16, rng=np.random.default_rng(0))
print("largest difference of the edges:", np.abs(our_edges - edges[0, 1:16]).max())
print("rows in another bin:", np.sum(our_bins != to_bins(matrix, edges)[0]))

# %% tags=["check"]
assert np.allclose(our_edges, edges[0, 1:16]) and np.isnan(humidity).any()
assert np.array_equal(our_bins, to_bins(matrix, edges)[0])

# %% [markdown]
# The edges and the bins are the same. The library's `build_histogram` takes the bins as
# `bin_for_training` packs them, the indices of the features and of the rows that it should sum, and
# a matrix `gradients` with a column for $g$ and one for $h$. It writes into an array that we
# supply, whose shape the next section explains. We use it to test the subtraction trick as well:
# all the flights, less those from JFK, should leave those from the other airports.

# %%
binned = bin_for_training(matrix, edges)
gradients = np.column_stack([late, np.ones(len(late))]).astype(np.float32)
features = np.array([0], np.uint32)


def library_histogram(rows):
    out = np.zeros((1, 256, 4))
    build_histogram(binned, features, rows.astype(np.uint32), gradients, out)
    return out


from_jfk = (X["origin"] == "JFK").to_numpy()
remainder = library_histogram(np.arange(len(late)))
jfk = library_histogram(np.flatnonzero(from_jfk))
subtract_histogram(binned.n_bins, features, remainder, jfk)  # changes `remainder` in place

others = np.flatnonzero(~from_jfk)
direct = histogram(our_bins[others], late[others], np.ones(len(others)), 16)
print("largest difference of the sums:", np.abs(direct - remainder[0, :17, :3]).max())

# %% tags=["check"]
assert np.array_equal(direct, remainder[0, :17, :3])

# %% [markdown]
# The library's subtraction gives exactly what we get by reading the rows.
#
# ## The library's code

# %%
show_source(fit_bins, bin_for_training)

# %% [markdown]
# `find_thresholds`, in [bin.py](../tinygbm/bin.py), is our `find_edges` with more care for common
# values, which exercise 2 explores. Around it, `fit_bins` adds two things. On a large table it
# looks at a random sample, which places the quantiles well enough. And it gives every feature
# exactly 256 *upper* edges, one for each bin: $-\infty$ for bin 0, then the thresholds, and then
# $+\infty$ for the last bin and all the unused ones. A number's bin is then the first whose edge is
# at least that number.
#
# It also looks out for *codes*. People write 0, −1 or 9999 for "unknown", and if that is rare, it
# would share a bin with real measurements. No tree could then tell them apart. So the library looks
# for a value that occurs far more often than the values next to it, as 9999 would among incomes
# that otherwise hardly repeat. Such a value gets a bin of its own.
#
# We compared each value with every edge. The library's `bin_of` uses *binary search*. As the edges
# are sorted, a look at the middle one rules out half of the bins, and a look at the middle of the
# rest rules out half again. Since $2^8 = 256$, eight looks are enough.
#
# `bin_for_training` stores the bins twice, once feature by feature and once row by row, because
# each order is quicker for some of the work. It also notes in `n_bins` how many bins each feature
# uses, so that no time is spent on the others.
#
# The histograms of [histogram.py](../tinygbm/histogram.py) have the shape (features, 256, 4). A
# cell has our three sums, at the places named `G`, `H` and `COUNT`, and a fourth that is only
# padding. A tree may be given just some of the features. If `features` is `[2, 5]`, then histogram
# 0 belongs to feature 2, and histogram 1 to feature 5. The inner loops see all the cells as one
# long list, in which bin $b$ of histogram $k$ is cell $256 k + b$. Finally, the subtraction
# overwrites the parent's histogram, which is no longer needed, so the larger child takes no new
# memory.
#
# ## On real data
#
# A histogram is worth looking at for its own sake. Here is that of the time of departure.

# %%
departure = X["sched_dep_time"].to_numpy(float)
departure_bins = find_bins(departure, find_edges(departure, 24))
lates, _, counts = histogram(departure_bins, late, np.ones(len(late)), 24)[1:].T

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
left.bar(np.arange(1, 25), counts, color="grey")
left.set(xlabel="bin of the departure time", ylabel="flights")
right.bar(np.arange(1, 25), lates / counts, color="C3")
right.set(xlabel="bin of the departure time", ylabel="share that arrive late")
# Plot: Two bar charts over 24 bins of the departure time. The bins hold about equally many flights.
# The share that is late climbs from about a tenth in the morning to a third in the evening.
plt.show()

# %% tags=["check"]
assert counts.sum() == 50_000 and counts.max() < 1.5 * counts.mean()
assert lates[-4:].sum() / counts[-4:].sum() > 2 * lates[:4].sum() / counts[:4].sum()

# %% [markdown]
# The bins hold similar numbers of flights. They are not quite equal, because many flights share a
# round time such as 6:00, and must stay together. On the right we see that delays build up through
# the day: an evening flight is late more than twice as often as an early one.
#
# Bins throw information away, since no split can part two rows of the same bin. What does that
# cost? We let the library grow a tree of 32 leaves, as in lesson 1, with more and more bins.

# %%
numbers = X[["sched_dep_time", "distance", "humid", "pressure"]]
shuffled = np.random.default_rng(0).permutation(len(late))
train, valid, _ = np.split(shuffled, [30_000, 40_000])

bin_counts = [2, 4, 8, 16, 32, 64, 128, 255]
errors = []
for max_bin in bin_counts:
    model = GBDTRegressor(
        max_bin=max_bin, num_leaves=32, n_estimators=1, learning_rate=1, early_stopping_rounds=None
    )
    model.fit(numbers.iloc[train], late[train])
    errors.append(rmse(late[valid], model.predict(numbers.iloc[valid])))
mean_rmse = rmse(late[valid], late[train].mean())

figure, ax = plt.subplots(figsize=(6.5, 3.2), layout="constrained")
ax.plot(bin_counts, errors, "o-", color="C2", label="a tree of 32 leaves")
ax.axhline(mean_rmse, color="grey", linestyle=":", label="always predicting the mean")
ax.set_xscale("log")
ax.set_xticks(bin_counts, labels=bin_counts)
ax.minorticks_off()
ax.set(xlabel="bins for each feature", ylabel="validation RMSE")
ax.legend(loc="center right")
# Plot: The validation error drops from two bins to four, and then stays level up to 255. All of it
# is well below the error of the mean.
plt.show()

# %% tags=["check"]
assert errors[0] > max(errors[1:]) + 0.001 and np.ptp(errors[1:]) < 0.001

# %% [markdown]
# Bins cost very little here. Even two bins bring most of the improvement over predicting the mean,
# and from four on, the curve only wobbles. The chance of a delay changes gradually with these
# features, so a threshold that is slightly off does little harm.
#
# That is not true of every table. If all that matters is whether a value is among the highest one
# in a thousand, even 255 quantile bins are too coarse: the last one mixes those rows with three
# times as many ordinary ones. The remedy is to add a feature that asks that very question.
#
# ## Summary
#
# - To judge a threshold, we need only sums over the rows on its two sides.
# - Each number is replaced, once, by its bin. The edges are quantiles, and bin 0 is for missing
#   values.
# - One pass over a node's rows fills a histogram, whose running sums serve every threshold.
# - Only the smaller child's histogram is built from rows. The larger child's is a difference.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** Which threshold would part the late from the punctual among our six flights? Why
# can our three bins not offer it? What is the smallest number of bins that can?

# %% [markdown] tags=["answer"]
# Any threshold between 12 and 13 would do, but those two flights share bin 2. With two bins, the
# only edge is the median, 12.5, which happens to be just right. The edges are chosen without a look
# at the targets, so more bins are not always better.

# %% tags=["check"]
assert find_edges(hour, 2).tolist() == [12.5]

# %% [markdown]
# **Exercise 2.** Ask `find_edges` for 16 bins of `visib`, the visibility in miles. Why do you get
# so few? How many does the library find?

# %% [markdown] tags=["answer"]
# The visibility is recorded as 10 miles, its highest value, for more than four flights in five. So
# most of our quantiles fall on that one value, and the foggy days, which matter most, share a few
# bins. When the library counts the rows of each value, it caps the count at what one bin should
# hold. So the 10 miles use up only one bin, and many more are left for the fog.

# %% tags=["answer"]
visibility = X["visib"].to_numpy()
visibility_edges = fit_bins(visibility[:, None], max_bin=16, rng=np.random.default_rng(0))
print("share at 10 miles:", np.mean(visibility == 10))
print("our bins:", len(find_edges(visibility, 16)) + 1)
print("the library's:", np.isfinite(visibility_edges).sum() + 1)

# %% tags=["check"]
assert np.mean(visibility == 10) > 0.8 and np.nanmax(visibility) == 10
assert len(find_edges(visibility, 16)) <= 3 and np.isfinite(visibility_edges).sum() >= 10

# %% [markdown]
# **Exercise 3.** A tree on $n$ rows has all its leaves at depth 5. How many rows are read to build
# its histograms without the subtraction trick, and how many at most with it?

# %% [markdown] tags=["answer"]
# The nodes at depths 0 to 4 are split, and so need histograms. The nodes of one depth share all the
# rows between them, so without the trick we read $5n$. With it, we read $n$ for the root and at
# most $n / 2$ at each of the other four depths, which makes at most $3n$.

# %% [markdown]
# **Exercise 4.** Distances range from under a hundred miles to several thousand. Would our bins
# change if we took their logarithm first?

# %% [markdown] tags=["answer"]
# No. The logarithm keeps the order of the values, and quantiles depend on nothing else. The edges
# move, but every training row stays in its bin. This is why the features of a tree need no scaling.

# %% tags=["answer"]
distance = X["distance"].to_numpy(float)
plain_bins = find_bins(distance, find_edges(distance, 16))
log_bins = find_bins(np.log(distance), find_edges(np.log(distance), 16))
print("rows in another bin:", np.sum(plain_bins != log_bins))

# %% tags=["check"]
assert np.array_equal(plain_bins, log_bins) and distance.min() < 100 and distance.max() > 4000

# %% [markdown]
# The tasks `bin_of`, `histogram` and `subtraction`, in assignment 1 of
# [the course](../docs/course.md), go with this lesson.
#
# ## Further reading
#
# - Guolin Ke and others, *LightGBM: A Highly Efficient Gradient Boosting Decision Tree* (2017),
#   starts from the histogram method, and goes on to cut the number of rows and features it reads.
# - The page *Features* of LightGBM's documentation
#   ([source](https://lightgbm.readthedocs.io/en/v4.7.0/_sources/Features.rst.txt)) weighs
#   histograms against sorting, and describes the subtraction.
# - Tianqi Chen and Carlos Guestrin, *XGBoost: A Scalable Tree Boosting System*
#   ([2016](https://dl.acm.org/doi/pdf/10.1145/2939672.2939785)), shows how to estimate quantiles
#   when a table is too large to sort.
