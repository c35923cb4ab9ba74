# %% [markdown]
# # 16. Embeddings and factorization machines
#
# **The question.** A network multiplies and adds numbers, but much of a table is names: an airline,
# an airport, an aircraft. How can a network read a name? And often it is a pair of names that
# matters. An airline may send large aircraft to one city and small ones to another, while its rival
# does the opposite. We cannot learn a weight for every pair, because most pairs never occur in the
# training rows. How can a model still know about pairs?
#
# One idea answers both questions: give each name a short vector, and learn the vectors. DeepGBM and
# GB-CENT, the two models towards which this book leads, both read their categories in this way.
#
# **This lesson assumes** the forward and backward passes of [lesson 12](12_backprop_by_hand.ipynb),
# and the training loop of [lesson 14](14_optimisers.ipynb).

# %%
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import nn
from tinygbm.tabular import rmse
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## From a name to a vector
#
# A column of categories is called a *field*. We number the categories, and call each one's number
# its *id*. The numbering runs on from one field to the next, so that no two categories share an id.
# In a tiny world with three fields, the airlines AA and UA are 0 and 1, the destinations BOS and
# MIA are 2 and 3, and the origins JFK and LGA are 4 and 5.
#
# We must not feed the id itself to a network. That would claim that MIA is one and a half times
# BOS, when the order was an accident. The one-hot vector of [lesson 5](05_boosting.ipynb) makes no
# such claim: it has a 1 at the place of the id, and 0 everywhere else. But with 4,000 aircraft it
# is 4,000 numbers long, and a dense layer would spend nearly all its time multiplying by zero.
#
# Look at what that layer computes. A one-hot vector times a weight matrix $V$ is 0 times every line
# of $V$, except for one line, which is taken once. So we can skip the multiplication, and simply
# copy that line. The matrix is then called an *embedding table*, and an id's line is its
# *embedding*. The number of entries in an embedding is its *dimension* $k$, or `dim` in code. (We
# say "line" for the table, to keep "row" for the data.) This look-up is Eq. 1 in section 3.1 of the
# [DeepGBM paper](https://doi.org/10.1145/3292500.3330858).
#
# ![Three ids each pick one line of a table](figures/embedding_look_up.svg)
#
# The picture follows an AA flight from JFK to Miami. Its ids are 0, 3 and 4, and they pick three
# lines of the table. We call the vector of the row's $i$-th field $v_i$. Nobody chooses the numbers
# in the table. They are weights like any others, which start at random and follow their gradients.
#
# ### The gradient of a look-up
#
# The forward pass only copies, so nudging an entry of the table nudges its copy by the same amount.
# The gradient of the line is therefore the gradient of the copy: these are the dashed arrows. A
# line that was not looked up cannot have changed the loss, and its gradient is zero.
#
# If two flights of a batch are both AA's, then line 0 was copied twice, and it reaches the loss
# along two paths. The chain rule adds up the paths. So each line gets the *sum* of the gradients of
# its copies. Should those be $(1, 0)$ and $(2, 5)$, it gets $(3, 5)$.
#
# ## From vectors to pairs
#
# The simplest model on ids is *linear*. It has a bias $w_0$, which is the same for all rows, and
# one weight for each id. Let a row have $d$ fields, and let $w_i$ be the weight of the id in its
# $i$-th field. The row's score is $w_0 + w_1 + \dots + w_d$. In this model, going to Miami adds the
# same amount whichever airline flies, so it cannot describe our two rivals. An effect of one field
# that depends on another is called an *interaction*.
#
# To model interactions we use the *inner product* of two vectors, which multiplies them entry by
# entry and adds up: $\langle a, b \rangle = a_1 b_1 + \dots + a_k b_k$, or `a @ b` in NumPy. It is
# positive when they point the same way, and negative when they point opposite ways. A
# *factorization machine* (FM) is the linear model plus the inner product of every two of the row's
# embeddings:
#
# $$
# y_{FM} = w_0 + \sum_{i=1}^d w_i + \sum_{i<j} \langle v_i, v_j \rangle .
# $$
#
# This is the paper's Eq. 2. Here $y_{FM}$ is the model's raw score, and not the target. The sum
# over $i<j$ takes each pair of fields once, and we call it the *pair term*.
#
# ![The linear term and the pair term of an FM](figures/factorization_machine.svg)
#
# For our flight, the bias and the weights add up to $0.5 + 1 - 2 + 2 = 1.5$. Each side of the
# triangle is a pair. The left one gives $1 \cdot 3 + 2 \cdot 0 = 3$, and the three together give
# $3 + 1 - 3 = 1$. So the score is 2.5.
#
# Why is this better than a weight for each pair? A thousand users and a thousand films make a
# million pairs, but with $k = 8$ their vectors hold only 16,000 numbers. The large matrix of pair
# weights has been written as the product of two thin ones, or *factorized*. More importantly, the
# pairs now share what they learn. AA's vector is trained by all of AA's flights, and Miami's by all
# the flights to Miami. Their inner product exists even if AA has never flown there.
#
# ### A shorter way to the pair term
#
# With $d$ fields there are $d(d-1)/2$ pairs, which is 190 for 20 fields. We can avoid visiting
# them. For plain numbers, $(a + b)^2 = a^2 + b^2 + 2ab$, so a product can be had from squares. The
# same works for vectors. Write $\lVert v \rVert^2 = \langle v, v \rangle$ for a vector's *squared
# length*, and $s = v_1 + \dots + v_d$ for the sum of the row's vectors. (In this lesson and the
# next, $s$ is this sum, and not a raw score.) Multiplying out gives
#
# $$
# \begin{aligned}
# \lVert s \rVert^2 &= \sum_i \sum_j \langle v_i, v_j \rangle \\
# &= \sum_i \lVert v_i \rVert^2 + 2 \sum_{i<j} \langle v_i, v_j \rangle .
# \end{aligned}
# $$
#
# The second line sorts the terms of the first. Those with $i = j$ are the squared lengths. Every
# other pair turns up twice, once as $(i, j)$ and once as $(j, i)$. Now solve for the pair term:
#
# $$
# \sum_{i<j} \langle v_i, v_j \rangle
# = \tfrac12 \Big( \lVert s \rVert^2 - \sum_i \lVert v_i \rVert^2 \Big) .
# $$
#
# The work on the right grows only in proportion to $d$. In our example $s = (3, 3)$, whose squared
# length is 18. The vectors' own squared lengths add up to $5 + 9 + 2 = 16$. Half of the difference
# is 1, as before.
#
# ### The gradient of the pair term
#
# The vector $v_1$ occurs in $\langle v_1, v_2 \rangle$ and in $\langle v_1, v_3 \rangle$. In the
# first, each entry of $v_1$ is multiplied by the matching entry of $v_2$, so the gradient is $v_2$.
# The second likewise gives $v_3$. In general, a vector's gradient is the sum of all the others:
#
# $$
# \frac{\partial y_{FM}}{\partial v_i} = \sum_{j \ne i} v_j = s - v_i .
# $$
#
# For $v_1$ that is $(3, 3) - (1, 2) = (2, 1)$. The bias and the weights are merely added, so their
# derivatives are 1. To get the gradient of the loss, the chain rule multiplies each of these by the
# derivative of the loss with respect to the row's score, which the code calls `d_out`.
#
# ## Building it
#
# Here is the table of the pictures, and a batch of two rows: our flight, and an AA flight from
# LaGuardia (LGA) to Boston. NumPy's indexing does the look-up.

# %%
table = np.array([[1.0, 2], [0, 1], [2, -1], [3, 0], [-1, 1], [1, 1]])
weights = np.array([1.0, 0, 1, -2, 2, -1])
bias = 0.5
ids = np.array([[0, 3, 4], [0, 2, 5]])

v = table[ids]
print("shape:", v.shape)
print(v[0])
print("pair by pair:", sum(a @ b for a, b in combinations(v[0], 2)))

# %% tags=["check"]
assert np.array_equal(v, np.eye(6)[ids] @ table)
assert [a @ b for a, b in combinations(v[0], 2)] == [3, 1, -3]

# %% [markdown]
# The shape is (rows, fields, dim). The first row holds the three vectors of the picture, and
# visiting their pairs gives 1. The forward pass takes the shorter way, for all the rows at once.
# Axis 1 runs over the fields, so summing along it gives each row's $s$.


# %%
def fm_forward(ids, bias, weights, table):
    linear_term = bias + weights[ids].sum(axis=1)

    v = table[ids]  # (rows, fields, dim)
    s = v.sum(axis=1)  # (rows, dim)
    square_of_sum = (s**2).sum(axis=1)
    sum_of_squares = (v**2).sum(axis=(1, 2))
    pair_term = 0.5 * (square_of_sum - sum_of_squares)
    return linear_term + pair_term, (ids, v, s)


scores, cache = fm_forward(ids, bias, weights, table)
print(scores)

# %% [markdown]
# The first score is the 2.5 that we found on paper. The backward pass has one trap. It is tempting
# to write `d_table[ids] += d_v`, but if an id occurs twice, NumPy keeps only one of the two
# additions. The function `np.add.at` carries out all of them. Indexing with `None` adds an axis of
# length 1, so that a row's `s` and `d_out` are repeated for each of its fields.


# %%
def fm_backward(d_out, cache, n_ids):
    ids, v, s = cache
    d_bias = d_out.sum()

    d_weights = np.zeros(n_ids)
    np.add.at(d_weights, ids, d_out[:, None])

    other_vectors = s[:, None, :] - v
    d_v = d_out[:, None, None] * other_vectors
    d_table = np.zeros((n_ids, v.shape[2]))
    np.add.at(d_table, ids, d_v)
    return d_bias, d_weights, d_table


d_out = np.array([1.0, -2.0])  # made up: any numbers could arrive from the loss
d_bias, d_weights, d_table = fm_backward(d_out, cache, n_ids=6)
print(d_table)

# %% tags=["check"]
assert scores[0] == 2.5
assert d_table[0].tolist() == [-4, 1] and not d_table[1].any()

# %% [markdown]
# Line 1 is zero, because UA is not in the batch. Line 0 is AA's. It gets $1 \cdot (2, 1)$ from the
# first flight and $-2 \cdot (3, 0)$ from the second, which makes $(-4, 1)$.
#
# Now we put the same numbers into the library's `nn.FM`, and compare. It wants its ids wrapped in
# `Bags`, and its tables' gradients need `to_dense`. The next section explains both.

# %%
rng = np.random.default_rng(0)
fm = nn.FM(n_ids=6, dim=2, rng=rng)
fm.linear.bias.value[:] = bias
fm.linear.weights.table.value[:, 0] = weights
fm.embedding.table.value[:] = table

their_scores, their_cache = fm.forward(nn.Bags.of(ids))
fm.backward(d_out, their_cache)
differences = {
    "scores": scores - their_scores,
    "d_bias": d_bias - fm.linear.bias.grad,
    "d_weights": d_weights - fm.linear.weights.table.grad.to_dense((6, 1))[:, 0],
    "d_table": d_table - fm.embedding.table.grad.to_dense((6, 2)),
}
for name, difference in differences.items():
    print(f"{name:10} largest difference {np.abs(difference).max()}")

# %% tags=["check"]
assert all(np.abs(difference).max() < 1e-6 for difference in differences.values())

# %% [markdown]
# ## The library's code
#
# The two agree. Here is the library's forward pass. In place of one fixed pair term it has a list
# of `terms`, which by default holds only the layer `Pairwise`. The next lesson will add another.
# The docstring has the paper's form of Eq. 2, in which $x$ is 1 for the row's ids and 0 for all
# others, and $E(x_i)$ is our $v_i$.

# %%
show_source(nn.FM.forward)

# %% [markdown]
# The library adds two things to our version, both in [embedding.py](../nn/embedding.py).
#
# **Bags.** A field does not always hold exactly one category. A film may have three genres, and an
# airline that is new since training has no id at all. So each field of each row holds a *bag* of
# ids (PyTorch's name is `EmbeddingBag`), each with a fixed multiplier that is usually 1. The bag's
# vector is the sum of its ids' lines, each times its multiplier, and an empty bag gives zeros. In
# the backward pass, each id gets the bag's gradient times that same multiplier. Below, $-1$ stands
# for "no id".

# %%
bags = nn.Bags.of([[[0, 1], [-1, -1], [4, -1]]], weights=[[[0.5, 0.5], [1, 1], [1, 1]]])
print("ids:", bags.ids, " multipliers:", bags.weights, " offsets:", bags.offsets)
print(fm.embedding(bags)[0])

# %% tags=["check"]
assert bags.offsets.tolist() == [0, 2, 2, 3]
assert fm.embedding(bags)[0].tolist() == [[0.5, 1.5], [0, 0], [-1, 1]]

# %% [markdown]
# This row's first bag is half AA and half UA, its second is empty, and its third is JFK. As bags
# differ in size, their entries are stored end to end. Bag $b$ runs from `offsets[b]` up to, but not
# including, `offsets[b + 1]`. The code calls the multipliers `weights`, though they are not learnt.
#
# **Gradients of a few lines.** Our `d_table` is as large as the table. With a million ids and a
# batch of 256 rows, it would be almost all zeros. The library lists the distinct ids of the batch,
# and sums the gradients into one *slot* for each. It also counts how often each id occurred. The
# optimiser then moves only those lines, so a step takes as much arithmetic for a huge table as for
# a small one.

# %%
print("lines:", fm.embedding.table.grad.rows)
print(fm.embedding.table.grad.values)

# %% tags=["check"]
assert fm.embedding.table.grad.rows.tolist() == [0, 3, 4, 2, 5]

# %% [markdown]
# These are the five lines of `d_table` that the batch used, in the order in which it met them.
#
# ## On real data
#
# Here is a task in which the pair plainly matters. Given the airline and the destination, how many
# seats has the aircraft? `pd.factorize` numbers a column's categories from 0, so we shift the
# destinations' ids past those of the airlines. We standardise the target, and train on every other
# flight, as a shuffled test.

# %%
X = load_flights(40_000).X.dropna(subset="seats")
carrier, carriers = pd.factorize(X["carrier"])
dest, dests = pd.factorize(X["dest"])
flight_ids = np.column_stack([carrier, len(carriers) + dest])
n_ids = len(carriers) + len(dests)

pair = carrier * len(dests) + dest  # one number for each possible pair
n_pairs = len(carriers) * len(dests)
print(f"{n_ids} ids; {len(np.unique(pair))} of the {n_pairs} possible pairs occur")

seats = X["seats"].to_numpy()
train = np.arange(len(X)) % 2 == 0
test = ~train


def predictions_by_epoch(model, train, test, epochs=15):
    """Train on the rows marked in `train`. After each epoch, predict those marked in `test`."""
    mean = seats[train].mean()
    spread = seats[train].std()
    data = nn.Batch(nn.Bags.of(flight_ids[train]), (seats[train] - mean) / spread)
    objective = nn.MeanLoss(model, nn.SquaredLoss())
    optimizer = nn.AdamW(0.01)

    predictions = []
    for _ in range(epochs):
        nn.train_epoch(objective, data, optimizer, 256, rng)
        predictions.append(mean + spread * model(nn.Bags.of(flight_ids[test])))
    return predictions


# %% [markdown]
# We compare the linear model, which is an `nn.FM` with no terms, and an FM of dimension 4, whose
# table starts as random numbers of about the size `scale`. As a yardstick we add a weight for each
# pair, which is simply the mean of the pair's training rows.

# %%
makers = {
    "linear": lambda: nn.FM(n_ids, 4, rng, terms=[]),
    "FM": lambda: nn.FM(n_ids, 4, rng, scale=0.1),
}
errors = {}
for name, make in makers.items():
    predictions = predictions_by_epoch(make(), train, test)
    errors[name] = [rmse(seats[test], predicted) for predicted in predictions]

pair_means = pd.Series(seats[train]).groupby(pair[train]).mean()
by_pair = pd.Series(pair[test]).map(pair_means).fillna(seats[train].mean())
pair_error = rmse(seats[test], by_pair)

figure, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
for name, curve in errors.items():
    ax.plot(range(1, 16), curve, label=name)
ax.axhline(pair_error, color="grey", linestyle="--", label="a mean for each pair")
ax.set(xlabel="epoch", ylabel="test RMSE, in seats")
ax.legend()
# Plot: Test error by epoch. The linear model stalls well above a dashed line for the pairs' means.
# The FM falls to that line.
plt.show()

# %% tags=["check"]
assert errors["FM"][-1] < 0.87 * errors["linear"][-1]
assert abs(errors["FM"][-1] - pair_error) < 1.5
assert len(np.unique(pair)) < 300 and np.isin(pair[test], pair[train]).mean() > 0.99

# %% [markdown]
# The linear model soon stalls, and more epochs cannot help it. The FM goes on to about the level of
# the pairs' means, but gains nothing on them. That is to be expected: fewer than 300 pairs occur,
# and nearly every test flight's pair was seen in training. No model that knows only these two
# fields can do much better.
#
# The FM's promise was about pairs that it has *not* seen. To test that, we deal the pairs into five
# folds, as [lesson 7](07_categories_and_leakage.ipynb) did with rows. Each fold's flights are
# predicted by a model trained on the other four. A table of pairs would have no entry for them, and
# could only answer with the overall mean.

# %%
fold = rng.integers(5, size=n_pairs)[pair]
unseen_errors = {"overall mean": seats.std()}
for name, make in makers.items():
    predicted = np.zeros(len(seats))
    for held_out in range(5):
        is_new = fold == held_out
        predicted[is_new] = predictions_by_epoch(make(), ~is_new, is_new, epochs=8)[-1]
    unseen_errors[name] = rmse(seats, predicted)

for name, error in unseen_errors.items():
    print(f"{name:13} RMSE on unseen pairs: {error:.0f} seats")

# %% tags=["check"]
assert 1.3 * errors["FM"][-1] < unseen_errors["FM"] < 0.97 * unseen_errors["overall mean"]

# %% [markdown]
# The FM does better than the overall mean, and here than the linear model too, so what it learnt
# does carry over. But its error is far larger than on the pairs that it knew. Many destinations are
# served by only one or two airlines, which is too few to pin down a vector. An FM always has an
# answer for a new pair, and that answer is only as good as the evidence behind its two vectors. The
# [next lesson](17_catnn.ipynb) has a table on which nearly every pair is new, and there the FM
# wins.
#
# ## Summary
#
# - An embedding is a learnt vector for an id. Looking it up is a dense layer on a one-hot vector,
#   without the multiplications by zero.
# - The backward pass adds each copy's gradient to the line that it came from.
# - An FM adds a bias, a weight for each id, and the inner product of each pair of embeddings.
# - The sum $s$ of a row's vectors gives both the pair term and its gradient, $s - v_i$, with no
#   loop over pairs.
#
# ## Exercises
#
# **Exercise 1.** On paper, find the score of the second flight, whose ids are 0, 2 and 5. Compute
# its pair term in both ways.

# %% [markdown] tags=["answer"]
# The vectors are $(1, 2)$, $(2, -1)$ and $(1, 1)$, and their pairs give $0 + 3 + 1 = 4$. Their sum
# is $s = (4, 2)$, so the shorter way gives $\frac12 (20 - 12) = 4$ too. The linear term is
# $0.5 + 1 + 1 - 1 = 1.5$, which makes the score 5.5.

# %% tags=["check"]
assert scores[1] == 5.5

# %% [markdown]
# **Exercise 2.** The weights $w_i$ start at zero. What happens if the embeddings do too?

# %% [markdown] tags=["answer"]
# A vector's gradient is the sum of the other vectors. If they are all zero, so is every gradient,
# and nothing ever moves. The FM remains a linear model. A weight has no such trouble, since its
# derivative is 1 wherever it starts.

# %% tags=["answer"]
stuck = nn.FM(n_ids, 4, rng, scale=0)
predicted = predictions_by_epoch(stuck, train, test)[-1]
print("largest entry of the table:", np.abs(stuck.embedding.table.value).max())
print(f"RMSE {rmse(seats[test], predicted):.1f}; linear model {errors['linear'][-1]:.1f}")

# %% tags=["check"]
assert not stuck.embedding.table.value.any()
assert abs(rmse(seats[test], predicted) - errors["linear"][-1]) < 1

# %% [markdown]
# **Exercise 3.** How much does the dimension matter for the seats? Try 1, 4 and 16.

# %% [markdown] tags=["answer"]
# It matters very little. Even one number for each id closes most of the gap between the linear
# model and the pairs' means. With 16 there are as many entries as airlines, which is enough to
# express any table of pairs, and the error is hardly different.

# %% tags=["answer"]
error_by_dim = {}
for dim in (1, 4, 16):
    predicted = predictions_by_epoch(nn.FM(n_ids, dim, rng, scale=0.1), train, test)[-1]
    error_by_dim[dim] = rmse(seats[test], predicted)
    print(f"dim {dim:2}: RMSE {error_by_dim[dim]:.1f}")

# %% tags=["check"]
assert len(carriers) == 16 and abs(error_by_dim[16] - error_by_dim[4]) < 1.5
assert error_by_dim[1] < (errors["linear"][-1] + pair_error) / 2

# %% [markdown]
# **Exercise 4.** Three ids, from three different fields, should each have a negative effect with
# both of the others. Can vectors of dimension 1 do that? Can those of dimension 2?

# %% [markdown] tags=["answer"]
# With dimension 1 the vectors are plain numbers, and each two would need opposite signs. Among
# three numbers that is impossible. With dimension 2, take $(2, 0)$, $(-1, 2)$ and $(-1, -2)$, whose
# inner products are $-2$, $-2$ and $-3$. So a small dimension limits which patterns of pairs an FM
# can express. That same limit is what lets known pairs say something about unknown ones.

# %% [markdown]
# The tasks `look_up`, `collect`, `pairwise_forward` and `pairwise_backward`, in assignment 4 of
# [the course](../docs/course.md), go with this lesson. So does the build `fm`, a factorization
# machine that also weighs each pair of fields.
#
# ## Further reading
#
# - Steffen Rendle, *Factorization Machines* (2010), introduced the model.
# - *Dive into Deep Learning*, at [d2l.ai](https://d2l.ai), has a section "Factorization Machines"
#   in its chapter on recommender systems.
# - Guo and Berkhahn, *Entity Embeddings of Categorical Variables* (2016), looks at what the learnt
#   vectors of a table's categories come to mean.
