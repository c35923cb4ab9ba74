# %% [markdown]
# # 15. Normalisation and dropout
#
# **The question.** The last lesson took cleverer steps through a narrow valley. Could we widen the
# valley instead, by rescaling the numbers in the network? And once a network learns fast, what else
# can stop it from learning its training rows by heart?
#
# Both answers are layers that behave differently in training. One of them has the hardest backward
# pass in this book, so it is also good practice.
#
# **This lesson assumes** the backward pass of [lesson 12](12_backprop_by_hand.ipynb), the gradient
# checks of [lesson 13](13_property_based_testing.ipynb), and the valley and the running averages of
# [lesson 14](14_optimisers.ipynb).

# %%
import numpy as np
from matplotlib import pyplot as plt

import nn
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## Standardising
#
# Where do the narrow valleys of lesson 14 come from? Often from the inputs. A flight's distance
# runs to thousands of miles, and its rain to hundredths of an inch. So a small change to the weight
# of distance moves the output enormously, and one to the weight of rain hardly at all.
# *Standardising* a column puts that right: subtract its mean, and divide by its *standard
# deviation*. That is the square root of the *variance*, the mean squared distance from the mean.
# Both come from the training rows alone.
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
# ## Building it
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
rng = np.random.default_rng(0)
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
show_source(nn.BatchNorm.forward)

# %% [markdown]
# In training, it takes the batch's own mean and variance, and moves its running averages towards
# them. Its `momentum` is the share of the way that they move, unlike the $\mu$ of lesson 14, which
# is the share that stays. The running variance divides by $n - 1$, as in lesson 8. When predicting,
# it uses those averages. The backward pass is a task of the course. `nn.MLP` adds batch norm before
# each ReLU and dropout after it, if you ask.
#
# ## On real data
#
# We return to the flights and the network of lesson 14. This time we also keep the raw columns.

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
# Can Adam save us the trouble of standardising? We give it the raw columns, and compare its best
# loss with that of always predicting the share of late flights.

# %%
share = late[::2].mean()
constant_loss = -np.where(late[1::2], np.log(share), np.log(1 - share)).mean()
on_standardised = validation_curve(standardised, nn.AdamW(0.003), 10)
on_raw = validation_curve(raw, nn.AdamW(0.003), 10)
print(f"a constant:          {constant_loss:.3f}")
print(f"raw inputs:          {on_raw.min():.3f}")
print(f"standardised inputs: {on_standardised.min():.3f}")

# %% tags=["check"]
assert (
    on_raw.min() > on_standardised.min() + 0.03
    and np.median(on_raw) > constant_loss > on_standardised.min()
)

# %% [markdown]
# It cannot. On raw inputs the network does far worse, and in our run even its best epoch loses to
# the constant. Adam moves all weights by similar amounts, and such a move is much too large for a
# weight whose input is in the thousands. Trees never had this trouble, as a split depends only on
# the order of the values.
#
# Now we invite overfitting, with 5,000 rows and many epochs, and try our two new layers.

# %%
curves = {
    "neither": validation_curve(standardised, nn.AdamW(0.003), 40, every=8),
    "batch norm": validation_curve(standardised, nn.AdamW(0.003), 40, every=8, batch_norm=True),
    "dropout": validation_curve(standardised, nn.AdamW(0.003), 40, every=8, dropout=0.3),
}
figure, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
for name, curve in curves.items():
    ax.plot(range(1, 41), curve, label=name)
ax.set(xlabel="epoch", ylabel="validation log loss")
ax.legend()
# Plot: With neither layer, the validation loss turns up after a few epochs. With batch norm it
# rises faster still. With dropout it stays low.
plt.show()

# %% tags=["check"]
ends = {name: curve[-5:].mean() for name, curve in curves.items()}
assert ends["batch norm"] > ends["neither"] > 0.53 and ends["dropout"] < 0.515

# %% [markdown]
# Dropout prevents the overfitting, as weight decay did. Batch norm does not, and here it even
# overfits faster. It is an aid to optimisation, which pays in deep networks, and this shallow one
# was easy to optimise already.
#
# ## Summary
#
# - Always standardise a network's inputs.
# - Batch norm standardises columns, and layer norm rows. In both, the gradient also flows through
#   the mean and the deviation.
# - Dropout holds back overfitting. It acts only in training.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** In training, batch norm gets a batch of a single row. By the formulas, what comes
# out? And from layer norm?

# %% [markdown] tags=["answer"]
# Each column's mean is that row's own value, so every $\hat x$ is 0. The output is the bias
# $\beta$, whatever the input, and no gradient flows back. Layer norm looks along the row, and is
# not troubled. So batch norm needs batches of a fair size, and for a single row the library's falls
# back on its running averages.

# %% [markdown]
# **Exercise 2.** On paper, batch norm's gradients $(2, -2, 0, 0)$ add up to zero. Show that they
# always do in training. What follows for the bias of a dense layer just before a batch norm?

# %% [markdown] tags=["answer"]
# Sum the formula over $k$. The terms $d_k - \text{mean}(d)$ add up to zero, and so do the
# $\hat x_k$. The bias's gradient is exactly this sum, so it is zero but for rounding, and the bias
# is useless. No wonder: whatever it adds to a column, batch norm subtracts again.

# %% tags=["answer"]
dense = nn.Dense(3, 4, rng)
network = nn.Sequential(dense, nn.BatchNorm(4))
out, cache = network.forward(rng.standard_normal((200, 3)), rng)
network.backward(rng.standard_normal(out.shape), cache)
print(f"largest gradient of the bias: {np.abs(dense.bias.grad).max():.0e}")

# %% tags=["check"]
assert np.abs(dense.bias.grad).max() < 1e-10

# %% [markdown]
# **Exercise 3.** Write dropout as a layer, and check its gradient.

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
# The tasks `batch_norm_backward` and `layer_norm`, in assignment 3 of
# [the course](../docs/course.md), go with this lesson.
#
# ## Further reading
#
# - Ioffe and Szegedy, *Batch Normalization: Accelerating Deep Network Training by Reducing Internal
#   Covariate Shift* ([arXiv](https://arxiv.org/abs/1502.03167)).
# - Ba, Kiros and Hinton, *Layer Normalization* ([arXiv](http://arxiv.org/abs/1607.06450)).
# - Srivastava and others, *Dropout: A Simple Way to Prevent Neural Networks from Overfitting*
#   (2014).
