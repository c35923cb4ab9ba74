# %% [markdown]
# # 19. Leaf embeddings and groups
#
# **The question.** In the last lesson a network learnt to name a row's leaf in one tree. A booster
# has hundreds of trees and thousands of leaves, so a network for each tree, with an output for each
# leaf, would be far too large. How can a few small networks imitate a whole booster?
#
# Section 3.2.2 of the [DeepGBM paper](https://doi.org/10.1145/3292500.3330858) makes two savings.
# One student imitates many trees at once, and it predicts a short vector in place of their leaves.
# We build both, and then add a third idea, ramps, which helps a student to draw sharp steps.
#
# **This lesson assumes** boosting from [lesson 5](05_boosting.ipynb), the training loop of
# [lesson 14](14_optimisers.ipynb), embeddings and bags from
# [lesson 16](16_embeddings_and_fms.ipynb), and [lesson 18](18_distilling_one_tree.ipynb).

# %%
import numpy as np
from matplotlib import pyplot as plt

import nn
from distill.departures.ramps import ramps
from distill.gbdt2nn import GBDT2NN, GroupNetwork
from distill.groups import group_trees
from distill.inputs import Inputs, standardised
from distill.leaf_embedding import LeafEmbedding, embed_rows, fit_leaf_embedding, multi_hot
from tinygbm import GBDTRegressor
from tinygbm.tabular import auc
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Fewer students, with fewer outputs
#
# A booster adds up its trees, and a sum can be taken in any order. So we may deal the trees into a
# few *groups*, add up each group, and then add up the groups. With one student for each group, 200
# trees might need only 20 students. The paper deals the trees at random.
#
# That alone saves no outputs, since a group has all the leaves of its trees. But a row's leaf in a
# tree is a category, and lesson 16 showed how to represent a category by a few numbers. We give
# each leaf a short vector, and add up the vectors of a row's leaves. The sum is the row's *leaf
# embedding*, and it is what the student will learn to predict.
#
# ![From leaves to an embedding, and on to a student](figures/leaf_embedding.svg)
#
# The picture has two steps. In the first, along the top, the trees find a row's leaves, and those
# become the embedding $G$. A dense layer with one output, the *read-out* (often called a linear
# head), turns $G$ into the sum of the group's trees. In the second step, along the bottom, a
# student learns to guess $G$ from the features, and the same read-out turns its guess into a
# prediction. The bottom path uses no trees.
#
# ### On paper
#
# The group in the picture has two trees, with the leaf values $(-1, 1)$ and $(0, 2, 4)$. Our row
# ends in the last leaf of each, so the group's output is $1 + 4 = 5$. Its one-hot vectors are
# $(0, 1)$ and $(0, 0, 1)$. Laid end to end, or *concatenated*, they make $(0, 1, 0, 0, 1)$. This is
# a *multi-hot* vector: it has a single 1 for each tree.
#
# Counting from 0, its ones are at positions 1 and 4. The second is leaf 2 of the second tree, moved
# along by the two leaves of the tree before it. Now give the five leaves these vectors:
#
# | position | tree | leaf value | vector |
# | --- | --- | --- | --- |
# | 0 | first | −1 | (−1, 0) |
# | 1 | first | 1 | (1, 0) |
# | 2 | second | 0 | (0, 0) |
# | 3 | second | 2 | (0, 1) |
# | 4 | second | 4 | (0, 2) |
#
# The row's embedding is $G = (1, 0) + (0, 2) = (1, 2)$. A read-out with the weights $w = (1, 2)$
# and the bias $w_0 = 0$ gives $1 \times 1 + 2 \times 2 = 5$, as it should. Try another pair of
# leaves, and it works too. Two numbers now stand for five.

# %% tags=["check"]
paper_vectors = np.array([[-1, 0], [1, 0], [0, 0], [0, 1], [0, 2]])
assert (np.array([0, 1, 0, 0, 1]) @ paper_vectors).tolist() == [1, 2]
assert (paper_vectors @ [1, 2]).tolist() == [-1, 1, 0, 2, 4]

# %% [markdown]
# ## The equations
#
# ### Step 1: learn the embedding
#
# For real trees we learn the vectors. Call the group $\mathbb T$. As in lesson 18, $L^{t,i}$ is the
# one-hot leaf of row $i$ in tree $t$. The paper writes concatenation as $\Vert$, so the row's
# multi-hot vector, which we shall call $m^i$, is $\Vert_{t \in \mathbb T} L^{t,i}$. Stack the
# leaves' vectors as the lines of a table $\omega$ (omega). Multiplying $m^i$ by the table adds up
# just the lines that its ones pick out. The paper calls this layer $\mathcal H$:
#
# $$G^i = \mathcal H(m^i; \omega) = m^i \omega .$$
#
# These $G$ and $\mathcal H$ have nothing to do with the sums of gradients and hessians in lesson 3.
# Let $p^{t,i}$ be the value of the row's leaf in tree $t$; this $p$ is not a probability. We ask
# that the read-out recover the sum of those values, over all $n$ rows (Eq. 9):
#
# $$
# \min_{w, w_0, \omega} \frac1n \sum_i
# \mathcal L'' \Big( w \cdot G^i + w_0,\ \sum_{t \in \mathbb T} p^{t,i} \Big) .
# $$
#
# $\mathcal L''$ is no second derivative. It is the paper's name for the loss on which the trees
# were grown, which for us will be the squared loss. Eq. 7 is the same with a group of one tree.
#
# To find the gradients, write $e$ for one row's error: the read-out's result minus the trees' sum.
# The row's loss is $\frac12 e^2$, whose derivative with respect to $e$ is $e$. The error changes
# with $w_0$ at the rate 1, with $w$ at the rate $G$, and with $G$ at the rate $w$. By the chain
# rule, the three gradients are $e$, $eG$ and $ew$. Since $G$ is a plain sum, each of the row's
# leaves receives that same $ew$, and the other leaves receive nothing.
#
# ### Step 2: distil it
#
# Now the embedding is held fixed, and the student $\mathcal N$ learns to predict it. It reads the
# features $\mathbb I^{\mathbb T}$. Many trees together use nearly every feature, so we keep those
# whose splits in this group gained most. The target is a vector of numbers, so there is no softmax,
# and the *embedding loss* is half the squared distance (Eq. 10, or Eq. 8 for one tree):
#
# $$
# \mathcal L^{\mathbb T} = \frac1n \sum_i \tfrac12
# \big\lVert \mathcal N(x^i[\mathbb I^{\mathbb T}]) - G^i \big\rVert^2 .
# $$
#
# Here $\lVert \cdot \rVert$ is a vector's length, and not the concatenation from above: square its
# entries and add them, to get $\lVert \cdot \rVert^2$. Each entry is thus a squared loss of its
# own, and the gradient for a row's guess is the guess minus $G^i$, times the row's share $1 / n$ of
# the mean.
#
# The guess then takes the place of $G$ under the read-out (Eq. 11). Adding up all $k$ groups gives
# the network that the paper calls *GBDT2NN*, for "GBDT to neural network" (Eq. 12):
#
# $$
# \begin{aligned}
# y_{\mathbb T}(x) &= w \cdot \mathcal N(x[\mathbb I^{\mathbb T}]) + w_0, \\
# y_{\text{GBDT2NN}}(x) &= \sum_{j=1}^k y_{\mathbb T_j}(x) .
# \end{aligned}
# $$
#
# ## Building it
#
# ### A group and its leaves
#
# Our teacher has 60 trees, grown on the numeric columns of every second flight. Its `forest` holds
# the trees, and `only` picks some of them out. We draw 20 at random, as the first of three groups.

# %%
X, late, _ = load_flights(20_000)
numeric = X.select_dtypes("number")
rows = numeric.to_numpy(float)
train, test = rows[::2], rows[1::2]

teacher = GBDTRegressor(
    n_estimators=60, learning_rate=0.05, num_leaves=15, early_stopping_rounds=None
)
forest = teacher.fit(train, late[::2]).model_.forest

rng = np.random.default_rng(0)
chosen = rng.permutation(60)[:20]
group = forest.only(chosen)

# %% [markdown]
# `group.leaves` gives each row's leaf in each tree. To make a one-hot vector we also need the
# tree's number of leaves. A tree starts as one leaf, and each split adds two nodes but only one
# leaf, so a tree of $N$ nodes has $(N + 1) / 2$ leaves.


# %%
def multi_hot_matrix(group, rows):
    leaves = group.leaves(rows)  # (rows, trees)
    one_hots = []
    for t, nodes in enumerate(group.trees):
        n_leaves = (len(nodes) + 1) // 2
        one_hots.append(np.eye(n_leaves)[leaves[:, t]])
    return np.concatenate(one_hots, axis=1)


M = multi_hot_matrix(group, train)
print("shape:", M.shape)
print("the first row's first five ones:", np.flatnonzero(M[0])[:5])

# %% tags=["check"]
assert M.shape == (10_000, 300)
assert (M.sum(axis=1) == 20).all()
assert (np.flatnonzero(M[0]) // 15 == np.arange(20)).all()
assert np.allclose(forest.scores(test)[0], teacher.predict(test))

# %% [markdown]
# Each row has 300 entries, with a 1 somewhere in each stretch of 15.
#
# ### The embedding
#
# We squeeze those 300 numbers into four, by gradient descent with the three gradients from above.
# The trees' sum, `group.scores`, is small, and our starting weights and learning rate suit targets
# of about 1. So we measure the sum in units of its standard deviation.

# %%
unit = group.scores(train)[0].std()
train_sum = group.scores(train)[0] / unit
test_sum = group.scores(test)[0] / unit


def batches(n_rows, epochs, rng):
    """The row numbers of one batch after another."""
    for _ in range(epochs):
        yield from np.array_split(rng.permutation(n_rows), n_rows // 128)


omega = rng.normal(0, 0.02, (300, 4))
w = rng.normal(0, 0.5, 4)
w0 = 0.0
for batch in batches(len(train), epochs=20, rng=rng):
    G = M[batch] @ omega
    error = G @ w + w0 - train_sum[batch]
    d_output = error / len(batch)
    d_G = np.outer(d_output, w)
    omega -= 0.05 * M[batch].T @ d_G  # each leaf adds up the gradients of its rows
    w -= 0.05 * G.T @ d_output
    w0 -= 0.05 * d_output.sum()

# %% [markdown]
# How good is the imitation? We call closeness to the teacher *fidelity*, and measure it on test
# rows as 1 minus the mean squared error over the variance of the teacher's output. (That measure is
# called $R^2$.) A perfect copy scores 1, and always guessing the mean scores 0. Fidelity is not
# accuracy: a faithful student copies its teacher's mistakes too.
#
# We also put our weights into the library's `LeafEmbedding`, to see that it computes the same.


# %%
def fidelity(output, truth):
    return 1 - np.mean((output - truth) ** 2) / truth.var()


from_leaves = multi_hot_matrix(group, test) @ omega @ w + w0
print(f"fidelity of the embedding: {fidelity(from_leaves, test_sum):.3f}")

twin = LeafEmbedding(n_leaves=300, n_trees=20, dim=4, rng=rng)
twin.H.table.value[:] = omega
twin.readout.weight.value[:, 0] = w
twin.readout.bias.value[:] = w0
difference = np.abs(twin(multi_hot(group, test))[:, 0] - from_leaves).max()
print(f"largest difference from the library: {difference:.0e}")

# %% tags=["check"]
assert fidelity(from_leaves, test_sum) > 0.99
assert difference < 1e-4

# %% [markdown]
# Four numbers keep nearly all of the group's output, and the library differs only by rounding.
#
# ### The student
#
# The student gets the eight features of greatest gain, standardised. Some flights have missing
# values, and one NaN would spread through a network, so we put 0, the mean, in their place. The
# loop is that of lesson 18, with the gradient of Eq. 10.

# %%
features = np.argsort(-group.gains())[:8]
print(numeric.columns[features].tolist())


def plain_inputs(rows):
    mean = np.nanmean(train, axis=0)
    deviation = np.nanstd(train, axis=0)
    scaled = (rows - mean) / deviation
    return np.nan_to_num(scaled[:, features])


def train_student(inputs, targets, rng):
    student = nn.MLP([inputs.shape[1], 64, 32, targets.shape[1]], rng)
    parameters = student.parameters()
    optimiser = nn.AdamW(3e-3)
    for batch in batches(len(inputs), epochs=20, rng=rng):
        guess, cache = student.forward(inputs[batch])
        student.backward((guess - targets[batch]) / len(batch), cache)
        optimiser.step(parameters)
    return student


G = M @ omega
student = train_student(plain_inputs(train), G, rng)
from_plain = student(plain_inputs(test)) @ w + w0  # Eq. 11
print(f"fidelity of the student: {fidelity(from_plain, test_sum):.3f}")

# %% tags=["check"]
assert 0.8 < fidelity(from_plain, test_sum) < 0.97

# %% [markdown]
# This second step loses much more than the first. The embedding was told the leaves, but the
# student has to find their edges for itself.
#
# ### Ramps
#
# Why is that hard? A tree makes a sharp step with one split. A network must build the step out of
# ReLUs, with two bends close together and a steep slope between them. Its weights start small, and
# gradient descent takes a long time to make them so steep in just the right place.
#
# Yet we know where the steps are, since the teacher's thresholds tell us. So we can give the
# student inputs that already bend there, which is known as a piecewise linear encoding. A *ramp*
# between two values $a < b$ of a feature $x$ is 0 up to $a$, rises in a straight line, and is 1
# from $b$ on:
#
# $$r(x) = \operatorname{clip}\Big( \frac{x - a}{b - a},\ 0,\ 1 \Big) .$$
#
# We choose several *corners*, and put a ramp between each and the next. With corners at the hours
# 6, 12, 14, 18 and 23, a flight at 16:00 has passed two ramps and is halfway up the third. Its one
# number becomes the four inputs $(1, 1, 0.5, 0)$.


# %%
def ramp_inputs(x, corners):
    """(rows,) to (rows, ramps)."""
    starts = corners[:-1]
    widths = np.diff(corners)
    return np.clip((x[:, None] - starts) / widths, 0, 1)


hours = np.linspace(4, 24, 401)
corners = np.array([6, 12, 14, 18, 23])
four_ramps = ramp_inputs(hours, corners)
rises = np.array([0.1, 0.6, 0.2, -0.4])

figure, axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
axes[0].plot(hours, four_ramps)
axes[0].set(title="four ramps", ylabel="input")
axes[1].plot(hours, four_ramps @ rises, color="black")
axes[1].set(title="weights 0.1, 0.6, 0.2 and −0.4", ylabel="weighted sum")
for ax in axes:
    ax.set(xlabel="hour of departure", xticks=corners)
    ax.grid(axis="x")
# Plot: On the left are four ramps, each rising from 0 to 1 between two corners. On the right, their
# weighted sum is a line with a bend at each corner.
plt.show()

# %% tags=["check"]
assert ramp_inputs(np.array([16]), corners).tolist() == [[1, 1, 0.5, 0]]
assert np.allclose(np.diff(ramp_inputs(corners, corners) @ rises), rises)

# %% [markdown]
# On the right is a weighted sum of the ramps, which is what one neuron of a dense layer computes.
# Each weight says how far the line rises between two corners. The steep climb after noon now needs
# just one weight of ordinary size.
#
# For our student, we look up the thresholds at which the group splits each feature, and take eleven
# of their quantiles as corners. The corners then lie closest where the trees split most. They are
# chosen once, so computing a ramp later needs no tree. We subtract a half to centre the ramps on
# zero, and again put 0 for a missing value.


# %%
def inputs_with_ramps(rows):
    columns = [plain_inputs(rows)]
    for feature in features:
        splits = group.nodes[group.nodes["feature"] == feature]
        thresholds = group.edges[feature, splits["bin"]]
        thresholds = thresholds[np.isfinite(thresholds)]  # some splits ask only "is it missing?"
        corners = np.unique(np.quantile(thresholds, np.linspace(0, 1, 11)))
        columns.append(np.nan_to_num(ramp_inputs(rows[:, feature], corners) - 0.5))
    return np.concatenate(columns, axis=1)


ramp_student = train_student(inputs_with_ramps(train), G, rng)
from_ramps = ramp_student(inputs_with_ramps(test)) @ w + w0

outputs = {"from the leaves": from_leaves, "student": from_plain, "student with ramps": from_ramps}
figure, axes = plt.subplots(1, 3, figsize=(8, 3.1), sharey=True, layout="constrained")
for ax, (name, output) in zip(axes, outputs.items(), strict=True):
    ax.plot(test_sum[::5], output[::5], ".", markersize=2)
    ax.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    ax.set(title=f"{name}\nfidelity {fidelity(output, test_sum):.3f}", xlabel="the trees' sum")
axes[0].set(ylabel="its imitation")
# Plot: Three scatter plots of an imitation against the trees' sum. From the leaves, the dots lie on
# the diagonal. The student's form a cloud around it, which is thinner with ramps.
plt.show()

# %% tags=["check"]
assert fidelity(from_ramps, test_sum) > fidelity(from_plain, test_sum) + 0.015
assert fidelity(from_ramps, test_sum) < fidelity(from_leaves, test_sum)

# %% [markdown]
# Each dot is a test flight, and a perfect imitation would lie on the grey line. Ramps close a good
# part of the gap. They are not in the paper, but the library uses them by default.
#
# ## The library's code

# %%
show_source(LeafEmbedding, fit_leaf_embedding, GroupNetwork.forward)

# %% [markdown]
# The library never builds our matrix `M`, which is mostly zeros. Its `multi_hot` keeps only the
# positions of the ones, as a bag of ids for each row, and $\mathcal H$ is the `Embedding` of
# lesson 16. `fit_leaf_embedding` trains it with AdamW on a sample of the rows, and `spread` is our
# `unit`. `GroupNetwork` is Eq. 11: a `body`, which prepares the inputs and guesses $G$, followed by
# the read-out.
#
# Two cases go beyond ours. If the trees were grown on the log loss, their sum is a part of the
# log-odds, and `leaf_targets` takes its sigmoid, since that loss needs a target between 0 and 1.
# And the library's `embedding_loss` computes Eq. 10 for all the groups at once, by adding up their
# losses. It lets rows have *weights*, which are given and not learnt: a row of weight 2 counts
# twice as much as one of weight 1. A row's share is then its weight over $n$, and this multiplies
# both its loss and its gradient.
#
# In [ramps.py](../distill/departures/ramps.py), a feature gets more ramps the more its splits
# gained. The [annotated paper](../docs/annotated-deepgbm.md#leaf-embeddings) shows the rest.
#
# ## On real data
#
# We now distil the whole teacher with the library's parts. `standardised` and `ramps` return
# *recipes*, which say how to compute each input from a feature, and the layer `Inputs` follows
# them. We ask for about 128 ramps in all. `GBDT2NN` adds up the groups. The booster's starting
# score belongs to no tree, so it has to be added as well.


# %%
def distil_forest(recipes, rng):
    students = []
    for part in group_trees(forest, n_groups=3, grouping="random", n_top_features=8, rng=rng):
        trees = forest.only(part.trees)
        embedding, _ = fit_leaf_embedding(trees, train, nn.SquaredLoss(), unit, dim=4, rng=rng)
        targets = embed_rows(embedding, trees, train)

        inputs = Inputs(recipes, part.features)
        network = GroupNetwork(inputs, (64, 32), embedding.readout, dropout=0, rng=rng)
        objective = nn.MeanLoss(network.body, nn.SquaredLoss())
        optimiser = nn.AdamW(3e-3)
        for _ in range(20):
            nn.train_epoch(objective, nn.Batch(train, targets), optimiser, 128, rng)
        students.append(network)
    return GBDT2NN(students, start=forest.start[0] / unit)


plain_recipes = standardised(train)
ramp_recipes = np.concatenate([plain_recipes, ramps(forest, train, 128)])
predictions = {"teacher": teacher.predict(test)}
for name, recipes in {"without ramps": plain_recipes, "with ramps": ramp_recipes}.items():
    gbdt2nn = distil_forest(recipes, np.random.default_rng(0))
    predictions[name] = unit * gbdt2nn(test)

fidelities = {}
aucs = {}
figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
for name, prediction in predictions.items():
    fidelities[name] = fidelity(prediction, predictions["teacher"])
    aucs[name] = auc(late[1::2], prediction)
    print(f"{name:>13}: fidelity {fidelities[name]:.3f}, AUC {aucs[name]:.3f}")
    if name != "teacher":
        errors = prediction - predictions["teacher"]
        ax.hist(errors, bins=np.linspace(-0.1, 0.1, 81), histtype="step", label=name)
ax.set(xlabel="GBDT2NN's chance of being late, minus the teacher's", ylabel="test flights")
ax.legend()
# Plot: Two histograms of the student's distance from its teacher. Both peak at 0, and the one with
# ramps is taller and narrower.
plt.show()

# %% tags=["check"]
assert fidelities["with ramps"] > fidelities["without ramps"] + 0.01 > 0.85
assert abs(aucs["with ramps"] - aucs["teacher"]) < 0.01
assert abs(aucs["without ramps"] - aucs["teacher"]) < 0.015

# %% [markdown]
# Three networks with four outputs each now stand in for 900 leaves. As with our own student, ramps
# raise the fidelity: the errors gather more tightly around zero. The AUC, which compares the
# predictions with the true delays, differs far less. Part of what a plain student misses is fine
# detail that did not help the teacher on new flights either.
#
# We have not made a better model. A student that sees only its teacher has no news about the world.
# What we have gained is a model with gradients, and [lesson 20](20_deepgbm.ipynb) trains it on the
# true targets too.
#
# ## Summary
#
# - Trees add up, so they can be dealt into groups, with one student for each.
# - A row's leaves in a group make a multi-hot vector. Eq. 9 turns that into a short leaf embedding,
#   from which a read-out recovers the group's output.
# - The student predicts the embedding from the features (Eq. 10), and inherits the read-out
#   (Eq. 11). The students' sum is GBDT2NN (Eq. 12).
# - Most fidelity is lost by the student. Ramps at the teacher's thresholds win some of it back.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** A group has three trees, of 5, 3 and 7 nodes. A row ends in their leaves 2, 0 and
# 1, counting from 0. How long is its multi-hot vector, and where are the ones?

# %% [markdown] tags=["answer"]
# The trees have 3, 2 and 4 leaves, so the vector has 9 entries. Each tree's leaves start after
# those of all the trees before it, at the positions 0, 3 and 5. The ones are at $0 + 2 = 2$,
# $3 + 0 = 3$ and $5 + 1 = 6$.

# %% [markdown]
# **Exercise 2.** Show that an embedding of length 1 can make the loss of Eq. 9 zero. Does our
# student gain anything from four numbers? Train one directly on the trees' sum, and compare.

# %% [markdown] tags=["answer"]
# Let each leaf's vector be its own value, with $w = 1$ and $w_0 = 0$. Then $G$ is the trees' sum,
# and the loss is zero. So Eq. 9 does not force $G$ to say anything more about the leaves.

# %% tags=["answer"]
direct = train_student(inputs_with_ramps(train), train_sum[:, None], rng)
from_direct = direct(inputs_with_ramps(test))[:, 0]
print(f"four numbers: {fidelity(from_ramps, test_sum):.3f}")
print(f"the sum only: {fidelity(from_direct, test_sum):.3f}")

# %% [markdown] tags=["answer"]
# Here the two are about equally faithful. Each leaf starts with a random vector of its own, so rows
# that share leaves do get similar embeddings, and the paper hopes that such structure helps the
# student. This small experiment shows no clear gain from it. The
# [results page](../docs/deepgbm-results.md) tests the parts of DeepGBM on larger tables.

# %% tags=["check"]
assert abs(fidelity(from_direct, test_sum) - fidelity(from_ramps, test_sum)) < 0.02

# %% [markdown]
# **Exercise 3.** `grouping="sequential"` puts the first 20 trees together, then the next 20, and
# then the last. Which group's output varies most? What might that say for dealing at random?

# %% [markdown] tags=["answer"]
# We print the standard deviation of each group's sum, for both ways of dealing.

# %% tags=["answer"]
spreads = {}
for grouping in ["sequential", "random"]:
    parts = group_trees(forest, 3, grouping, n_top_features=8, rng=rng)
    spreads[grouping] = np.array([forest.only(part.trees).scores(train).std() for part in parts])
    print(f"{grouping:>10}:", spreads[grouping].round(3))

# %% [markdown] tags=["answer"]
# The first group varies most, because the early trees take the large effects, and the later ones
# only correct what is left. One student would carry most of the model. Random groups each get early
# and late trees, so students of equal size get more equal work.

# %% tags=["check"]
assert spreads["sequential"][0] > spreads["sequential"][1] > spreads["sequential"][2]
assert np.ptp(spreads["random"]) < np.ptp(spreads["sequential"])

# %% [markdown]
# **Exercise 4.** Write a ramp from $a$ to $b$ with two ReLUs. If a network can make ramps itself,
# why does it help to supply them?

# %% [markdown] tags=["answer"]
# The ramp is $\big(\max(x - a, 0) - \max(x - b, 0)\big) / (b - a)$. The first ReLU starts the climb
# at $a$, and the second cancels it from $b$ on. So ramps let a wide enough network express nothing
# new. But a narrow ramp needs the large weight $1 / (b - a)$ and two well-placed bends, which
# gradient descent is slow to find. Supplying them saves the search.

# %% [markdown]
# The tasks `multi_hot` and `embedding_loss`, in assignment 5 of [the course](../docs/course.md), go
# with this lesson.
#
# ## Further reading
#
# - Guolin Ke, Zhenhui Xu, Jia Zhang, Jiang Bian and Tie-Yan Liu,
#   [DeepGBM](https://doi.org/10.1145/3292500.3330858): *A Deep Learning Framework Distilled by GBDT
#   for Online Prediction Tasks* (2019). Section 3.2.2 has Eq. 7 to 12.
# - Xinran He and others, *Practical Lessons from Predicting Clicks on Ads at Facebook* (2014),
#   which gives a booster's multi-hot leaves to a linear model.
# - Yury Gorishniy and others, *On Embeddings for Numerical Features in Tabular Deep Learning*
#   (2022). Its piecewise linear encoding is what we call ramps.
