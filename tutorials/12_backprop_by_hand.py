# %% [markdown]
# # 12. Backprop by hand
#
# **The question.** A tree is grown once, split by split, and then stays as it is. A neural network
# is a formula with many adjustable numbers, and it learns by nudging all of them, again and again,
# in the direction that lowers the loss. That makes it easy to update when new rows arrive, which is
# why DeepGBM turns its trees into networks. But each nudge needs the derivative of the loss with
# respect to every one of those numbers. How do we get thousands of derivatives cheaply, and how do
# we know that they are right?
#
# **This lesson assumes** matrix products, the chain rule, the losses of
# [lesson 1](01_tables_trees_and_losses.ipynb), and the raw score of [lesson 5](05_boosting.ipynb).

# %%
import numpy as np
from matplotlib import pyplot as plt

import nn
from tinygbm.tabular import auc
from tinygbm_lab import moving
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## From a neuron to a network
#
# A *neuron* multiplies each of its inputs $x_i$ by a *weight* $w_i$, adds up the products, and adds
# one more number, the *bias* $b$. Weights and biases are the *parameters*: the numbers that are
# learnt. (Here $x_i$ is one feature of a row, and a weight is a factor, unlike the weight of a
# leaf.)
#
# A *layer* is a function from one array to another, used as one stage of a network. A *dense layer*
# is several neurons that read the same inputs. Put each neuron's weights in a column of a matrix
# $W$, and each row of data in a row of a matrix $x$. Then the whole layer, for all the rows, is
# $xW + b$.
#
# Two dense layers in a row can do no more than one, because a weighted sum of weighted sums is just
# another weighted sum. So between them we put an *activation*, a function that bends each number.
# The usual one is the *ReLU* (rectified linear unit), $\max(z, 0)$, which keeps a positive number
# and replaces a negative one with zero. Now a neuron can be silent for some rows and speak for
# others, much as a split treats two groups of rows differently.
#
# Dense layers with activations between them make a *multi-layer perceptron*, or *MLP*. Ours has two
# dense layers:
#
# $$
# \begin{aligned}
# z &= x W_1 + b_1 \\
# a &= \max(z, 0) \\
# \text{out} &= a W_2 + b_2
# \end{aligned}
# $$
#
# The first layer's neurons are called *hidden*, since the data do not say what they should give.
# The last layer's output is the raw score, which goes into the loss $L$.
#
# ## Learning by going downhill
#
# The derivative $\partial L / \partial w$ says how fast the loss rises as one parameter $w$ rises.
# The curly $\partial$ only reminds us that all the other parameters are held still. The array of
# these derivatives is the *gradient*. (A tree's gradient $g$ was a derivative too, but with respect
# to a row's score.) If a derivative is positive we should lower its parameter, and if it is
# negative we should raise it. *Gradient descent* does both with one rule. (Lesson 6 took the same
# steps with a booster's scores.)
#
# $$
# w \leftarrow w - \eta \, \frac{\partial L}{\partial w}
# $$
#
# The arrow means "is replaced by". The *learning rate* $\eta$ keeps the step small, because a slope
# only describes the loss near the place where it was taken.
#
# ## Two passes
#
# *Backpropagation*, or backprop, finds the whole gradient by applying the chain rule to one layer
# at a time, starting at the loss.
#
# ![Arrays flow forward, and their gradients flow back](figures/backward_pass.svg)
#
# The top row is the *forward pass*, which computes the loss, here for $n$ rows with 14 features and
# 32 hidden neurons. The bottom row is the *backward pass*. Each layer receives the gradient of its
# output, and turns it into the gradient of its input and those of its own parameters. For that it
# needs something that it saw on the way forward, which is kept in a *cache*.
#
# In code, `d_z` stands for $\partial L / \partial z$. It is always the loss that is differentiated,
# so the name need not say so. There is one derivative for each entry of `z`, and so **a gradient
# has the shape of the array that it belongs to**.
#
# ## On paper
#
# Take one row, $x = (1, 2)$, with the target $y = 1$ and the squared loss
# $L = \frac12 (\text{out} - y)^2$. There are two hidden neurons, with $b_1 = (1, 1)$, $b_2 = 0$ and
#
# $$
# W_1 = \begin{pmatrix} 3 & 1 \\ -1 & -2 \end{pmatrix}, \quad
# W_2 = \begin{pmatrix} 2 \\ 3 \end{pmatrix}.
# $$
#
# Going forward, $z = (3 - 2 + 1,\ 1 - 4 + 1) = (2, -2)$. The ReLU gives $a = (2, 0)$, the output is
# $2 \cdot 2 + 0 \cdot 3 = 4$, and the loss is 4.5. Below, $z_1$ and $z_2$ are the two entries of
# $z$, and likewise for $a$. Going backward, we ask of each number: if it rose a little, how many
# times as much would the loss rise?
#
# - **The loss.** Its derivative is $\text{out} - y$, so `d_out` is 3.
# - **The second dense layer.** The output is $2 a_1 + 3 a_2$, so `d_a` is
#   $3 \cdot (2, 3) = (6, 9)$. Each weight is multiplied by its entry of $a$, so `d_W2` is
#   $3 \cdot (2, 0) = (6, 0)$. The bias is simply added, so `d_b2` is 3.
# - **The ReLU.** A small change in $z_1 = 2$ passes straight through. A small change in $z_2 = -2$
#   leaves $a_2$ at zero. So `d_z` is $(6, 0)$.
# - **The first dense layer.** The first neuron's weights get 6 times their inputs, which is
#   $(6, 12)$, and its bias gets 6. The second neuron was silent, and gets zeros.
#
# Each step used only the result of the step before it, and numbers from the forward pass.
#
# ## The rule of each layer
#
# Now take a dense layer with many rows $r$, inputs $i$ and neurons $j$. Entry by entry, it is
#
# $$
# z_{rj} = \sum_i x_{ri} W_{ij} + b_j .
# $$
#
# Suppose that the later layers have handed us $D_{rj} = \partial L / \partial z_{rj}$. When a
# number reaches the loss by several paths, the chain rule says to multiply the derivatives along
# each path, and to add up the paths.
#
# The weight $W_{ij}$ affects neuron $j$ alone, but in every row, so it has one path for each row.
# In row $r$ it is multiplied by $x_{ri}$, which is therefore $\partial z_{rj} / \partial W_{ij}$.
# The bias has the same paths, with a derivative of 1 on each:
#
# $$
# \frac{\partial L}{\partial W_{ij}} = \sum_r x_{ri} D_{rj}, \quad
# \frac{\partial L}{\partial b_j} = \sum_r D_{rj} .
# $$
#
# The input $x_{ri}$ affects row $r$ alone, but every neuron, so it has one path for each neuron. On
# the way to neuron $j$ it is multiplied by $W_{ij}$:
#
# $$
# \frac{\partial L}{\partial x_{ri}} = \sum_j D_{rj} W_{ij} .
# $$
#
# A sum of products over a shared index is a matrix product. With $^\top$ for the transpose, the
# gradient of $W$ is $x^\top D$, and that of $x$ is $D W^\top$. The first needs $x$, which is why a
# dense layer caches its input.
#
# The ReLU treats each entry separately, so each has a single path. Its slope is 1 where $z > 0$ and
# 0 where $z < 0$: the gradient passes where the neuron spoke, and stops where it was silent. At
# exactly zero there is a corner with no slope, and we agree to use 0. Since $a > 0$ exactly where
# $z > 0$, the output can serve as the cache.
#
# Last comes the loss, where the backward pass begins. $L$ is the *mean* of the losses of $n$ rows,
# so each row's `d_out` is the derivative of its own loss, divided by $n$. That is the only division
# by $n$. The layers sum over the rows, and must not average again.
#
# ## Building it
#
# We keep the parameters in a dictionary. The forward pass returns the output and the cache.


# %%
def forward(parameters, x):
    z = x @ parameters["W1"] + parameters["b1"]
    a = np.maximum(z, 0)
    out = a @ parameters["W2"] + parameters["b2"]
    return out, (x, a)


# %% [markdown]
# The backward pass goes through the same three lines from the last to the first. It leaves out
# `d_x`, as nobody can adjust the data.


# %%
def backward(parameters, d_out, cache):
    x, a = cache
    d_W2 = a.T @ d_out
    d_b2 = d_out.sum(axis=0)
    d_a = d_out @ parameters["W2"].T

    d_z = np.where(a > 0, d_a, 0)

    d_W1 = x.T @ d_z
    d_b1 = d_z.sum(axis=0)
    return {"W1": d_W1, "b1": d_b1, "W2": d_W2, "b2": d_b2}


# %% [markdown]
# On the example, it prints the gradients that we found on paper.

# %%
paper = {
    "W1": np.array([[3.0, 1.0], [-1.0, -2.0]]),
    "b1": np.array([1.0, 1.0]),
    "W2": np.array([[2.0], [3.0]]),
    "b2": np.array([0.0]),
}
paper_x = np.array([[1.0, 2.0]])
out, cache = forward(paper, paper_x)
paper_gradients = backward(paper, out - 1, cache)
for name, gradient in paper_gradients.items():
    print(f"d_{name} = {gradient.tolist()}")

# %% tags=["check"]
assert out.item() == 4
expected = [[[6, 0], [12, 0]], [6, 0], [[6], [0]], [3]]
assert [gradient.tolist() for gradient in paper_gradients.values()] == expected

# %% [markdown]
# Step through both passes below. The first slider goes forward to the loss, and then back. Next,
# raise the second neuron's bias until it speaks, and see the gradient reach its weights. What
# happens to all the gradients when the target equals the output?

# %%
moving.gradient_flowing_back(paper, paper_x).show()

# %% [markdown]
# ### Measuring a gradient
#
# A wrong gradient seldom raises an error, so we want a second opinion. We can *measure* a slope:
# move one parameter up and down by a tiny step $\varepsilon$, and see what the loss does. This is
# the method of *finite differences*:
#
# $$
# \frac{\partial L}{\partial w} \approx
# \frac{L(w + \varepsilon) - L(w - \varepsilon)}{2 \varepsilon}
# $$
#
# It needs only the forward pass, so it cannot share a mistake with the backward pass. Why not train
# with it, then? Because it costs two forward passes for *each* parameter, whereas backprop gives
# all the derivatives for the price of about three.


# %%
def measure_gradient(loss, array, step=1e-5):
    """The slope of loss() for each entry of an array that it reads."""
    slopes = np.zeros(array.shape)
    for entry in np.ndindex(array.shape):
        start = array[entry]
        array[entry] = start + step
        above = loss()
        array[entry] = start - step
        below = loss()
        array[entry] = start
        slopes[entry] = (above - below) / (2 * step)
    return slopes


# %% [markdown]
# For a harder test than one row, we draw five rows and all the parameters at random. We also give
# the same parameters to an MLP from `nn`, the library's package for networks. The list `[3, 4, 1]`
# asks for 3 inputs, 4 hidden neurons and 1 output. Each of its parameters is an `nn.Parameter`,
# which has a `value`, and a `grad` that the backward pass fills in.

# %%
rng = np.random.default_rng(0)
shapes = {"W1": (3, 4), "b1": (4,), "W2": (4, 1), "b2": (1,)}
parameters = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
x = rng.standard_normal((5, 3))
y = rng.standard_normal((5, 1))


def mean_loss():
    out, _ = forward(parameters, x)
    return np.mean(0.5 * (out - y) ** 2)


out, cache = forward(parameters, x)
ours = backward(parameters, (out - y) / len(x), cache)

mlp = nn.MLP([3, 4, 1], rng)
theirs = dict(zip(shapes, mlp.parameters().values(), strict=True))
for name in shapes:
    theirs[name].value = parameters[name].copy()
out, cache = mlp.forward(x)
mlp.backward((out - y) / len(x), cache)

for name in shapes:
    from_measured = np.abs(ours[name] - measure_gradient(mean_loss, parameters[name])).max()
    from_library = np.abs(ours[name] - theirs[name].grad).max()
    print(f"d_{name}: {from_measured:.0e} from the measured, {from_library:.0e} from the library's")

# %% tags=["check"]
for name in shapes:
    assert np.abs(ours[name] - measure_gradient(mean_loss, parameters[name])).max() < 1e-8
    assert np.abs(ours[name] - theirs[name].grad).max() < 1e-12

# %% [markdown]
# Each line gives the largest differences for one parameter. Our gradients agree with the measured
# ones to eight decimal places or more, and with the library's to within rounding.
#
# ## The library's code
#
# Our two functions describe one fixed network. The library cuts them at the borders between the
# layers, so that the pieces can be joined in any order. Every piece is an `nn.Layer`, with these
# two methods.

# %%
show_source(nn.Layer.forward, nn.Layer.backward)

# %% [markdown]
# The argument `rng` is for layers that behave differently in training, and ours ignore it. Calling
# a layer like a function gives its output without the cache. Here is the dense layer's forward
# pass, and that of `Sequential`, which chains layers and is a layer itself.

# %%
show_source(nn.Dense.forward, nn.Sequential.forward)

# %% [markdown]
# The backward pass of `Sequential` visits the same layers in reverse. It gives each its own cache,
# and what one layer returns is the `d_out` of the next to be visited. A first layer may skip `d_x`
# and return `None`, as we did. You will write these backward passes in the assignment; the
# library's are in [dense.py](../nn/dense.py).
#
# A new `Dense` starts with random weights. If all its neurons started with the same weights, and
# the next layer gave them equal weights too, they would get the same gradients, and stay alike for
# ever. The weights are divided by the square root of the number of inputs, because a sum of $k$
# random terms is about $\sqrt{k}$ times as large as one of them.
#
# ## On real data
#
# We predict late flights from the 14 numeric columns, training on every other row and validating on
# the rest, as a shuffled test. Networks need inputs of similar size, so from each column we
# subtract its mean, and divide by its *standard deviation*, which measures how far its values
# typically lie from that mean. This is called *standardising*. A missing value becomes 0, which is
# now the mean, and we cut off extreme values at ±5.

# %%
X, late, _ = load_flights(40_000)
numbers = X.select_dtypes("number")
scaled = (numbers - numbers[::2].mean()) / numbers[::2].std()
inputs = scaled.fillna(0).clip(-5, 5).to_numpy(np.float32)
targets = late[:, None].astype(np.float32)
X_train, y_train = inputs[::2], targets[::2]
X_valid, y_valid = inputs[1::2], targets[1::2]

# %% [markdown]
# We need not read all 20,000 rows before each step. A random *batch* of 250 gives roughly the same
# gradient, for an eightieth of the work. One pass through all the rows, batch by batch, is an
# *epoch*. The loss is now the log loss, whose derivative with respect to the raw score is the
# $g = p - y$ of lesson 5, where $p$ is the predicted probability.


# %%
def train(network, learning_rate=0.2, n_epochs=30):
    """Returns the validation loss after each epoch."""
    rng = np.random.default_rng(0)
    loss = nn.LogisticLoss()
    curve = []
    for _ in range(n_epochs):
        for rows in np.array_split(rng.permutation(len(X_train)), 80):
            out, cache = network.forward(X_train[rows])
            d_out = loss.gradient(y_train[rows], out) / len(rows)
            network.backward(d_out, cache)
            for parameter in network.parameters().values():
                parameter.value -= learning_rate * parameter.grad
        curve.append(loss.value(y_valid, network(X_valid)).mean())
    return curve


# %% [markdown]
# We train three networks from the same starting weights. One is the MLP of the diagram, and one has
# no activation. The third has a ReLU with a slip in its backward pass: it forgets to stop the
# gradient at the silent neurons.


# %%
class ForgetfulReLU(nn.ReLU):
    def backward(self, d_out, cache):
        return d_out


middles = {"ReLU": [nn.ReLU()], "no activation": [], "wrong gradient": [ForgetfulReLU()]}
curves = {}
figure, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
for name, middle in middles.items():
    rng = np.random.default_rng(0)
    network = nn.Sequential(nn.Dense(14, 32, rng), *middle, nn.Dense(32, 1, rng))
    curves[name] = train(network)
    print(f"{name:15} validation AUC {auc(late[1::2], network(X_valid)[:, 0]):.3f}")
    ax.plot(range(1, 31), curves[name], label=name)
ax.set(xlabel="epoch", ylabel="validation log loss")
ax.legend()
# Plot: Validation loss by epoch for three networks. The one with a ReLU ends lowest, the one with
# no activation stays level and highest, and the one with the wrong gradient lies between.
plt.show()

# %% tags=["check"]
final = {name: np.mean(curve[-10:]) for name, curve in curves.items()}
assert final["ReLU"] + 0.003 < final["wrong gradient"] < final["no activation"] - 0.002
assert final["wrong gradient"] < curves["wrong gradient"][0] - 0.005
assert np.ptp(curves["no activation"]) < 0.008

# %% [markdown]
# Without an activation the network is one weighted sum, and after the first epoch it has little
# left to learn. With the ReLU it goes on to a clearly lower loss. The curves wobble because every
# step follows a different batch. None of these is a strong model: they cannot read the categories,
# such as the carrier and the destination.
#
# The network with the wrong gradient is the one to remember. It raises no error, its loss falls,
# and it even beats the network without an activation, for its last layer still gets the right
# gradient. Had you seen only that curve, you would have been content. **A falling loss does not
# show that a gradient is right.** The next lesson builds tests that do.
#
# ## What PyTorch does
#
# Libraries such as PyTorch and JAX let you write only the forward pass. They find the gradients by
# *automatic differentiation*, or *autodiff*. That is no other mathematics. It is our backward pass,
# with the bookkeeping done for us.
#
# Each operation, as it runs, writes a note on a list called the *tape*. The note holds its output,
# and for each input the rule that turns the output's gradient into that input's. These are the very
# rules that we derived. Going backward is then one loop, which reads the tape from its end. A
# `Value` below is an array with a place for its gradient, and `lambda d: ...` is a small function
# with no name.

# %%
tape = []


class Value:
    def __init__(self, array):
        self.array = array
        self.grad = 0


def record(array, rules):
    out = Value(array)
    tape.append((out, rules))
    return out


def matmul(x, W):
    return record(x.array @ W.array, [(x, lambda d: d @ W.array.T), (W, lambda d: x.array.T @ d)])


def add_bias(x, b):
    return record(x.array + b.array, [(x, lambda d: d), (b, lambda d: d.sum(axis=0))])


def relu(z):
    return record(np.maximum(z.array, 0), [(z, lambda d: d * (z.array > 0))])


def go_backward(out, d_out):
    out.grad = d_out
    while tape:
        result, rules = tape.pop()
        for value, rule in rules:
            value.grad = value.grad + rule(result.grad)  # add up the paths


# %% [markdown]
# Now we write only the forward pass of our example on paper.

# %%
W1, b1, W2, b2 = (Value(array) for array in paper.values())
hidden = relu(add_bias(matmul(Value(paper_x), W1), b1))
output = add_bias(matmul(hidden, W2), b2)

go_backward(output, d_out=output.array - 1)
print("d_W1 =", W1.grad.tolist())

# %% tags=["check"]
for value, gradient in zip([W1, b1, W2, b2], paper_gradients.values(), strict=True):
    assert np.array_equal(value.grad, gradient)

# %% [markdown]
# That is the gradient which we found by hand. The tape does the work of our caches, and
# `go_backward` that of `Sequential`. In PyTorch it is called `loss.backward()`, and each rule is
# known as a vector-Jacobian product. Someone still has to derive the rule of every operation. In
# this book that someone is you, and [a benchmark](../docs/benchmarks.md#networks) checks that our
# layers' gradients equal PyTorch's.
#
# ## Summary
#
# - An MLP is dense layers with activations between them. Gradient descent trains it, one batch at a
#   time.
# - In the backward pass, each layer uses its cache to turn the gradient of its output into the
#   gradients of its input and its parameters.
# - Multiply along a path, and add up the paths. A gradient has the shape of its array.
# - Finite differences are too slow for training, and just right for checking.
# - Autodiff records the forward pass, and applies the same rules in reverse.
#
# ## Exercises
#
# **Exercise 1.** In the example on paper, what is `d_x`? And what are the gradients of the
# parameters if $b_1 = (-2, 1)$?

# %% [markdown] tags=["answer"]
# `d_x` is $D W_1^\top$ with $D = (6, 0)$, which is $(18, -6)$. With the new bias, $z = (-1, -2)$
# and both neurons are silent. The output is 0, so `d_out` and `d_b2` are $-1$, and every other
# parameter's gradient is zero. A neuron that is silent for all rows gets no gradient at all, and is
# called *dead*.

# %% tags=["check"]
assert np.allclose(
    measure_gradient(lambda: 0.5 * (forward(paper, paper_x)[0].item() - 1) ** 2, paper_x), [18, -6]
)
silent = paper | {"b1": np.array([-2.0, 1.0])}
out, cache = forward(silent, paper_x)
found = backward(silent, out - 1, cache)
assert found.pop("b2") == -1 and not any(gradient.any() for gradient in found.values())

# %% [markdown]
# **Exercise 2.** Take one step of gradient descent on the example, with $\eta = 0.01$. Does the
# loss fall from 4.5? What about $\eta = 2$?

# %% [markdown] tags=["answer"]
# The small step brings the loss down to 2.3. The large one goes far past the target, silences the
# remaining neuron, and leaves the loss higher than it was.

# %% tags=["answer"]
loss_after = {}
for rate in [0.01, 2]:
    moved = {name: paper[name] - rate * paper_gradients[name] for name in paper}
    out, _ = forward(moved, paper_x)
    loss_after[rate] = 0.5 * (out.item() - 1) ** 2
    print(f"learning rate {rate}: loss {loss_after[rate]:.2f}")

# %% tags=["check"]
assert 2.2 < loss_after[0.01] < 2.4 and loss_after[2] > 4.5
assert not forward(moved, paper_x)[1][1].any()

# %% [markdown]
# **Exercise 3.** Write an `nn.Layer` that multiplies each column $j$ by a learnt number $s_j$, held
# in an `nn.Parameter`. Derive both gradients, and measure them.

# %% [markdown] tags=["answer"]
# The output is $x_{rj} s_j$. An input has one path, so its gradient is $D_{rj} s_j$. A factor has
# one path for each row, so its gradient is $\sum_r D_{rj} x_{rj}$. To measure them we need a loss,
# and we take half the sum of the squared outputs, whose `d_out` is the output itself.


# %% tags=["answer"]
class Scale(nn.Layer):
    def __init__(self, factors):
        self.factors = nn.Parameter(factors)

    def forward(self, x, rng=None):
        return x * self.factors.value, x

    def backward(self, d_out, x):
        self.factors.grad = (d_out * x).sum(axis=0)
        return d_out * self.factors.value


def half_squares():
    return 0.5 * np.sum(scale(x) ** 2)


scale = Scale(np.array([2.0, -1.0, 0.5]))
out, cache = scale.forward(x)
d_x = scale.backward(out, cache)
print(np.allclose(d_x, measure_gradient(half_squares, x)))
print(np.allclose(scale.factors.grad, measure_gradient(half_squares, scale.factors.value)))

# %% tags=["check"]
nn.check_gradients(scale)

# %% [markdown]
# **Exercise 4.** Why would a test with a single row miss a mean in place of the sum in `d_b1`? What
# slip could hide in a test where $W$ is a single number?

# %% [markdown] tags=["answer"]
# The mean of one number is its sum. A 1 by 1 matrix is its own transpose, so a forgotten `.T` would
# go unseen. With a larger square matrix that slip gives wrong numbers, and with any other shape it
# raises an error. So test with several rows, and with sizes that all differ.

# %% [markdown]
# The tasks `dense_backward`, `relu_backward` and `sequential_backward` of
# [the course](../docs/course.md) go with this lesson.
#
# ## Further reading
#
# - Rumelhart, Hinton and Williams,
#   [Learning representations by back-propagating errors](https://doi.org/10.1038/323533a0) (1986),
#   is the short paper that made the method known.
# - Baydin, Pearlmutter, Radul and Siskind, *Automatic Differentiation in Machine Learning: a
#   Survey* ([JMLR, 2018](http://jmlr.org/papers/v18/17-468.html)), explains how a program can
#   derive the backward pass for you.
