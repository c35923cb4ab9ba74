# %% [markdown]
# # 26. Making it fast
#
# **The question.** A booster spends most of its time in one short loop, which adds the rows of a
# node to a histogram. A fit may run that loop's body billions of times. What decides how long it
# takes?
#
# We shall write the same loop in several ways, without changing a single sum. The first gain comes
# from compiling it. After that the arithmetic is nearly free, and what counts is how long the
# processor waits for memory, and how many of its cores are at work. The same ideas apply to most
# numerical code.
#
# **This lesson assumes** the histograms of [lesson 2](02_bins_and_histograms.ipynb), and the $g$
# and $h$ of [lesson 3](03_one_split_one_tree.ipynb). Its times are those of the machine that ran
# it, so expect yours to differ.

# %%
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from matplotlib import pyplot as plt

from tinygbm.bin import Binned, bin_for_training, fit_bins
from tinygbm.histogram import add_close_rows, add_scattered_rows, build_histogram
from tinygbm.runtime import prefetch
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Where the time goes
#
# ### The interpreter
#
# Python is run by an *interpreter*, a program that reads your code step by step. For every `a + b`
# it must find out what types the two have, look up how to add them, and make a new object for the
# result. That takes far longer than the addition. NumPy escapes the cost by handing whole arrays to
# loops that were written in C, but only for the loops that its authors foresaw.
#
# A *compiler* translates a function once into *machine code*, the processor's own instructions.
# *Numba* is a compiler for Python functions that work on numbers and arrays. It waits for the first
# call, looks at the types of the arguments, and makes machine code for just those types. This is
# called compiling *just in time*, and we call such a compiled function a *kernel*.
#
# ### Memory
#
# A processor can add two numbers in under a *nanosecond*, a billionth of a second. Fetching a
# number from main memory takes about a hundred nanoseconds. To hide that, the processor keeps
# copies of what it has lately used in *caches*: small, fast memories on the chip itself. (They have
# nothing to do with the cache of a layer's forward pass.) The fastest often holds 32 KB, and the
# largest some tens of megabytes. Needing something that is not in a cache is a *cache miss*.
#
# Memory is one long row of bytes, and it is never fetched a byte at a time. It comes in blocks
# called *cache lines*, usually of 64 bytes. Once you have read a byte, its neighbours in the line
# are almost free. So to guess the cost of a loop, count the lines that it touches.
#
# A table has two directions and memory only one, so we must choose a *layout*. We can store it *by
# feature*, one whole column after another, or *by row*.
#
# ![Two layouts in memory, and the cache lines that one row needs](figures/memory_layouts.svg)
#
# The picture has four features, a to d, and four rows, 0 to 3. Each bin takes one byte, and the
# lines are shortened to four bytes. A node that holds only row 2 wants the green cells. By feature
# they lie in four different lines, and by row in one. A node that holds all the rows needs all four
# lines either way.
#
# ### Counting lines on paper
#
# Take 6,400 rows and 16 features, with real lines of 64 bytes. By feature, each column fills 100
# lines. By row, each line holds four whole rows.
#
# | a node with | by feature | by row |
# | --- | --- | --- |
# | all the rows | 16 × 100 = 1,600 lines | 6,400 / 4 = 1,600 lines |
# | every 64th row | still all 1,600 lines | 100 lines |
#
# The small node has a 64th of the work, yet by feature it fetches just as much as the large one.
#
# Real nodes are not so regular. Let a table have $n$ rows and $d$ features, and let each row be in
# the node with the probability $p$, independently of the others. Either layout has $n d / 64$
# lines. Suppose that a line holds bytes of $k$ different rows. We can skip it only if all $k$ are
# outside the node, which has the probability $(1 - p)^k$. Otherwise we fetch it, so the expected
# number of lines fetched is
#
# $$
# \frac{n d}{64} \, \big( 1 - (1 - p)^k \big) .
# $$
#
# By feature, $k = 64$. By row, $k = 64 / d$, if $d$ divides 64. For $p$ near 1 the bracket is 1 in
# both cases. For a tiny $p$, $(1 - p)^k$ is about $1 - k p$, so the bracket is about $k p$, and the
# layout by feature fetches $d$ times as much. The cell tests the formula on a random node: it works
# out the position of every byte that is wanted, and counts the different lines.

# %%
rng = np.random.default_rng(0)
n, d, p = 640_000, 16, 0.01
row, feature = np.meshgrid(np.flatnonzero(rng.random(n) < p), np.arange(d))

layouts = [("by feature", feature * n + row, 64), ("by row", row * d + feature, 64 // d)]
for name, positions, k in layouts:
    counted = len(np.unique(positions // 64))
    expected = n * d / 64 * (1 - (1 - p) ** k)
    print(f"{name:10}: {counted:6} lines, and {expected:6.0f} by the formula")

# %% tags=["check"]
for _, positions, k in layouts:
    assert np.isclose(len(np.unique(positions // 64)), n * d / 64 * (1 - (1 - p) ** k), rtol=0.05)
paper_row, paper_feature = np.meshgrid(np.arange(0, 6400, 64), np.arange(16))
assert len(np.unique((paper_feature * 6400 + paper_row) // 64)) == 1600
assert len(np.unique((paper_row * 16 + paper_feature) // 64)) == 100

# %% [markdown]
# For a node with one row in a hundred, the layout by row needs about a twelfth of the lines. Most
# nodes of a tree are small, so this matters.
#
# ## Building it
#
# We bin the numeric columns of all the flights. At one byte for each bin, they would fit in a large
# cache and hide what we want to see, so we repeat the table twelve times. NumPy stores an array so
# that neighbours along its last axis are neighbours in memory. Thus an array of the shape
# (features, rows) is laid out by feature, and a copy of its transpose is laid out by row. The copy
# is essential, as `.T` alone moves no bytes.
#
# For $g$ and $h$ we take those of the log loss when every flight is given the probability one
# quarter.

# %%
X, late, _ = load_flights()
numbers = X.select_dtypes("number").to_numpy(float)
flights = bin_for_training(numbers, fit_bins(numbers, 255, rng))

by_feature = np.tile(flights.by_feature, 12)
by_row = by_feature.T.copy()
n_features, n_rows = by_feature.shape

gradients = np.empty((n_rows, 2), np.float32)
gradients[:, 0] = 0.25 - np.tile(late, 12)
gradients[:, 1] = 0.25 * 0.75
print(f"{n_rows:,} rows, {n_features} features, {by_row.nbytes / 1e6:.0f} MB in each layout")

# %% [markdown]
# ### Compiling the loop
#
# Here is the histogram as a plain loop. For each feature and bin it sums $g$, $h$ and the number of
# rows. Each *cell* of the result has a fourth place, which stays empty for a reason that we shall
# come to. `numba.njit` takes the function and returns a compiled one; we explain `nogil` under
# threads. We also write the NumPy version, with `bincount`.


# %%
def python_loop(by_feature, rows, gradients):
    out = np.zeros((len(by_feature), 256, 4))
    for feature in range(len(by_feature)):
        for row in rows:
            row_bin = by_feature[feature, row]
            out[feature, row_bin, 0] += gradients[row, 0]
            out[feature, row_bin, 1] += gradients[row, 1]
            out[feature, row_bin, 2] += 1
    return out


feature_loop = numba.njit(python_loop, nogil=True)


def with_numpy(by_feature, rows, gradients):
    out = np.zeros((len(by_feature), 256, 4))
    g, h = gradients[rows].T
    for feature, column in enumerate(by_feature):
        row_bins = column[rows]
        out[feature, :, 0] = np.bincount(row_bins, g, 256)
        out[feature, :, 1] = np.bincount(row_bins, h, 256)
        out[feature, :, 2] = np.bincount(row_bins, minlength=256)
    return out


# %% [markdown]
# Timing has three traps. The first call of a kernel includes the compiling, so we make one call
# before we start the clock. Other programs can slow a run down but never speed it up, so we take
# the best of several. And a second run on the same rows would find them in the cache, so each run
# gets another random node. We divide the time by the number of rows and features, to get the cost
# of one *update* of a cell.


# %%
def random_nodes(share):
    """Four nodes, each a rising list of about this share of the rows."""
    return [np.flatnonzero(rng.random(n_rows) < share).astype(np.uint32) for _ in range(4)]


def nanoseconds(version, table, nodes):
    """The best time of one update."""
    version(table, nodes[0][:10], gradients)
    times = []
    for rows in nodes:
        start = time.perf_counter()
        version(table, rows, gradients)
        seconds = time.perf_counter() - start
        times.append(1e9 * seconds / (len(rows) * n_features))
    return min(times)


first_rows = [np.arange(5000, dtype=np.uint32)] * 4
cost = {}
for name, version in [("Python", python_loop), ("NumPy", with_numpy), ("Numba", feature_loop)]:
    cost[name] = nanoseconds(version, by_feature, first_rows)
    print(f"{name:6} {cost[name]:7.1f} ns for each update")

# %% tags=["check"]
assert cost["Python"] > 20 * cost["Numba"]

# %% [markdown]
# For this first comparison we did reuse the same 5,000 rows, on purpose: they stay in the cache, so
# we see the cost of the instructions alone. One line has made the Python loop faster by a factor
# that is typically in the hundreds. NumPy gets most of that gain, but is still several times slower
# than the kernel. It makes temporary arrays, and passes over the rows three times where the kernel
# passes once.
#
# ### Following the layout
#
# To use the layout by row, we swap the two loops, so that the inner one walks along neighbouring
# bytes. As a bonus, a row's $g$ and $h$ are now read once, and not once for each feature. Writing
# `@numba.njit` above a function is short for passing the function to it.


# %%
@numba.njit
def add_row(out, by_row, row, gradients):
    g = gradients[row, 0]
    h = gradients[row, 1]
    for feature in range(len(out)):
        row_bin = by_row[row, feature]
        out[feature, row_bin, 0] += g
        out[feature, row_bin, 1] += h
        out[feature, row_bin, 2] += 1


@numba.njit
def row_loop(by_row, rows, gradients):
    out = np.zeros((by_row.shape[1], 256, 4))
    for row in rows:
        add_row(out, by_row, row, gradients)
    return out


# %% [markdown]
# ### Prefetching
#
# When a loop walks steadily through memory, the processor notices, and fetches the next lines
# before they are needed. The rows of a small node lie at irregular distances, so it cannot guess
# them, and each row begins with a miss.
#
# But we know which rows are coming, for they are listed in `rows`. To *prefetch* is to ask for a
# line without waiting for it. While we work on one row, we ask for the row 16 places further on,
# and it travels while we deal with those in between. Why 16? If a row takes ten nanoseconds and a
# miss a hundred, we must look at least ten rows ahead. If we look very much further, lines may be
# pushed out of the cache again before their turn.
#
# Numba has no function for this, so the library supplies `prefetch(table, row, column)`. A row may
# straddle two lines, so we ask for both of its ends.


# %%
@numba.njit
def prefetching_loop(by_row, rows, gradients):
    out = np.zeros((by_row.shape[1], 256, 4))
    for i in range(len(rows)):
        later_row = rows[min(i + 16, len(rows) - 1)]
        prefetch(by_row, later_row, 0)
        prefetch(by_row, later_row, len(out) - 1)
        prefetch(gradients, later_row, 0)
        add_row(out, by_row, rows[i], gradients)
    return out


# %% [markdown]
# ### Threads
#
# A processor has several *cores*, each of which can run code by itself. A *thread* is one strand of
# a program's work, and threads on different cores run at the same time and share the same memory.
# Python normally lets only one thread run at once, by means of its *global interpreter lock*, or
# GIL. A kernel needs no interpreter, and `nogil=True` tells it to let go of that lock.
#
# Sharing memory is dangerous. An update reads a cell, adds to it, and writes it back. If two
# threads both read 5, and each adds 1, both write 6, and a row is lost. This is a *race*. The
# simplest defence is to let no two threads write to the same place. Each feature has a histogram of
# its own, so we give each thread some of the features. Below, `pool.submit` starts a call on
# another thread, and `result` waits for its answer.


# %%
def two_threads(by_feature, rows, gradients):
    halves = np.array_split(by_feature, 2)
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(feature_loop, half, rows, gradients) for half in halves]
        return np.concatenate([job.result() for job in jobs])


# %% [markdown]
# ### Are the sums still right?
#
# A fast wrong answer is worth nothing, so we compare every version with the library's
# `build_histogram`. That takes both layouts together, as a `Binned`, and fills an array that we
# provide.


# %%
def library(bins, rows, gradients):
    out = np.zeros((n_features, 256, 4))
    build_histogram(bins, np.arange(n_features, dtype=np.uint32), rows, gradients, out)
    return out


bins = Binned(by_feature, by_row, flights.n_bins)
versions = {
    "NumPy": (with_numpy, by_feature),
    "by feature": (feature_loop, by_feature),
    "by feature, two threads": (two_threads, by_feature),
    "by row": (row_loop, by_row),
    "by row, prefetching": (prefetching_loop, by_row),
}

node = random_nodes(0.01)[0]
reference = library(bins, node, gradients)
for name, (version, table) in versions.items():
    difference = np.abs(version(table, node, gradients) - reference).max()
    print(f"{name:23} largest difference {difference}")

# %% tags=["check"]
for rows in (node, np.arange(0, n_rows, 5, dtype=np.uint32)):
    wanted = library(bins, rows, gradients)
    for version, table in versions.values():
        assert np.array_equal(version(table, rows, gradients), wanted)
assert np.array_equal(
    python_loop(by_feature, node[:100], gradients), library(bins, node[:100], gradients)
)

# %% [markdown]
# The differences are exactly zero. Every version adds the same numbers to each cell, in the same
# order.
#
# ## The library's code
#
# In [histogram.py](../tinygbm/histogram.py), `@kernel` is `numba.njit` with `nogil`, and it also
# keeps the machine code on disk, so that only the first use has to wait for the compiler.
# `build_histogram` chooses a layout for each node: by feature if the node has more than one row in
# `CLOSE_SPACING`, which is seven, and otherwise by row. The price is that the bins are stored
# twice.

# %%
show_source(build_histogram, add_scattered_rows)

# %% [markdown]
# `add_scattered_rows` is our prefetching loop, with one more trick. Processors have *vector
# instructions*, also called SIMD, which do the same thing to several neighbouring numbers at once.
# `add_to_row` uses one to add $(g, h, 1, 0)$ to a whole cell, in place of our three additions. Such
# instructions work on two or four numbers but not on three, and that is why a cell has a fourth
# place.
#
# Why not go by row always? Because the histograms are memory too. One feature's has 256 cells of
# four 8-byte numbers, which makes 8 KB, so a cache of 32 KB holds four of them. Going by row writes
# to every feature's histogram in turn, and on a wide table they keep pushing each other out. A
# large node touches nearly all the table's lines in either layout, so there it is better to look
# after the histograms.

# %%
show_source(add_close_rows)

# %% [markdown]
# This kernel takes four features at a time, and so fetches a row's g and h once for all four. It
# takes the rows in blocks, so that a block's gradients are still in a cache when the next four
# features need them.
#
# The threads start one level higher, in [grow.py](../tinygbm/grow.py). As in our version, each gets
# a share of the features. The estimators use threads by themselves. A plain function such as
# `fit_gbdt` uses one, unless you call it inside `with tinygbm.runtime.threads():`.
#
# ## On real data
#
# We time every version on nodes of four sizes, from one row in a thousand to about a third of the
# table. Both axes are logarithmic, and lower is faster.

# %%
versions["the library"] = (library, bins)
shares = [0.001, 0.01, 0.1, 0.3]
costs = {name: [] for name in versions}
for share in shares:
    nodes = random_nodes(share)
    for name, (version, table) in versions.items():
        costs[name].append(nanoseconds(version, table, nodes))

figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
for (name, times), marker in zip(costs.items(), "os^vDX", strict=True):
    ax.loglog(shares, times, marker=marker, label=name)
ax.set(xlabel="the node's share of the rows", ylabel="nanoseconds for each update")
figure.legend(loc="outside right center")
# Plot: The time of one update, for six versions and four sizes of node. All are slowest on the
# smallest nodes, where going by row with prefetching, and the library, are far ahead.
plt.show()

# %% [markdown]
# Every point is the cost of the same three additions, so the slopes are mostly the cost of memory.
# On the left, the rows are far apart, and the versions that go by feature fetch a line for nearly
# every update. Going by row needs far fewer lines, yet by itself it may gain little or nothing:
# every row begins with a miss, and the processor stands waiting for it. Prefetching hides that
# wait, and it is the two together that make small nodes several times faster. Towards the right,
# neighbouring rows share their lines and the processor foresees them, so the layouts draw together
# and prefetching has little left to do.
#
# Two threads can at best halve the time, and only if a second core is idle. They also take time to
# start, which a small node does not repay, as the left end of their curve shows. So the library
# keeps to one thread when a tree has few rows. On a busy machine you may see no gain from them at
# all.
#
# Keep the sizes of these gains in mind. Leaving the interpreter cost one line, and gained the most
# by far. Each later step took more thought and gained less, and on a table that fits in the cache
# some gain nothing. So measure first, and tune only the loop in which the time is spent.
# [The benchmarks](../docs/benchmarks.md#trees) show what it all comes to in a whole fit.
#
# ## Summary
#
# - Numba compiles a plain loop over arrays to machine code. Time it only after its first call.
# - Memory comes in cache lines, so a loop should use the bytes that lie together. Small nodes are
#   best read by row.
# - Prefetching asks for a line early, when we know what is coming and the processor does not.
# - Threads must not write to the same place. Sharing out the features avoids races, and leaves
#   every sum unchanged.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** With $d = 16$, at which share $p$ does the layout by feature fetch twice as many
# lines as the layout by row?

# %% [markdown] tags=["answer"]
# We need $1 - (1 - p)^{64} = 2 \, (1 - (1 - p)^4)$. Unless $p$ is small, $(1 - p)^{64}$ is nearly
# 0, and the left side nearly 1. Then $(1 - p)^4 = 1/2$, so $p = 1 - 2^{-1/4} \approx 0.16$. At that
# share $(1 - p)^{64} = 2^{-16}$, so we were right to neglect it. This is near the one row in seven
# at which the library changes its layout.

# %% tags=["check"]
assert np.isclose((1 - 0.841**64) / (1 - 0.841**4), 2, atol=0.01)

# %% [markdown]
# **Exercise 2.** We could give each thread half of the *rows* and a histogram of its own, and add
# the two histograms at the end. There would be no race. Why might the trees then depend on the
# number of threads?

# %% [markdown] tags=["answer"]
# A computer rounds after every addition, so the way in which a sum is grouped changes its last
# digits. When two splits gain almost the same, that can decide between them, and all later trees
# then differ. Sharing out the features keeps each cell's additions in the order of the rows, on any
# number of threads. Here are four numbers, summed by one thread and as two halves.

# %% tags=["answer"]
in_order = ((0.1 + 0.2) + 0.3) + 0.6
in_halves = (0.1 + 0.2) + (0.3 + 0.6)
print(in_order, in_halves, in_order == in_halves)

# %% tags=["check"]
assert in_order != in_halves

# %% [markdown]
# **Exercise 3.** To save time, a kernel does not check its indices. What would an update of bin 300
# of feature 0 do? How can you catch such a mistake?

# %% [markdown] tags=["answer"]
# The kernel only works out a position in memory. Feature 0 has 256 cells, so its "bin 300" is bin
# 44 of feature 1, which would be changed without a word. Past the end of the array, it could damage
# anything or crash Python. While you develop a kernel, compile it with `boundscheck=True`, which
# brings back the usual error.


# %% tags=["answer"]
@numba.njit(boundscheck=True)
def count_in(out, row_bin):
    out[0, row_bin, 2] += 1


try:
    count_in(np.zeros((2, 256, 4)), 300)
except IndexError as error:
    print("IndexError:", error)

# %% tags=["check"]
try:
    count_in(np.zeros((2, 256, 4)), 300)
except IndexError:
    pass
else:
    raise AssertionError("the index was not checked")

# %% [markdown]
# **Exercise 4.** Call `row_loop` with `by_feature.T`, which has the same shape and the same values
# as `by_row`. Predict its speed on a small node, and then measure it.

# %% [markdown] tags=["answer"]
# The transpose is only another view of the bytes that are laid out by feature. An array's `strides`
# say how many bytes one step along each axis moves, and they show that a row's features are still
# millions of bytes apart. So each update needs a line of its own, and the loop is usually slower,
# although its code is the same.

# %% tags=["answer"]
nodes = random_nodes(0.002)
for name, table in [("by_row", by_row), ("by_feature.T", by_feature.T)]:
    print(f"{name:12} strides {table.strides}: {nanoseconds(row_loop, table, nodes):.1f} ns")

# %% tags=["check"]
assert by_row.strides == (n_features, 1) and by_feature.T.strides == (1, n_rows)

# %% [markdown]
# No assignment task of [the course](../docs/course.md) needs these tricks, but they explain the
# kernels that surround its task `histogram`.
#
# ## Further reading
#
# - Ulrich Drepper, *What Every Programmer Should Know About Memory*, 2007. It covers caches and
#   prefetching in depth.
# - The Numba developers, *A ~5 minute guide to Numba*, in Numba's user manual. It says which code
#   Numba can compile, and how to time it.
# - Tianqi Chen and Carlos Guestrin, *XGBoost: A Scalable Tree Boosting System*,
#   [2016](https://arxiv.org/abs/1603.02754). It shows how another booster arranges its data for the
#   cache.
