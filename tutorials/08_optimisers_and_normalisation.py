# %% [markdown]
# # 8. Optimisers and normalisation
#
# **The question.** We can compute a gradient, and we can trust it. Yet plain gradient descent may
# crawl, or blow up, because it uses one learning rate for weights that need very different ones.
# There are two cures: take cleverer steps, or rescale the numbers in the network so that simple
# steps work. How does each go? And once a network learns fast, what stops it from learning its
# training rows by heart?
#
# **This lesson assumes** the layers, batches and gradient descent of
# [lesson 6](06_backprop_by_hand.ipynb), and the gradient checks of
# [lesson 7](07_property_based_testing.ipynb).

# %%
import math

import numpy as np
from matplotlib import pyplot as plt

import nn
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Why one learning rate is not enough
#
# Take two weights and the loss $L = \frac12 (w_1^2 + 100\, w_2^2)$. It is a narrow valley, gentle
# along $w_1$ and steep across $w_2$, with its lowest point at zero. The gradient is
# $(w_1, 100\, w_2)$, so a step with the learning rate $\eta$ multiplies $w_1$ by $1 - \eta$, and
# $w_2$ by $1 - 100 \eta$.
#
# If $\eta$ is above 0.02, the second factor is below $-1$, and $w_2$ jumps from wall to wall,
# higher each time. So $\eta$ must stay below 0.02, and then $w_1$ loses less than 2% in a step. The
# steepest direction sets the speed limit, and the gentlest sets the length of the journey.
#
# An *optimiser* is a rule that turns gradients into steps. That of lesson 6 is called *stochastic
# gradient descent*, or *SGD*, because each gradient comes from a random batch (also called a
# *mini-batch*). Below, $w$ is any one weight, and $g$ is its gradient on the current batch. For the
# trees, $g$ belonged to a row.
#
# ### Momentum
#
# Across the valley the gradient keeps changing its sign, while along the valley it always points
# the same way. If we add up the recent gradients, the first kind cancels and the second builds up.
# Their fading sum is the *velocity* $u$, which starts at zero:
#
# $$
# \begin{aligned}
# u &\leftarrow \mu u + g \\
# w &\leftarrow w - \eta u
# \end{aligned}
# $$
#
# The *momentum* $\mu$ is the share of the velocity that is kept, usually 0.9. With the gradients 1,
# 1, 1 the velocity is 1, 1.9, 2.71, and heads for 10, the value that solves $u = 0.9 u + 1$ and so
# no longer changes. With the gradients 1, −1, 1 it is 1, −0.1, 0.91, and stays small.
#
# ### Adam
#
# *Adam* goes further, and divides each weight's step by the usual size of that weight's gradient.
# It keeps two *running averages*, which move a little of the way to each new value: $m$ for the
# gradient, and $v$ for its square.
#
# $$
# \begin{aligned}
# m &\leftarrow \beta_1 m + (1 - \beta_1)\, g \\
# v &\leftarrow \beta_2 v + (1 - \beta_2)\, g^2
# \end{aligned}
# $$
#
# The usual $\beta_1 = 0.9$ and $\beta_2 = 0.999$ remember about ten and a thousand steps. Both
# averages start at zero, so at first they are too small. By how much? Suppose that $g$ is constant.
# Subtracting the rule for $m$ from $g$ gives $g - m \leftarrow \beta_1 (g - m)$, so each step
# multiplies the gap $g - m$ by $\beta_1$. The gap starts at $g$, so after $t$ steps
# $m = (1 - \beta_1^t)\, g$. We divide by that factor, and treat $v$ likewise:
#
# $$
# \begin{aligned}
# \hat m &= \frac{m}{1 - \beta_1^t}, \quad \hat v = \frac{v}{1 - \beta_2^t} \\
# w &\leftarrow w - \eta \, \frac{\hat m}{\sqrt{\hat v} + \varepsilon}
# \end{aligned}
# $$
#
# Here $\varepsilon$ is a tiny number that prevents a division by zero. Try the first step with
# $g = 100$. Then $m = 10$ and $v = 10$, so $\hat m = 100$ and $\sqrt{\hat v} = 100$, and the weight
# moves by $\eta$. With $g = 1$ it also moves by $\eta$. The steepness has cancelled.
#
# ### Weight decay
#
# Large weights let a network bend sharply to fit single rows. As with a tree's leaves, we can add a
# penalty $\frac12 \lambda w^2$ to the loss, where $\lambda$ sets its strength. That adds
# $\lambda w$ to the gradient, so a plain step takes $\eta \lambda w$ off each weight. This is
# *weight decay*.
#
# In Adam, that extra gradient would be divided by $\sqrt{\hat v}$ with the rest, and weights with
# large gradients would hardly decay. *AdamW* keeps the decay out of the averages, and subtracts
# $\eta \lambda w$ directly.
#
# ## Building it: optimisers and the training loop
#
# An optimiser must remember something about each parameter, so we write it as a class. Its `step`
# takes the dictionary that a layer's `parameters()` returns, after a backward pass has set each
# `grad`.


# %%
class SGD:
    def __init__(self, rate, momentum=0):
        self.rate = rate
        self.momentum = momentum
        self.velocity = {}

    def step(self, parameters):
        for name, parameter in parameters.items():
            self.velocity[name] = self.momentum * self.velocity.get(name, 0) + parameter.grad
            parameter.value -= self.rate * self.velocity[name]


class AdamW:
    def __init__(self, rate, weight_decay=0):
        self.rate = rate
        self.weight_decay = weight_decay
        self.m = {}
        self.v = {}
        self.t = 0

    def step(self, parameters):
        self.t += 1
        for name, parameter in parameters.items():
            self.m[name] = 0.9 * self.m.get(name, 0) + 0.1 * parameter.grad
            self.v[name] = 0.999 * self.v.get(name, 0) + 0.001 * parameter.grad**2
            m_hat = self.m[name] / (1 - 0.9**self.t)
            v_hat = self.v[name] / (1 - 0.999**self.t)
            direction = m_hat / (np.sqrt(v_hat) + 1e-8)
            parameter.value -= self.rate * (direction + self.weight_decay * parameter.value)


# %% [markdown]
# Let each take 60 steps in the valley, from the point $(-10, 1)$.


# %%
def descend(optimiser):
    weights = nn.Parameter(np.array([-10.0, 1.0]))
    path = [weights.value.copy()]
    for _ in range(60):
        weights.grad = weights.value * [1, 100]
        optimiser.step({"w": weights})
        path.append(weights.value.copy())
    return np.array(path)


paths = {
    "plain": descend(SGD(0.018)),
    "momentum": descend(SGD(0.018, momentum=0.8)),
    "Adam": descend(AdamW(0.3)),
}
w1, w2 = np.meshgrid(np.linspace(-11, 2, 100), np.linspace(-1.3, 1.3, 100))
figure, axes = plt.subplots(3, figsize=(7, 5), sharex=True, layout="constrained")
for ax, (name, path) in zip(axes, paths.items(), strict=True):
    ax.contour(w1, w2, np.sqrt(w1**2 + 100 * w2**2), colors="lightgrey")
    ax.plot(path[:, 0], path[:, 1], ".-", linewidth=1)
    ax.plot(0, 0, "k*")
    ax.set(title=name, ylabel="$w_2$")
axes[-1].set(xlabel="$w_1$")
plt.show()

# %% tags=["check"]
assert -3.6 < paths["plain"][-1, 0] < -3.1
assert np.abs(paths["momentum"][-1]).max() < 0.1 and np.abs(paths["Adam"][-1]).max() < 1
assert np.allclose(paths["Adam"][1] - paths["Adam"][0], [0.3, -0.3])

# %% [markdown]
# The grey lines join points of equal loss, and the star is the minimum. Plain descent zigzags, then
# crawls, and ends a third of the way short. Momentum swings for longer, but gathers speed along the
# valley and arrives. Adam starts with steps of equal size in both weights, and also ends near the
# star.
#
# The *training loop* feeds an optimiser with batches. It shuffles the rows in every epoch, since
# neighbouring rows are often alike: a batch of January's flights would pull the network towards
# January. It also cuts the batches evenly, as a tiny last batch would give a very noisy step.


# %%
def train_epoch(network, loss, x, y, optimiser, batch_size, rng):
    n_batches = math.ceil(len(x) / batch_size)
    for rows in np.array_split(rng.permutation(len(x)), n_batches):
        out, cache = network.forward(x[rows], rng)
        d_out = loss.gradient(y[rows], out) / len(rows)
        network.backward(d_out, cache)
        optimiser.step(network.parameters())


# %% [markdown]
# To compare all this with the library, we train two copies of a network on the same random rows,
# one with our loop and optimiser and one with the library's. After three epochs, their outputs
# differ only by rounding.

# %%
rng = np.random.default_rng(0)
x = rng.standard_normal((200, 3))
y = x[:, :1] * x[:, 1:2]
pairs = {
    "SGD": (SGD(0.05, momentum=0.9), nn.SGD(0.05, momentum=0.9)),
    "AdamW": (AdamW(0.01, weight_decay=0.1), nn.AdamW(0.01, weight_decay=0.1)),
}
gaps = {}
for name, (our_optimiser, their_optimiser) in pairs.items():
    ours = nn.MLP([3, 8, 1], np.random.default_rng(0)).astype(np.float64)
    theirs = nn.MLP([3, 8, 1], np.random.default_rng(0)).astype(np.float64)
    objective = nn.MeanLoss(theirs, nn.SquaredLoss())
    for epoch in range(3):
        train_epoch(ours, nn.SquaredLoss(), x, y, our_optimiser, 32, np.random.default_rng(epoch))
        nn.train_epoch(objective, nn.Batch(x, y), their_optimiser, 32, np.random.default_rng(epoch))
    gaps[name] = np.abs(ours(x) - theirs(x)).max()
    print(f"{name}: largest difference {gaps[name]:.0e}")

# %% tags=["check"]
assert max(gaps.values()) < 1e-9

# %% [markdown]
# ## Normalisation
#
# Where do narrow valleys come from? Often from the inputs. A flight's distance runs to thousands
# of miles, and its rain to hundredths of an inch. So a small change to the weight of distance moves
# the output enormously, and one to the weight of rain hardly at all. *Standardising* a column puts
# that right: subtract its mean, and divide by its *standard deviation*. That is the square root of
# the *variance*, the mean squared distance from the mean. Both come from the training rows alone.
#
# The hidden layers' inputs can drift to awkward sizes too, but they change at every step, so we
# cannot standardise them in advance. A *normalisation layer* does it afresh in each forward pass.
#
# ![Batch norm averages down columns, layer norm along rows](figures/normalisation_axes.svg)
#
# *Batch norm*, on the left, standardises each column over the rows of the batch. The blue column
# $(1, 1, 5, 5)$ has the mean 3 and the deviation 2, and becomes $(-1, -1, 1, 1)$. *Layer norm*, on
# the right, standardises each row over its columns. The blue row $(1, 1, 7, 7)$ has the mean 4 and
# the deviation 3, and also becomes $(-1, -1, 1, 1)$.
#
# ### Batch norm's forward pass
#
# The columns do not affect each other, so take just one, with the entries $x_1, \dots, x_n$. Write
# $\bar x$ for its mean, and $\sigma$ for its deviation (this $\sigma$ is not the sigmoid), with a
# small $\varepsilon$ in case all the entries are equal:
#
# $$
# \begin{aligned}
# \sigma^2 &= \frac1n \sum_r (x_r - \bar x)^2 + \varepsilon \\
# \hat x_r &= (x_r - \bar x) / \sigma \\
# \text{out}_r &= \gamma \hat x_r + \beta
# \end{aligned}
# $$
#
# The hat now means "standardised". The *gain* $\gamma$ and the bias $\beta$ are learnt, and let the
# network choose another spread and mean for the column. They have nothing to do with the gain of a
# split, the trees' $\gamma$ or Adam's $\beta$.
#
# A prediction should not depend on which other rows happen to be in its batch. So in training the
# layer keeps running averages of the mean and the variance, and when predicting it uses those. Our
# layers can tell the two apart, because `forward` gets an `rng` only in training.
#
# ### Batch norm's backward pass
#
# We are given $D_r = \partial L / \partial\, \text{out}_r$. The last line is like a dense layer's.
# The gradient of $\gamma$ is $\sum_r D_r \hat x_r$, that of $\beta$ is $\sum_r D_r$, and that of
# $\hat x_r$ is $\gamma D_r$, which we shall call $d_r$.
#
# Now take one input, $x_k$. It reaches the loss by three paths: through its own $\hat x_k$, through
# the mean, and through the deviation. The last two touch every row.
#
# **Directly.** With $\bar x$ and $\sigma$ held still, $\hat x_k$ rises by $1 / \sigma$ for each
# unit of $x_k$. This path gives $d_k / \sigma$.
#
# **Through the mean.** A unit more of $x_k$ raises $\bar x$ by $1 / n$. A unit more of $\bar x$
# lowers every $\hat x_r$ by $1 / \sigma$. This path gives $-\frac{1}{n \sigma} \sum_r d_r$.
#
# **Through the deviation.** Differentiate both sides of the formula for $\sigma^2$. A unit more of
# $x_k$ raises its own distance $x_k - \bar x$ by 1, which gives the first term below. It also
# raises $\bar x$, and so lowers every distance by $1 / n$, which gives the second:
#
# $$
# \begin{aligned}
# 2 \sigma \frac{\partial \sigma}{\partial x_k}
# &= \frac2n (x_k - \bar x) \\
# &\quad - \frac{2}{n^2} \sum_r (x_r - \bar x) .
# \end{aligned}
# $$
#
# Distances from a mean add up to zero, so the last term vanishes, and
# $\partial \sigma / \partial x_k = \hat x_k / n$. A unit more of $\sigma$ changes every $\hat x_r$
# by $-(x_r - \bar x) / \sigma^2$, which is $-\hat x_r / \sigma$. So this path gives
# $-\frac{\hat x_k}{n \sigma} \sum_r d_r \hat x_r$.
#
# Add up the three, and write each $\frac1n \sum_r$ as a mean over the rows:
#
# $$
# \frac{\partial L}{\partial x_k} =
# \frac{d_k - \text{mean}(d) - \hat x_k \, \text{mean}(d \hat x)}{\sigma}
# $$
#
# So the cache must hold $\hat x$ and $\sigma$. When the layer uses its running averages, the mean
# and the deviation are constants, and only the direct path is left.
#
# Try the blue column, with $\gamma = 1$ and $D = (8, 0, 0, 0)$. The mean of $d$ is 2, and that of
# $d \hat x$ is $-2$. The three paths give $(4, 0, 0, 0)$, $(-1, -1, -1, -1)$ and $(-1, -1, 1, 1)$,
# which add up to $(2, -2, 0, 0)$. The second row gets a gradient, though its own output did not
# matter to the loss. Here is the same in code, beside the library's result. A printed `-0.` is a
# tiny negative number, rounded.

# %%
column = np.array([1.0, 1.0, 5.0, 5.0])
d = np.array([8.0, 0.0, 0.0, 0.0])
sigma = np.sqrt(column.var() + 1e-5)
x_hat = (column - column.mean()) / sigma

d_mean = -d.sum() / sigma
d_sigma = -(d * x_hat).sum() / sigma
d_column = d / sigma + d_mean / len(column) + d_sigma * x_hat / len(column)

batch_norm = nn.BatchNorm(1)
_, cache = batch_norm.forward(column[:, None], rng)
d_library = batch_norm.backward(d[:, None], cache)[:, 0]
print("ours:         ", d_column.round(3))
print("the library's:", d_library.round(3))

# %% tags=["check"]
assert np.allclose(d_column, d_library) and np.allclose(d_column, [2, -2, 0, 0], atol=1e-4)

# %% [markdown]
# ### Layer norm
#
# Layer norm needs no other rows, so it keeps no running averages, works on a batch of one, and does
# the same in training and in prediction. Our derivation never used the fact that the $n$ numbers
# were a column, so it holds for a row, with the means taken along that row.
#
# Two things need care. The gain and the bias still belong to the *columns*, so their gradients
# still sum over the rows. And the gain now differs among the numbers that are averaged, so $D$ must
# be multiplied by it before any mean is taken. In NumPy, `keepdims=True` keeps the rows' means in
# the shape `(rows, 1)`, so that each lines up with its row.
#
# ### Dropout
#
# One more layer behaves differently in training. *Dropout* fights overfitting by setting each of
# its inputs to zero with some chance $p$, drawn anew for every row and step. No neuron can then
# count on any particular other one, which makes single rows hard to memorise. The survivors are
# divided by $1 - p$, so that each input keeps its mean: with $p = 0.5$, a 3 becomes 0 or 6. In
# prediction the layer does nothing. Its backward pass multiplies by the same factors as the forward
# pass did, so those are its cache.
#
# ## The library's code

# %%
show_source(nn.train_epoch, nn.train_step)

# %% [markdown]
# This is our loop, with one step as a function of its own. The network and its loss come joined as
# one layer, the *objective*: as in lesson 3, that is the name for what training makes small.
# `nn.MeanLoss` makes one, whose output is the mean loss of a batch. The backward pass therefore
# starts from $\partial L / \partial L = 1$, and the same loop can train a model with several
# losses. `prior` and `average` are optional aids against overfitting, which we do not need yet.
#
# The optimisers in [optimizers.py](../nn/optimizers.py) do our arithmetic in compiled loops. They
# also clear each gradient after use, and skip parameters that have none, such as batch norm's
# running averages. `nn.MLP` adds batch norm before each ReLU and dropout after it, if you ask.
#
# ## On real data
#
# We return to the flights of lesson 6, with two hidden layers of 64 neurons.

# %%
X, late, _ = load_flights(40_000)
numbers = X.select_dtypes("number")
means = numbers[::2].mean()
raw = numbers.fillna(means).to_numpy(np.float32)
standardised = ((numbers - means) / numbers[::2].std()).fillna(0).clip(-5, 5).to_numpy(np.float32)
targets = late[:, None].astype(np.float32)


def validation_curve(inputs, optimiser, n_epochs, every=2, **options):
    """Train on one row in `every`, and return the loss on the odd rows after each epoch."""
    rng = np.random.default_rng(0)
    network = nn.MLP([14, 64, 64, 1], rng, **options)
    loss = nn.LogisticLoss()
    objective = nn.MeanLoss(network, loss)
    curve = []
    for _ in range(n_epochs):
        data = nn.Batch(inputs[::every], targets[::every])
        nn.train_epoch(objective, data, optimiser, 250, rng)
        curve.append(loss.value(targets[1::2], network(inputs[1::2])).mean())
    return np.array(curve)


# %% [markdown]
# The first experiment races the optimisers on 20,000 rows. The second invites overfitting, with
# 5,000 rows and many epochs of Adam, and tries three remedies.

# %%
race = {
    "SGD, rate 0.03": validation_curve(standardised, nn.SGD(0.03), 10),
    "with momentum": validation_curve(standardised, nn.SGD(0.03, momentum=0.9), 10),
    "Adam, rate 0.003": validation_curve(standardised, nn.AdamW(0.003), 10),
}
remedies = {
    "no remedy": validation_curve(standardised, nn.AdamW(0.003), 40, every=8),
    "batch norm": validation_curve(standardised, nn.AdamW(0.003), 40, every=8, batch_norm=True),
    "dropout": validation_curve(standardised, nn.AdamW(0.003), 40, every=8, dropout=0.3),
    "weight decay": validation_curve(standardised, nn.AdamW(0.003, weight_decay=1), 40, every=8),
}

figure, axes = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
for ax, curves, title in zip(axes, [race, remedies], ["20,000 rows", "5,000 rows"], strict=True):
    for name, curve in curves.items():
        ax.plot(range(1, len(curve) + 1), curve, label=name)
    ax.set(title=title, xlabel="epoch", ylabel="validation log loss")
    ax.legend()
plt.show()

# %% tags=["check"]
plain, with_momentum, adam = race.values()
assert max(with_momentum[:3].min(), adam[:3].min()) < plain[-1]
assert abs(with_momentum[-3:].mean() - adam[-3:].mean()) < 0.006
ends = {name: curve[-5:].mean() for name, curve in remedies.items()}
assert min(ends["no remedy"], ends["batch norm"]) > 0.53
assert max(ends["dropout"], ends["weight decay"]) < 0.515
assert remedies["no remedy"].min() < min(ends["dropout"], ends["weight decay"]) + 0.006

# %% [markdown]
# On the left, momentum and Adam get further in three epochs than plain SGD does in ten, and they
# end about level. Exercise 2 asks whether that race was fair.
#
# On the right, the network without a remedy soon passes its best, and then gets steadily worse.
# Dropout and weight decay both prevent that. Batch norm does not, and here it even overfits faster.
# It is an aid to optimisation, and this shallow network was easy to optimise already. Notice too
# that simply stopping at the best epoch would have done about as well as any remedy.
#
# Last, can Adam save us the trouble of standardising? We give it the raw columns, and compare its
# best loss with that of always predicting the share of late flights.

# %%
share = late[::2].mean()
constant_loss = -np.where(late[1::2], np.log(share), np.log(1 - share)).mean()
on_raw = validation_curve(raw, nn.AdamW(0.003), 10)
print(f"a constant:          {constant_loss:.3f}")
print(f"raw inputs:          {on_raw.min():.3f}")
print(f"standardised inputs: {race['Adam, rate 0.003'].min():.3f}")

# %% tags=["check"]
assert on_raw.min() > adam.min() + 0.03 and np.median(on_raw) > constant_loss > adam.min()

# %% [markdown]
# It cannot. On raw inputs the network does far worse, and in our run even its best epoch loses to
# the constant. Adam moves all weights by similar amounts, and such a move is much too large for a
# weight whose input is in the thousands. Trees never had this trouble, as a split depends only on
# the order of the values.
#
# ## Summary
#
# - Momentum adds up recent gradients. Adam also divides by their usual size, and AdamW keeps weight
#   decay out of that division.
# - The training loop shuffles, and then for each batch goes forward, goes backward and steps.
# - Always standardise a network's inputs.
# - Batch norm standardises columns, and layer norm rows. In both, the gradient also flows through
#   the mean and the deviation.
# - Dropout, weight decay and early stopping hold back overfitting.
#
# ## Exercises
#
# **Exercise 1.** How large would Adam's first step be without the correction of $m$ and $v$?

# %% [markdown] tags=["answer"]
# After one step, $m = 0.1 g$ and $\sqrt v = \sqrt{0.001}\, |g| \approx 0.032\, |g|$. The step would
# be about $3.2\, \eta$. Both averages are too small, but $v$ much more so, and that makes the step
# too large.

# %% tags=["check"]
assert round(0.1 / math.sqrt(0.001), 1) == 3.2

# %% [markdown]
# **Exercise 2.** A momentum of 0.9 makes steps up to ten times as long. Does plain SGD catch up if
# we simply give it ten times the learning rate?

# %% [markdown] tags=["answer"]
# Here it does. With standardised inputs the valley is not very narrow, so the larger rate is safe.
# A fair race tunes the learning rate of every runner. The practical merit of Adam is that it needs
# less of that tuning.

# %% tags=["answer"]
faster = validation_curve(standardised, nn.SGD(0.3), 10)
print(f"SGD, rate 0.3: {faster.min():.3f}")
print(f"with momentum: {race['with momentum'].min():.3f}")

# %% tags=["check"]
assert abs(faster.min() - with_momentum.min()) < 0.004

# %% [markdown]
# **Exercise 3.** On paper, batch norm's gradients $(2, -2, 0, 0)$ add up to zero. Show that they
# always do in training. What follows for the bias of a dense layer just before a batch norm?

# %% [markdown] tags=["answer"]
# Sum the formula over $k$. The terms $d_k - \text{mean}(d)$ add up to zero, and so do the
# $\hat x_k$. The bias's gradient is exactly this sum, so it is zero but for rounding, and the bias
# is useless. No wonder: whatever it adds to a column, batch norm subtracts again.

# %% tags=["answer"]
dense = nn.Dense(3, 4, rng)
network = nn.Sequential(dense, nn.BatchNorm(4))
out, cache = network.forward(x, rng)
network.backward(rng.standard_normal(out.shape), cache)
print(f"largest gradient of the bias: {np.abs(dense.bias.grad).max():.0e}")

# %% tags=["check"]
assert np.abs(dense.bias.grad).max() < 1e-10

# %% [markdown]
# **Exercise 4.** Write dropout as a layer, and check its gradient.

# %% [markdown] tags=["answer"]
# The checker gives every forward pass the same random numbers, so that the same inputs are dropped
# on both sides of a finite difference. That works only if the layer draws from the `rng` that it is
# given.


# %% tags=["answer"]
class Dropout(nn.Layer):
    def __init__(self, chance):
        self.chance = chance

    def forward(self, x, rng=None):
        if rng is None:
            return x, 1.0
        is_kept = rng.random(x.shape) >= self.chance
        factors = is_kept.astype(x.dtype) / (1 - self.chance)
        return x * factors, factors

    def backward(self, d_out, factors):
        return d_out * factors


nn.check_gradients(Dropout(0.5))
out, _ = Dropout(0.5).forward(np.full((2, 6), 3.0), rng)
print(out)

# %% tags=["check"]
assert set(out.ravel()) == {0, 6}

# %% [markdown]
# The tasks `batch_norm_backward` and `layer_norm` of [the course](../docs/course.md) go with this
# lesson. So does the build `training`, with an Adam for tables and a loop of your own.
#
# ## Further reading
#
# - Kingma and Ba, *Adam: A Method for Stochastic Optimization*
#   ([arXiv](https://arxiv.org/abs/1412.6980)).
# - Loshchilov and Hutter, *Decoupled Weight Decay Regularization*
#   ([arXiv](https://arxiv.org/abs/1711.05101)), introduces AdamW.
# - Ioffe and Szegedy, *Batch Normalization: Accelerating Deep Network Training by Reducing Internal
#   Covariate Shift* ([arXiv](https://arxiv.org/abs/1502.03167)).
# - Ba, Kiros and Hinton, *Layer Normalization* ([arXiv](http://arxiv.org/abs/1607.06450)).
