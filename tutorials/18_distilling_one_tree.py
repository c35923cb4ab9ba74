# %% [markdown]
# # 18. Distilling one tree
#
# **The question.** Trees are very good at finding the thresholds that matter in a column of
# numbers. But once a tree is grown, its splits are fixed. If an airport changes its timetable, and
# the evening rush begins an hour earlier, we have to grow new trees. A network has the opposite
# character: it is slow to find sharp thresholds, but every batch of new rows can adjust it a
# little. Could a network take over what a tree knows, and go on learning from there?
#
# Training one model to imitate another is called *distillation*. The model that is imitated is the
# *teacher*, and the one that imitates it is the *student*. In this lesson the teacher is a single
# tree, as in section 3.2.1 of the [DeepGBM paper](https://doi.org/10.1145/3292500.3330858).
#
# **This lesson assumes** the trees of [lesson 3](03_one_split_one_tree.ipynb), softmax and one-hot
# vectors from [lesson 5](05_boosting.ipynb), the MLP of [lesson 12](12_backprop_by_hand.ipynb), and
# the training loop of [lesson 14](14_optimisers.ipynb).

# %%
import numpy as np
from matplotlib import pyplot as plt

import nn
from distill.single_tree import distil_tree, structure_loss, tree_output
from tinygbm import GBDTRegressor
from tinygbm_lab import moving
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## What a tree knows
#
# Why can gradient descent not move a split? Suppose that a tree asks whether a flight leaves by
# 13:00, and that we nudge the threshold by one second. Almost certainly no flight changes sides, so
# no prediction changes, and the derivative of the loss is zero. If we keep pushing, a flight at
# last crosses over, and the loss jumps. A function that is flat between jumps has no slope to
# follow. We want a model that makes nearly the same predictions, but has slopes.
#
# A student could simply imitate the tree's predictions. The paper hands over more, because a tree
# knows three separate things:
#
# 1. **Which features matter.** It splits on some, and ignores the rest.
# 2. **Which rows belong together.** It sends each row to one leaf. This division of the rows is the
#    tree's *structure*.
# 3. **What to predict for them.** Each leaf has a value.
#
# The first and the third are short lists, which we can copy. Only the structure has to be learnt.
#
# ![A tree and its student](figures/tree_and_student.svg)
#
# Along the top of the picture, the tree sends a flight to one of its three leaves. Along the
# bottom, the student reads the same features, and gives each leaf a probability. We call these
# predicted probabilities its *beliefs*. The loss compares the beliefs with the tree's choice, and
# its gradient changes only the student. On the right, both use the same leaf values to make an
# output.
#
# ### On paper
#
# The three leaves in the picture have the values $q = (-1, 0, 2)$. Our flight ends in the last of
# them, which we write as the one-hot vector $L = (0, 0, 1)$. Looking up the leaf's value is then a
# *dot product*. This is another name for the inner product of lesson 16, in which two vectors are
# multiplied entry by entry and added up:
#
# $$L \cdot q = 0 \times (-1) + 0 \times 0 + 1 \times 2 = 2 .$$
#
# A dot product does not insist on zeros and ones. The student's beliefs are $b = (0.1, 0.2, 0.7)$,
# and putting them in the place of $L$ gives $b \cdot q = -0.1 + 0 + 1.4 = 1.3$. That is a weighted
# mean of the leaf values. The surer the student is of the right leaf, the nearer it comes to 2.
#
# Why not take the value of the likeliest leaf, which would give exactly 2? Because a small change
# of the beliefs seldom changes which leaf is the likeliest. The output would be flat between jumps
# again, and we would have gained nothing.
#
# ## The two equations
#
# Naming a row's leaf is a classification, with one class for each leaf. So the student gives each
# leaf $k$ a raw score $z_k$, and softmax turns the scores into beliefs. Its loss $\mathcal L'$ is
# the cross-entropy between the beliefs and the true leaf:
#
# $$
# \begin{aligned}
# b_k &= \frac{e^{z_k}}{\sum_j e^{z_j}}, \\
# \mathcal L'(b, L) &= -\sum_k L_k \log b_k .
# \end{aligned}
# $$
#
# Only the true leaf's term is not zero, so our flight's loss is $-\log 0.7 = 0.357$. Take care with
# the paper's symbols: the plain $L$ is a leaf, the curly $\mathcal L$ is a loss, and the prime is
# only part of a name, not a derivative. Training minimises the mean loss (the paper's Eq. 5):
#
# $$
# \min_\theta \frac1n \sum_{i=1}^n
# \mathcal L' \big( \mathcal N(x^i[\mathbb I^t]; \theta),\ L^{t,i} \big) .
# $$
#
# Read it from the inside. The superscripts are labels, not powers: $x^i$ is row $i$ of the $n$
# training rows, and $t$ names the tree. $\mathbb I^t$ lists the features that the tree uses, and
# $x^i[\mathbb I^t]$ picks them out, as in NumPy. $\mathcal N$ is the student, softmax included, and
# $\theta$ stands for all its weights. $L^{t,i}$ is the row's leaf. The student's output is the
# weighted mean that we worked out above, with the tree's leaf values $q^t$ (Eq. 6):
#
# $$y^t(x) = \mathcal N(x[\mathbb I^t]; \theta) \cdot q^t .$$
#
# Whether a flight was really late appears in neither equation. The student learns from the teacher
# alone.
#
# ### The gradient
#
# Backpropagation starts from the derivative of the loss with respect to each score. The logarithm
# of a belief is $\log b_k = z_k - \log \sum_j e^{z_j}$. Put that into the loss, and use the fact
# that the entries of $L$ add up to 1:
#
# $$\mathcal L' = -\sum_k L_k z_k + \log \sum_j e^{z_j} .$$
#
# The derivative of the first term with respect to $z_k$ is $-L_k$. By the chain rule, that of the
# second is $e^{z_k} / \sum_j e^{z_j}$, which is $b_k$. So
#
# $$\frac{\partial \mathcal L'}{\partial z_k} = b_k - L_k .$$
#
# For our flight this is $(0.1, 0.2, -0.3)$. A step against it raises the true leaf's score, and
# lowers the other two.
#
# ## Building it
#
# First we need a softmax. Scores can be large, and $e^{1000}$ overflows. Subtracting a row's
# largest score from all its scores divides the top and the bottom of the fraction by the same
# number, so it changes no belief, and leaves no exponent above zero. We return logarithms, because
# a tiny belief would be rounded to 0, and the loss could not take its logarithm afterwards.


# %%
def log_softmax(scores):
    """The logarithms of the beliefs. scores: (rows, classes)."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    totals = np.exp(shifted).sum(axis=1, keepdims=True)
    return shifted - np.log(totals)


def softmax(scores):
    return np.exp(log_softmax(scores))


# %% tags=["check"]
paper_scores = np.log([[0.1, 0.2, 0.7]])
paper_leaf = np.array([[0.0, 0.0, 1.0]])
assert np.isclose(tree_output(nn.Sequential(), paper_scores, np.array([-1, 0, 2])), 1.3)
assert np.isclose(nn.SoftmaxLoss().value(paper_leaf, paper_scores), 0.357, atol=1e-3)
assert np.allclose(nn.SoftmaxLoss().gradient(paper_leaf, paper_scores), [0.1, 0.2, -0.3])

# %% [markdown]
# Next comes the teacher. It is one tree of eight leaves, grown on two features so that we can draw
# it: the hour of departure and the humidity. We drop the few flights whose humidity is missing, and
# keep every second flight for a shuffled test. With the squared loss, a learning rate of 1 and
# $\lambda = 0$, a leaf predicts the share of its flights that were late. The method `apply` gives
# each row's leaf, numbered from 0, in a column for each tree.

# %%
X, late, _ = load_flights(20_000)
clock = X["sched_dep_time"].to_numpy(float)  # 1330 means 13:30
hour = clock // 100 + clock % 100 / 60
humidity = X["humid"].to_numpy(float)
known = ~np.isnan(humidity)
rows = np.column_stack([hour, humidity])[known]
train, test = rows[::2], rows[1::2]
late_train = late[known][::2]


def grow_tree(n_leaves):
    tree = GBDTRegressor(
        n_estimators=1,
        num_leaves=n_leaves,
        learning_rate=1,
        reg_lambda=0,
        early_stopping_rounds=None,
    )
    return tree.fit(train, late_train)


tree = grow_tree(8)
train_leaves = tree.apply(train)[:, 0]
test_leaves = tree.apply(test)[:, 0]

L = np.eye(8)[train_leaves]  # row k of the identity matrix is the one-hot vector of leaf k
q = np.zeros(8)
q[train_leaves] = tree.predict(train)  # all the rows of a leaf write the same value
print("leaf values:", q.round(2))
print("first row's L:", L[0])
print("largest difference of L·q from the tree:", np.abs(L @ q - tree.predict(train)).max())

# %% tags=["check"]
assert np.allclose(L @ q, tree.predict(train))
assert np.allclose(q, late_train @ L / L.sum(axis=0), atol=1e-5)
assert (tree.model_.forest.gains() > 0).all()

# %% [markdown]
# So `L @ q` is the tree. It splits on both features, so the student gets both, standardised as in
# lesson 12. The student is an MLP with one output for each leaf. In its training loop, the only new
# line is the gradient that we derived. We divide it by the size of the batch, as the loss is a
# mean.


# %%
def standardise(rows):
    return (rows - train.mean(axis=0)) / train.std(axis=0)


def train_student(rows, targets, epochs, rng):
    """Eq. 5. targets: (rows, leaves), where each row adds up to 1."""
    inputs = standardise(rows)
    student = nn.MLP([2, 64, 64, targets.shape[1]], rng)
    parameters = student.parameters()
    optimiser = nn.AdamW(3e-3)
    for _ in range(epochs):
        order = rng.permutation(len(rows))
        for start in range(0, len(rows), 128):
            batch = order[start : start + 128]
            scores, cache = student.forward(inputs[batch])
            d_scores = (softmax(scores) - targets[batch]) / len(batch)
            student.backward(d_scores, cache)
            optimiser.step(parameters)
    return student


rng = np.random.default_rng(0)
student = train_student(train, L, epochs=30, rng=rng)

# %% [markdown]
# Now we compute the loss of Eq. 5 and the output of Eq. 6 on the test rows. The library has a
# function for each, and given the same student they should return the same numbers.

# %%
test_inputs = standardise(test)
test_L = np.eye(8)[test_leaves]
scores = student(test_inputs)

our_loss = -(test_L * log_softmax(scores)).sum(axis=1).mean()
library_loss = structure_loss(student)(nn.Batch(test_inputs, test_L))
print(f"Eq. 5: ours {our_loss:.6f}, the library's {library_loss:.6f}")

our_output = softmax(scores) @ q
library_output = tree_output(student, test_inputs, q)
print("Eq. 6: largest difference", np.abs(our_output - library_output).max())

# %% tags=["check"]
assert np.isclose(our_loss, library_loss, atol=1e-6)
assert np.allclose(our_output, library_output, atol=1e-6)

# %% [markdown]
# They do. The library can also train a student of its own, with `distil_tree`. That one starts from
# other random weights, so we compare the two by their *agreement* with the teacher: the share of
# the test rows whose highest score goes to the true leaf.


# %%
def agreement(scores, leaves):
    return np.mean(scores.argmax(axis=1) == leaves)


library_student = distil_tree(train, train_leaves, 8, features=np.array([0, 1]), rng=rng)
print(f"our student:   {agreement(scores, test_leaves):.1%}")
print(f"the library's: {agreement(library_student(test), test_leaves):.1%}")

# %% tags=["check"]
assert agreement(scores, test_leaves) > 0.96
assert agreement(library_student(test), test_leaves) > 0.96

# %% [markdown]
# Both name the right leaf for nearly all of these flights, which they have never seen.
#
# ## The library's code

# %%
show_source(structure_loss, distil_tree)

# %% [markdown]
# `MeanLoss` joins a network to a loss, and `SoftmaxLoss` holds our gradient $b - L$, so that
# `train_epoch` can do the work of our inner loop. Two things are new. The layer `Inputs` picks out
# the features $\mathbb I^t$, standardises them and deals with missing values, which is why this
# student took raw rows. And `WeightAverage` takes the mean of the weights at several moments of the
# last epoch. Each batch jolts the student's boundaries a little, and the mean evens that out.
#
# The [annotated paper](../docs/annotated-deepgbm.md#one-tree) sets each equation beside its code.
#
# ## On real data
#
# Where does the student go wrong? We ask both models for a prediction at every point of a fine
# grid, and mark the test flights that the student puts in the wrong leaf.

# %%
hours, humidities = np.meshgrid(np.linspace(5, 24, 200), np.linspace(12, 100, 200))
grid = np.column_stack([hours.ravel(), humidities.ravel()])
maps = {
    "the tree": tree.predict(grid),
    "our student": softmax(student(standardise(grid))) @ q,
}
wrong = scores.argmax(axis=1) != test_leaves

figure, axes = plt.subplots(1, 2, figsize=(8, 3.4), sharey=True, layout="constrained")
for ax, (name, output) in zip(axes, maps.items(), strict=True):
    image = ax.pcolormesh(hours, humidities, output.reshape(200, 200), vmin=q.min(), vmax=q.max())
    ax.set(title=name, xlabel="hour of departure")
axes[0].set(ylabel="humidity (%)")
axes[1].plot(test[wrong, 0], test[wrong, 1], ".", color="red", markersize=3)
figure.colorbar(image, label="chance of being late")
# Plot: Two maps over the hour and the humidity. The tree's has eight sharp boxes. The student's has
# the same boxes with blurred edges, and its mistakes lie along those.
plt.show()

# %% tags=["check"]
assert np.corrcoef(*maps.values())[0, 1] > 0.97
assert len(np.unique(maps["our student"].round(3))) > 100
near_edge = np.zeros(wrong.sum(), bool)
for nudge in [(0.5, 0), (-0.5, 0), (0, 3), (0, -3)]:
    near_edge |= tree.apply(test[wrong] + nudge)[:, 0] != test_leaves[wrong]
assert near_edge.mean() > 0.9

# %% [markdown]
# The student has found the tree's boxes, and its mistakes, in red, lie along their edges. Those
# edges are slightly blurred, and the blur is what we came for. A flight near an edge has some
# belief on each side, so a small change of a weight changes its prediction a little. There is now a
# gradient that can move a boundary.
#
# Below you can watch a student learn. Set the training steps to 0, and raise them: the colours
# begin as a haze, and sharpen into the tree's boxes. Then move the dot across an edge. The tree
# jumps, while the student's beliefs pass from one leaf to the next.

# %%
moving.tree_and_student(tree, train).show()

# %% [markdown]
# Does the method scale? We try larger trees, with the same student and the same training.

# %%
agreements = {8: agreement(scores, test_leaves)}
for n_leaves in [32, 128]:
    larger_tree = grow_tree(n_leaves)
    targets = np.eye(n_leaves)[larger_tree.apply(train)[:, 0]]
    its_student = train_student(train, targets, epochs=30, rng=rng)
    agreements[n_leaves] = agreement(its_student(test_inputs), larger_tree.apply(test)[:, 0])
for n_leaves, share in agreements.items():
    print(f"{n_leaves:3} leaves: {share:.1%}")

# %% tags=["check"]
assert agreements[8] > agreements[32] > agreements[128]

# %% [markdown]
# Agreement falls, because more leaves mean more edges, and fewer rows from which to learn each one.
# The cost is a worse problem. A booster of 200 trees with 128 leaves each would need 200 students,
# with 25,600 outputs between them. So DeepGBM does not use this method as it stands.
# [Lesson 19](19_leaf_embeddings_and_groups.ipynb) keeps the idea, and makes it affordable.
#
# ## Soft targets and temperature
#
# This last section is a side trip. Nothing later in the book needs it, but you will meet it
# wherever else distillation is used.
#
# A one-hot target is called *hard*: it names the right class, and says nothing about the others.
# That is all that a tree's structure offers. But a teacher that is itself a network has a score for
# every class, and can say "this leaf, though nearly that one, and certainly not the third". A
# target made of such probabilities is a *soft target*. DeepGBM does not use them, but they are the
# best-known form of distillation. Our derivation needed only that the target adds up to 1, so the
# gradient is still the beliefs minus the target.
#
# There is a catch. A well-trained teacher is so sure of itself that its probabilities are nearly
# one-hot. The remedy is to divide the scores by a number $T$, the *temperature*, before the
# softmax. A temperature above 1 shrinks the gaps between the scores, but keeps their order.

# %%
teacher_scores = np.array([[0.0, 4.0, 8.0]])
for temperature in [1, 4, 100]:
    print(f"T = {temperature:3}:", softmax(teacher_scores / temperature)[0].round(3))

# %% tags=["check"]
assert np.allclose(softmax(teacher_scores), [0, 0.018, 0.982], atol=1e-3)
assert np.allclose(softmax(teacher_scores / 4), [0.09, 0.245, 0.665], atol=1e-3)
assert np.allclose(softmax(teacher_scores / 100), 1 / 3, atol=0.02)
assert np.isfinite(log_softmax(1000 * teacher_scores)).all()

# %% [markdown]
# At $T = 1$ the last class takes almost everything. At $T = 4$ it is plain that the middle class is
# the runner-up. At $T = 100$ all three are near a third.
#
# The classic loss softens both models. With the teacher's scores $v$ and the student's $z$, let
# $a = \operatorname{softmax}(v / T)$ and $b = \operatorname{softmax}(z / T)$. The loss is
#
# $$\ell = -T^2 \sum_k a_k \log b_k .$$
#
# Softening both means that the student does best by matching the teacher's own scores. But why
# $T^2$? The cross-entropy's derivative with respect to the softmax's input, $z_k / T$, is
# $b_k - a_k$. The chain rule multiplies that by $1 / T$ on the way to $z_k$. Moreover, a high
# temperature brings both $a$ and $b$ near to equal shares, so that their difference also shrinks,
# roughly as $1 / T$. The factor $T^2$ undoes both effects. So the temperature hardly changes the
# size of the gradient. That gradient is
#
# $$\frac{\partial \ell}{\partial z_k} = T \, (b_k - a_k) .$$
#
# ## Summary
#
# - A tree's output is flat between jumps, so no gradient can move its splits.
# - That output is $L \cdot q$. A student learns the leaf $L$ as a classification (Eq. 5), and its
#   beliefs then weigh the copied values $q$ (Eq. 6).
# - The cross-entropy's gradient is the beliefs minus the target, whether that is hard or soft.
# - A temperature above 1 brings out what a teacher thinks of the classes that it did not choose.
# - A network for each tree, with an output for each leaf, costs too much for a whole booster.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** With $q = (-1, 0, 2)$, find beliefs that give the right output for a row of the
# middle leaf, although they are entirely wrong about the leaf. What does Eq. 5 make of them?

# %% [markdown] tags=["answer"]
# The beliefs $(2/3, 0, 1/3)$ give $-2/3 + 2/3 = 0$, which is the middle leaf's value. A loss on the
# output would be content. Eq. 5 takes $-\log$ of the belief in the true leaf, which grows without
# limit as that belief nears 0. So learning the structure asks for more than learning the output.

# %% [markdown]
# **Exercise 2.** A stump sends a row left if $x \le 3$. Write two scores, each linear in $x$, whose
# softmax imitates it as closely as you like. What happens to the gradient as the imitation
# improves?

# %% [markdown] tags=["answer"]
# Give the left leaf the score 0, and the right leaf $s(x - c)$, with $c = 3$ and a steepness
# $s > 0$. The belief in the right leaf is $b = 1 / (1 + e^{-s(x - c)})$, a sigmoid, which becomes
# the stump's step as $s$ grows. Its derivative with respect to the threshold $c$ is $-s\,b(1 - b)$.
# For large $s$ this is nearly zero, except for rows within a few times $1 / s$ of the threshold. A
# perfect imitation would be as hard to train as the stump itself.

# %% [markdown]
# **Exercise 3.** Do soft targets help? Make our student the teacher of a new network, which sees
# only 50 flights. Compare hard targets with soft ones at several temperatures.

# %% [markdown] tags=["answer"]
# We can use `train_student` as it is, and soften only the teacher. The new network then learns the
# teacher's scores divided by $T$, which does not change which leaf scores highest. Much depends on
# which fifty flights we draw, so we draw three times and print the mean agreement.

# %% tags=["answer"]
results = {"hard": [], "T = 1": [], "T = 4": [], "T = 16": []}
for _ in range(3):
    few = train[rng.choice(len(train), 50, replace=False)]
    few_scores = student(standardise(few))
    targets_by_name = {"hard": np.eye(8)[few_scores.argmax(axis=1)]}
    for temperature in [1, 4, 16]:
        targets_by_name[f"T = {temperature}"] = softmax(few_scores / temperature)
    for name, targets in targets_by_name.items():
        new_student = train_student(few, targets, epochs=500, rng=rng)
        results[name].append(agreement(new_student(test_inputs), test_leaves))
for name, shares in results.items():
    print(f"{name:>6}: {np.mean(shares):.1%}")

# %% [markdown] tags=["answer"]
# At $T = 1$ the targets are nearly hard, and gain only a little. Higher temperatures do clearly
# better. A hard target says only which box a flight is in, while a soft one also hints at how far
# away the other boxes are, so each of the few flights teaches more.

# %% tags=["check"]
assert np.mean(results["T = 4"]) > np.mean(results["T = 1"]) + 0.02
assert np.mean(results["T = 16"]) > np.mean(results["hard"]) + 0.02

# %% [markdown]
# **Exercise 4.** The timetable changes, and everything happens two hours earlier: a flight at 11:00
# now belongs in the leaf of one at 13:00. How well does our student agree with the new leaves,
# before and after one pass over new flights?

# %% [markdown] tags=["answer"]
# We make the new leaves by asking the tree about flights two hours later, and train on from the
# weights that the student already has.

# %% tags=["answer"]
two_hours = np.array([2, 0])
new_L = np.eye(8)[tree.apply(train + two_hours)[:, 0]]
new_test_leaves = tree.apply(test + two_hours)[:, 0]

before = agreement(student(test_inputs), new_test_leaves)
data = nn.Batch(standardise(train), new_L)
nn.train_epoch(structure_loss(student), data, nn.AdamW(3e-3), 128, rng)
after = agreement(student(test_inputs), new_test_leaves)
print(f"before: {before:.1%}, after: {after:.1%}")

# %% [markdown] tags=["answer"]
# One pass mends most of the mistakes, so gradient descent has moved the boundaries. In real life
# nobody tells us the new leaves, and the gradient has to come from the flights' true delays,
# through the output of Eq. 6.

# %% tags=["check"]
assert after > 0.9
assert 1 - after < (1 - before) / 2

# %% [markdown]
# The tasks `tree_output` and `soft_targets`, in assignment 5 of [the course](../docs/course.md), go
# with this lesson.
#
# ## Further reading
#
# - Guolin Ke, Zhenhui Xu, Jia Zhang, Jiang Bian and Tie-Yan Liu,
#   [DeepGBM](https://doi.org/10.1145/3292500.3330858): *A Deep Learning Framework Distilled by GBDT
#   for Online Prediction Tasks* (2019). Section 3.2.1 has Eq. 5 and 6.
# - Geoffrey Hinton, Oriol Vinyals and Jeff Dean,
#   [Distilling the Knowledge in a Neural Network](https://arxiv.org/abs/1503.02531) (2015), on soft
#   targets and temperature.
# - Léo Grinsztajn, Edouard Oyallon and Gaël Varoquaux, *Why do tree-based models still outperform
#   deep learning on typical tabular data?* (2022), on why a network has something to learn from a
#   tree.
