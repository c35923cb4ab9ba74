# %% [markdown]
# # 14. Optimisers
#
# **The question.** We can compute a gradient, and we can trust it. Yet plain gradient descent may
# crawl, or blow up, because it uses one learning rate for weights that need very different ones.
# How can we take cleverer steps?
#
# **This lesson assumes** the layers, batches and gradient descent of
# [lesson 12](12_backprop_by_hand.ipynb).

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
# An *optimiser* is a rule that turns gradients into steps. That of lesson 12 is called *stochastic
# gradient descent*, or *SGD*, because each gradient comes from a random batch (also called a
# *mini-batch*). Below, $w$ is any one weight, and $g$ is its gradient on the current batch. For the
# trees, $g$ belonged to a row.
#
# ![The loop that trains a network](figures/training_loop.svg)
#
# The picture shows the optimiser's place. It never sees the rows or the loss. It gets each weight's
# gradient, and may remember the earlier ones. That memory is all that tells one optimiser from
# another.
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
# ## Building it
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
# Plot: Three paths through a narrow valley. Plain descent zigzags and stops short. Momentum swings
# and reaches the minimum. Adam curves smoothly to near it.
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
# one with our loop and optimiser and one with the library's. (`nn.Batch` only bundles the inputs
# and the targets, and `nn.MeanLoss` is explained below.) After three epochs, their outputs differ
# only by rounding.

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
# also clear each gradient after use, and skip parameters that have none.
#
# ## On real data
#
# We return to the flights of lesson 12, with two hidden layers of 64 neurons.

# %%
X, late, _ = load_flights(40_000)
numbers = X.select_dtypes("number")
means = numbers[::2].mean()
standardised = ((numbers - means) / numbers[::2].std()).fillna(0).clip(-5, 5).to_numpy(np.float32)
targets = late[:, None].astype(np.float32)


def validation_curve(inputs, optimiser, n_epochs, every=2):
    """Train on one row in `every`, and return the loss on the odd rows after each epoch."""
    rng = np.random.default_rng(0)
    network = nn.MLP([14, 64, 64, 1], rng)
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
# 5,000 rows and many epochs of Adam, with weight decay and without.

# %%
race = {
    "SGD, rate 0.03": validation_curve(standardised, nn.SGD(0.03), 10),
    "with momentum": validation_curve(standardised, nn.SGD(0.03, momentum=0.9), 10),
    "Adam, rate 0.003": validation_curve(standardised, nn.AdamW(0.003), 10),
}
remedies = {
    "no decay": validation_curve(standardised, nn.AdamW(0.003), 40, every=8),
    "weight decay": validation_curve(standardised, nn.AdamW(0.003, weight_decay=1), 40, every=8),
}

figure, axes = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
for ax, curves, title in zip(axes, [race, remedies], ["20,000 rows", "5,000 rows"], strict=True):
    for name, curve in curves.items():
        ax.plot(range(1, len(curve) + 1), curve, label=name)
    ax.set(title=title, xlabel="epoch", ylabel="validation log loss")
    ax.legend()
# Plot: On the left, momentum and Adam lower the loss much sooner than plain SGD. On the right, the
# loss without decay turns up after a few epochs, and with decay it stays low.
plt.show()

# %% tags=["check"]
plain, with_momentum, adam = race.values()
assert max(with_momentum[:3].min(), adam[:3].min()) < plain[-1]
assert abs(with_momentum[-3:].mean() - adam[-3:].mean()) < 0.006
ends = {name: curve[-5:].mean() for name, curve in remedies.items()}
assert ends["no decay"] > 0.53 and ends["weight decay"] < 0.515
assert remedies["no decay"].min() < ends["weight decay"] + 0.006

# %% [markdown]
# On the left, momentum and Adam get further in three epochs than plain SGD does in ten, and they
# end about level. Exercise 2 asks whether that race was fair.
#
# On the right, the network without decay soon passes its best, and then gets steadily worse. Weight
# decay prevents that. Notice too that simply stopping at the best epoch would have done about as
# well.
#
# ## Summary
#
# - Momentum adds up recent gradients. Adam also divides by their usual size, and AdamW keeps weight
#   decay out of that division.
# - The training loop shuffles, and then for each batch goes forward, goes backward and steps.
# - Weight decay and early stopping hold back overfitting.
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
# **Exercise 3.** Multiply the loss by 1,000, as a change of units might. What happens to the steps
# of plain SGD, and to those of Adam?

# %% [markdown] tags=["answer"]
# Every gradient is multiplied by 1,000. So are SGD's steps, and it blows up unless you divide its
# rate. In Adam, $\hat m$ and $\sqrt{\hat v}$ both grow by 1,000, and the step stays as it was. That
# is why one rate, near 0.001, suits Adam on so many problems.

# %% [markdown]
# The build `training`, in assignment 3 of [the course](../docs/course.md), goes with this lesson.
# It has a loop of your own, and an Adam for parameters of which each batch uses only a few lines.
# Lesson 16 shows where those arise.
#
# ## Further reading
#
# - Kingma and Ba, *Adam: A Method for Stochastic Optimization*
#   ([arXiv](https://arxiv.org/abs/1412.6980)).
# - Loshchilov and Hutter, *Decoupled Weight Decay Regularization*
#   ([arXiv](https://arxiv.org/abs/1711.05101)), introduces AdamW.
