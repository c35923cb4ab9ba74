# %% [markdown]
# # 13. Property-based testing
#
# **The question.** In the last lesson a network with a wrong gradient trained quite happily. Such a
# mistake shows only in a test, and a test finds only what its inputs bring out. But we choose those
# inputs with the same blind spots that we had when we wrote the code. Can the computer search for
# an input that breaks our code, and then hand us one that is small enough to understand?
#
# **This lesson assumes** the histograms of [lesson 2](02_bins_and_histograms.ipynb), the leakage of
# [lesson 7](07_categories_and_leakage.ipynb), and the layers and finite differences of
# [lesson 12](12_backprop_by_hand.ipynb).

# %%
import numpy as np
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt

import nn
from nn.strategies import matrices
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Examples and properties
#
# This function is meant to count the rows in each of ten bins. We try it on an example, and the
# answer is right: one row each in bins 0, 2 and 8.


# %%
def count_rows(bins):
    counts = np.zeros(10, int)
    counts[bins] += 1
    return counts


print(count_rows([8, 0, 2]))

# %% tags=["check"]
assert count_rows([8, 0, 2]).tolist() == [1, 0, 1, 0, 0, 0, 0, 0, 1, 0]

# %% [markdown]
# A test by example needs us to work out the answer, so we write few of them, and easy ones. A
# *property* is a statement that must be true for every input. Here is one: the counts add up to the
# number of rows. We can check that without knowing the right counts, and so we can check it on
# hundreds of random inputs. This is *property-based testing*. An input for which the property is
# false is a *counterexample*.
#
# ![Generate inputs, test each, and shrink the one that fails](figures/generate_test_shrink.svg)
#
# The loop on the left generates inputs and tests them until one fails. A random counterexample is
# mostly clutter, so the loop on the right *shrinks* it: it tries simpler versions, and keeps any
# that still fails. When none does, it reports what is left. (This has nothing to do with the
# shrinking of a mean in lesson 7.)
#
# ## On paper
#
# Follow the numbers in the diagram. The five rows `[7, 3, 9, 3, 5]` give counts that add up to 4.
# Which of the five is to blame?
#
# Drop the 7. The property still fails, so the 7 was clutter. Drop a 3, and the property holds, so
# we put it back. The 9 and the 5 can both go, which leaves `[3, 3]`. Is there something special
# about bin 3? No, for `[0, 0]` fails as well.
#
# Now the counterexample almost explains itself: the function goes wrong when a bin occurs twice.
# NumPy carries out `counts[bins] += 1` by reading all the old counts, adding 1 to each, and writing
# them back. So it writes the same 1 twice. `np.add.at(counts, bins, 1)` would have added both.
#
# ## Building it
#
# The whole method takes a few lines. First come the property, and a way to generate inputs.


# %%
def counts_add_up(bins):
    return count_rows(bins).sum() == len(bins)


def find_counterexample(holds, rng):
    for _ in range(100):
        length = rng.integers(12)
        bins = rng.integers(10, size=length).tolist()
        if not holds(bins):
            return bins
    return None


# %% [markdown]
# To shrink, we must say what is simpler: a list with one item fewer, or one in which all the copies
# of a number are lower. Every accepted change makes the list shorter or its numbers smaller, so the
# search has to end. A function with `yield` hands its results to a `for` loop one at a time. The
# cell prints each counterexample on the way.


# %%
def simpler_lists(bins):
    for position in range(len(bins)):
        yield bins[:position] + bins[position + 1 :]
    for value in sorted(set(bins)):
        for lower in range(value):
            yield [lower if item == value else item for item in bins]


def shrink(holds, bins):
    print(bins)
    for candidate in simpler_lists(bins):
        if not holds(candidate):
            return shrink(holds, candidate)
    return bins


first_found = find_counterexample(counts_add_up, np.random.default_rng(0))
smallest = shrink(counts_add_up, first_found)

# %% tags=["check"]
assert len(first_found) > 4 and smallest == [0, 0]
assert count_rows([7, 3, 9, 3, 5]).sum() == 4 and counts_add_up([9, 3, 5])

# %% [markdown]
# ### The same with Hypothesis
#
# We would not want to write a new shrinker for every kind of input. The package *Hypothesis* does
# it for us. We describe the inputs with a *strategy*, a recipe for drawing them:
# `st.integers(0, 9)` draws a whole number from 0 to 9, and `st.lists(...)` draws a list of whatever
# it is given.
#
# The property becomes a function with an `assert`, which raises an `AssertionError` if its
# condition is false. Above it we write `@given(strategy)`. A line that begins with `@` is a
# *decorator*, which wraps the function below it in another. Here the wrapped function takes no
# arguments, and one call of it runs the whole search.
#
# Two more decorators make this page repeatable. `seed` fixes the random draws. `settings` asks for
# 100 examples with no time limit, and turns off the *example database*, a folder in which
# Hypothesis keeps old failures so as to try them first. The other two settings keep the report
# short. In your own tests, `@given` alone will do.

# %%
repeatable = settings(
    max_examples=100,
    deadline=None,
    database=None,
    print_blob=False,
    phases=[Phase.generate, Phase.shrink],
)


@seed(0)
@repeatable
@given(st.lists(st.integers(0, 9)))
def test_counts_add_up(bins):
    assert count_rows(bins).sum() == len(bins)


# %% [markdown]
# A test runner such as pytest would find this function by its name and call it. We call it
# ourselves, and print the notes that Hypothesis attaches to the error. It arrives at the same
# `[0, 0]` as our own shrinker.


# %%
def report(test):
    try:
        test()
    except AssertionError as error:
        print(*error.__notes__, sep="\n")
    else:
        print(f"{test.__name__} passed")


report(test_counts_add_up)

# %% tags=["check"]
import pytest  # noqa: E402


def failure_of(test):
    with pytest.raises(AssertionError) as caught:
        test()
    return "\n".join(caught.value.__notes__)


assert "bins=[0, 0]" in failure_of(test_counts_add_up)

# %% [markdown]
# ### Watching it shrink
#
# Here is another slip. Someone saves memory by keeping the running sums of a histogram's counts in
# single bytes. Counts are never negative, so a property is that their running sums never fall. This
# time the test writes down each failing input that is simpler than the last: shorter, or as long
# but smaller at the first place where they differ.

# %%
trail = []


@seed(0)
@repeatable
@given(st.lists(st.integers(0, 255)))
def test_running_sums_never_fall(counts):
    sums = np.cumsum(counts, dtype=np.uint8).tolist()
    holds = sums == sorted(sums)
    is_simplest = not trail or (len(counts), counts) < (len(trail[-1]), trail[-1])
    if is_simplest and not holds:
        trail.append(counts)
    assert holds


report(test_running_sums_never_fall)
print("The way there:", *trail, sep="\n")

# %% tags=["check"]
assert len(trail) > 2 and len(trail[-1]) == 2 and sum(trail[-1]) == 256

# %% [markdown]
# The first list on the way is the random failure. Hypothesis cuts it down and lowers its numbers,
# until two are left that add up to exactly 256. A byte holds 0 to 255, and then wraps round to
# zero. Shrinking has walked right up to the border between what works and what does not.
#
# Hypothesis needs no rule for shrinking lists, or arrays, or layers. It records the random choices
# that a strategy made, and runs the strategy again with fewer and smaller choices. So a strategy
# that you write gets shrinking for nothing.
#
# ### A property of gradients
#
# What is true of every correct backward pass? It agrees with finite differences. Those measure the
# slope of a single number, but a layer gives a whole array, so we must invent a loss. Take any
# array $D$ with the shape of the output, and let
#
# $$
# L = \sum_{r, j} D_{rj} \, \text{out}_{rj} ,
# $$
#
# where $r$ runs over the rows and $j$ over the columns. The derivative of $L$ with respect to
# $\text{out}_{rj}$ is just $D_{rj}$. So if we hand $D$ to the backward pass as `d_out`, it must
# return the gradient of this $L$.
#
# We could measure that gradient entry by entry, as in lesson 12, which also tells us where it is
# wrong. A quicker way is to move all the entries of $x$ at once, by a tiny step $\varepsilon$ times
# a random array $V$, the *direction*. Each entry moves by $\varepsilon V_{ri}$, which changes $L$
# by about that much times the entry's derivative. The changes add up, so
#
# $$
# \begin{aligned}
# &\frac{L(x + \varepsilon V) - L(x - \varepsilon V)}{2 \varepsilon} \\
# &\qquad \approx \sum_{r, i} V_{ri} \frac{\partial L}{\partial x_{ri}} .
# \end{aligned}
# $$
#
# The left side is measured, and the right side is what the backward pass claims. Errors in several
# entries could cancel in the sum, but for a random direction that is very unlikely.


# %%
def slopes_agree(layer, x, d_out, direction, step=1e-6):
    above = np.sum(d_out * layer(x + step * direction))
    below = np.sum(d_out * layer(x - step * direction))
    measured = (above - below) / (2 * step)

    _, cache = layer.forward(x)
    claimed = np.sum(direction * layer.backward(d_out, cache))
    return np.isclose(claimed, measured, rtol=1e-5, atol=1e-6)


# %% [markdown]
# A measured slope is never exact, so we allow a *tolerance*. `rtol` is relative to the slope's
# size, and `atol` is a fixed allowance for slopes near zero. If it is too tight, right code fails.
# If it is too loose, a gradient that is one per cent off passes. These values suit `float64`
# numbers, which have about 16 digits. The 7 digits of `float32` are too few for this work.
#
# ### A strategy of our own
#
# The property needs three arrays. For a layer that keeps its input's shape, all three must have the
# same shape, so we cannot draw them independently. `@st.composite` builds a strategy from a
# function. That function gets an argument `draw`, which takes one value from any other strategy,
# and later draws may depend on earlier ones.


# %%
@st.composite
def gradient_cases(draw):
    n_rows = draw(st.integers(1, 4))
    width = draw(st.integers(1, 4))
    spread = draw(st.sampled_from([1, 8]))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))

    x = spread * rng.standard_normal((n_rows, width))
    d_out = rng.standard_normal((n_rows, width))
    direction = rng.standard_normal((n_rows, width))
    return x, d_out, direction


# %% [markdown]
# Hypothesis chooses the shape, the spread and a seed, but NumPy fills in the values. That is
# deliberate. Hypothesis's own floats favour values such as 0 and 1, at which wrong formulas often
# agree with right ones, and huge values, at which a tiny step is lost in rounding.
#
# Now for a layer to test. The function $\tanh$ is a smooth activation, which squeezes any number to
# between $-1$ and 1. Its derivative is $1 - \tanh^2$. Can you see the slip?


# %%
class HastyTanh(nn.Layer):
    def forward(self, x, rng=None):
        out = np.tanh(x)
        return out, out

    def backward(self, d_out, out):
        return 1 - out**2


def gradient_test_of(layer):
    @seed(0)
    @repeatable
    @given(gradient_cases())
    def test_gradient(case):
        assert slopes_agree(layer, *case)

    return test_gradient


report(gradient_test_of(HastyTanh()))

# %% tags=["check"]
assert failure_of(gradient_test_of(HastyTanh())).count("array([[") == 3
assert "," not in failure_of(gradient_test_of(HastyTanh())).split("array([[")[1].split("]]")[0]
assert slopes_agree(HastyTanh(), np.array([[0.3]]), np.ones((1, 1)), np.ones((1, 1)))

# %% [markdown]
# The three arrays are `x`, `d_out` and the direction, each shrunk to a single number. So the slip
# has nothing to do with shapes or sums: the formula itself is wrong. It returns the layer's own
# slope, and forgets to multiply by `d_out`. A test with a `d_out` of all ones would have passed it.
# We mend the layer, and the test finds nothing.


# %%
class Tanh(HastyTanh):
    def backward(self, d_out, out):
        return d_out * (1 - out**2)


report(gradient_test_of(Tanh()))

# %% tags=["check"]
gradient_test_of(Tanh())()

# %% [markdown]
# ### Finding properties
#
# The hard part is to think of a property. Most of ours follow one of three patterns.
#
# - **Two ways agree.** Compare clever code with a slow and obvious version, as we compared backprop
#   with finite differences.
# - **Something is conserved.** The counts add up to the rows, and two children's histograms add up
#   to their parent's.
# - **A change makes no difference.** Run the code, change something that should not matter, run it
#   again, and compare.
#
# The last pattern can find a leak. In lesson 7, a row's encoding had to be blind to that row's own
# target. So a change to one target may move the other rows' encodings, but never its own. There is
# no measuring error here, so the comparison can be exact, and it should be, as even a faint leak is
# a leak. The inputs must be varied, too: a leak may show only in the last row, or only for a
# category that occurs once.
#
# ## The library's code
#
# `nn.check_gradients` is our gradient test, made ready for any layer or loss. You will recognise
# the three decorators.

# %%
show_source(nn.check_gradients)

# %% [markdown]
# It adds several things to ours. It finds out which shapes a layer accepts, and checks the
# parameters' gradients as well as the input's. It first moves the parameters off their starting
# values, because a zero bias can hide a slip. It allows for corners such as the ReLU's, where a
# step may straddle two slopes. And when a random direction shows a fault, it measures entry by
# entry, and names the likely cause. On our two layers it comes to the same verdicts as we did, and
# for the right one it prints nothing.

# %%
nn.check_gradients(Tanh())
try:
    nn.check_gradients(HastyTanh())
except nn.GradientError as error:
    print(error)

# %% tags=["check"]
with pytest.raises(nn.GradientError, match="d_out is ignored"):
    nn.check_gradients(HastyTanh())

# %% [markdown]
# The work is done in [check.py](../nn/checking/check.py). The library's strategies, which you can
# use in properties of your own, are in [strategies.py](../nn/strategies.py).
#
# ## On real data
#
# A test that passes is evidence, and not a proof. It says nothing about inputs that its strategy
# never draws. In lesson 12 we cut off the scaled features at ±5. Here is a layer that does so, with
# a backward pass that forgets that the slope is zero beyond the limit.


# %%
class HastyClip(nn.Layer):
    def __init__(self, limit):
        self.limit = limit

    def forward(self, x, rng=None):
        return x.clip(-self.limit, self.limit), None

    def backward(self, d_out, cache):
        return d_out


# %% [markdown]
# How many examples does it take to catch this? We try inputs of four rows from three sources:
# *standard normal* numbers (random ones from the bell curve with the mean 0 and the standard
# deviation 1), the same times 8, and real flights. For each we measure the share $q$ of inputs that
# expose the slip. All of $k$ independent examples miss it with the chance $(1 - q)^k$, so a test
# catches it with the chance $1 - (1 - q)^k$.

# %%
numbers = load_flights(40_000).X.select_dtypes("number")
flights = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()
rng = np.random.default_rng(0)
sources = {
    "normal": rng.standard_normal((2000, 4, 14)),
    "normal times 8": 8 * rng.standard_normal((2000, 4, 14)),
    "flights": rng.choice(flights, (2000, 4)),
}

shares = {}
n_examples = np.arange(1, 101)
figure, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
for name, inputs in sources.items():
    n_exposed = 0
    for x in inputs:
        d_out, direction = rng.standard_normal((2, 4, 14))
        n_exposed += not slopes_agree(HastyClip(5), x, d_out, direction)
    shares[name] = n_exposed / len(inputs)
    print(f"{name:15} {shares[name]:6.1%} of the inputs expose the slip")
    ax.plot(n_examples, 1 - (1 - shares[name]) ** n_examples, label=name)
ax.set(xlabel="examples tried", ylabel="chance of catching the slip")
ax.legend()
# Plot: The chance of catching the slip, over 1 to 100 examples. With wide inputs it is 1 at once.
# With flights it climbs towards 1. With standard normal inputs it stays at 0.
plt.show()

# %% tags=["check"]
assert shares["normal"] < 0.002 and shares["normal times 8"] > 0.99
assert 0.025 < shares["flights"] < 0.06
assert numbers.columns[(np.abs(flights) > 5).sum(axis=0).argmax()] == "precip"
with pytest.raises(nn.GradientError):
    nn.check_gradients(HastyClip(5))

# %% [markdown]
# A standard normal number lies beyond ±5 less than once in a million draws, so a hundred such
# examples all but certainly pass the broken layer. Real flights do go that far, mostly in heavy
# rain, and a few inputs in a hundred expose the slip. So it would have mattered in use, though a
# test on a handful of real rows would probably have missed it. The wide strategy catches it at
# once.
#
# A better strategy is worth more than more examples. Read the forward pass, look for each place
# where its behaviour changes, and make sure that your inputs fall on both sides of it.
#
# ## Summary
#
# - A property is true for every input, so it can be tested without knowing the answers.
# - `@given` draws inputs from a strategy, and `@st.composite` makes a new strategy.
# - Shrinking removes from a counterexample whatever does not matter to the failure.
# - A gradient test needs a random `d_out`, several rows, inputs of both signs and of several sizes,
#   and a tight tolerance.
# - A test is blind to what its strategy never draws.
#
# ## Exercises
#
# **Exercise 1.** A function that puts every row in bin 0 also has counts that add up. Mend
# `count_rows`, and write a property that no wrong answer can satisfy.

# %% [markdown] tags=["answer"]
# Let two ways agree. Python's lists can count their own items, slowly but surely.


# %% tags=["answer"]
def mended_count_rows(bins):
    counts = np.zeros(10, int)
    np.add.at(counts, bins, 1)
    return counts


@seed(0)
@repeatable
@given(st.lists(st.integers(0, 9)))
def test_counts_are_right(bins):
    assert mended_count_rows(bins).tolist() == [bins.count(value) for value in range(10)]


report(test_counts_are_right)

# %% tags=["check"]
test_counts_are_right()

# %% [markdown]
# **Exercise 2.** An MLP's prediction for one row should not depend on the other rows of the batch.
# Write a strategy that draws a matrix and the number of one of its rows, and test this. The
# library's `matrices(3)` draws matrices with three columns.

# %% [markdown] tags=["answer"]
# The row's number depends on the matrix, so it is drawn second. We compare with a tolerance,
# because NumPy may add in another order when the shape changes.


# %% tags=["answer"]
@st.composite
def matrices_with_a_row(draw):
    x = draw(matrices(3))
    row = draw(st.integers(0, len(x) - 1))
    return x, row


@seed(0)
@repeatable
@given(matrices_with_a_row())
def test_a_row_stands_alone(case):
    x, row = case
    network = nn.MLP([3, 8, 1], np.random.default_rng(0))
    assert np.allclose(network(x)[row], network(x[[row]]))


report(test_a_row_stands_alone)

# %% tags=["check"]
test_a_row_stands_alone()

# %% [markdown]
# **Exercise 3.** Is a smaller step always better? Measure the slope of $e^x$ at 1, with steps from
# $10^{-1}$ to $10^{-13}$, and compare it with the true slope, $e$.

# %% [markdown] tags=["answer"]
# No. A large step feels the bend of the curve. With a tiny step, the two values agree in nearly all
# their 16 digits, and their difference is mostly rounding. The error is least for steps between
# $10^{-7}$ and $10^{-5}$.

# %% tags=["answer"]
errors = {}
for power in range(1, 14, 2):
    step = 10.0**-power
    measured = (np.exp(1 + step) - np.exp(1 - step)) / (2 * step)
    errors[power] = abs(measured - np.e)
    print(f"step {step:.0e}: error {errors[power]:.0e}")

# %% tags=["check"]
assert min(errors, key=errors.get) in (5, 7) and errors[13] > 1000 * errors[5]

# %% [markdown]
# **Exercise 4.** Does `nn.check_gradients` catch `HastyClip(100)`? If not, make it.

# %% [markdown] tags=["answer"]
# It does not, because its inputs have a spread of 1 or 8, and never reach 100. Pass a strategy of
# your own. A strategy's method `map` applies a function to everything that it draws.

# %% tags=["answer"]
nn.check_gradients(HastyClip(100))
print("The usual inputs find nothing.")
try:
    nn.check_gradients(HastyClip(100), matrices().map(lambda x: 200 * x))
except nn.GradientError as error:
    print(error)

# %% tags=["check"]
with pytest.raises(nn.GradientError):
    nn.check_gradients(HastyClip(100), matrices().map(lambda x: 200 * x))

# %% [markdown]
# The tasks `gradient_test`, `pooling_properties`, `stream_properties` and `ranking_properties` of
# [the course](../docs/course.md) go with this lesson. In each you write the test, and it is marked
# by the bugs that it catches.
#
# ## Further reading
#
# - Claessen and Hughes, *QuickCheck: a lightweight tool for random testing of Haskell programs*
#   (2000), made this way of testing known.
# - MacIver and Donaldson, *Test-Case Reduction via Test-Case Generation: Insights from the
#   Hypothesis Reducer*
#   ([ECOOP 2020](https://drops.dagstuhl.de/entities/document/10.4230/LIPIcs.ECOOP.2020.13)),
#   explains how Hypothesis shrinks.
# - [The Hypothesis documentation](https://hypothesis.readthedocs.io/) lists all its strategies.
