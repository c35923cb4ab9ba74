# %% [markdown]
# # 17. CatNN
#
# **The question.** A factorization machine knows about single categories and about pairs. But an
# airline might run late at one airport only on Fridays, and that is a fact about three categories
# at once. How do we let a model learn such things? And once it can learn almost anything, how do we
# stop it from learning each aircraft's few flights by heart?
#
# The answer to the first question is *CatNN*, the "categorical neural network". It is one of the
# two halves of DeepGBM, and also a useful model on its own.
#
# **This lesson assumes** the MLP of [lesson 12](12_backprop_by_hand.ipynb), the training loop of
# [lesson 14](14_optimisers.ipynb), and the embeddings and the FM of
# [lesson 16](16_embeddings_and_fms.ipynb). Its last comparison uses the standard error of
# [lesson 8](08_cross_validation.ipynb).

# %%
from itertools import product

import numpy as np
from matplotlib import pyplot as plt

import nn
from distill import CatNNClassifier, CatNNRegressor
from distill.catnn import catnn, deep
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import auc, rmse
from tinygbm_lab.data import load_films, load_flights
from tinygbm_lab.lessons import load_lesson, show_source

# %% [markdown]
# ## What pairs cannot say
#
# Take three switches $a$, $b$ and $c$, each of which is $+1$ or $-1$. Each switch is a field with
# two categories. Let the target be their product, $y = abc$, so that flipping any one switch flips
# the target. There are eight possible rows.

# %%
switches = np.array(list(product([-1, 1], repeat=3)))
y = switches.prod(axis=1)
print(" a  b  c   sum   y")
for (a, b, c), target in zip(switches, y, strict=True):
    print(f"{a:+} {b:+} {c:+}    {a + b + c:+}  {target:+}")

# %% [markdown]
# Fix any two switches. Two rows remain, one with $y = +1$ and one with $y = -1$. So no pair of
# switches tells us anything about the target, and neither does a single switch.
#
# That defeats every FM. Call its score $f$. The squared loss of a row is
# $\frac12 (f - y)^2 = \frac12 f^2 - fy + \frac12$, because $y^2 = 1$. Now $f$ is a sum of terms,
# each of which ignores at least one switch. Flipping that switch keeps the term and flips $y$, so
# over the eight rows, the term times $y$ cancels out. The mean of $fy$ is therefore 0, and the mean
# loss is at least $\frac12$. The best that an FM can do is to predict 0 everywhere.
#
# A hidden layer has no such limit. In the list above, the sums $-3, -1, 1, 3$ go with the targets
# $-1, 1, -1, 1$. That is a zigzag, and each ReLU can supply one bend of it. With $t = a + b + c$,
#
# $$
# \begin{aligned}
# y = -1 &+ \max(t + 3, 0) \\
# &- 2 \max(t + 1, 0) \\
# &+ 2 \max(t - 1, 0) .
# \end{aligned}
# $$
#
# The first ReLU starts a slope of $+1$ at $t = -3$. The second turns it into $-1$ at $t = -1$, and
# the third turns it back at $t = 1$. Try $t = 1$: it gives $-1 + 4 - 4 + 0 = -1$. So an MLP with
# three hidden neurons does what no FM can.

# %% tags=["check"]
t = switches.sum(axis=1)
zigzag = -1 + np.maximum(t + 3, 0) - 2 * np.maximum(t + 1, 0) + 2 * np.maximum(t - 1, 0)
assert np.array_equal(y, zigzag)

# %% [markdown]
# ## Two paths from one table
#
# An MLP wants one vector of numbers for each row, and a row has $d$ embeddings $v_1, \dots, v_d$ of
# dimension $k$. So we *concatenate* them: we lay them side by side, in one vector of $d \cdot k$
# numbers. From $(1, 2)$, $(3, 0)$ and $(-1, 1)$ we get $(1, 2, 3, 0, -1, 1)$. Adding them up would
# be shorter, but the MLP could then no longer tell which field had contributed what.
#
# Write $[\dots]$ for the concatenation, and $\mathcal N$ for an MLP with a single output. The *deep
# part* is $\mathcal N$ applied to the concatenation, and CatNN adds it to the FM's score:
#
# $$
# \begin{aligned}
# y_{Deep} &= \mathcal N([v_1, v_2, \dots, v_d]), \\
# y_{Cat} &= y_{FM} + y_{Deep} .
# \end{aligned}
# $$
#
# These are Eq. 3 and 4, in section 3.1 of the
# [DeepGBM paper](https://doi.org/10.1145/3292500.3330858); see also the
# [annotated paper](../docs/annotated-deepgbm.md#catnn). The design is older, and is known elsewhere
# as *DeepFM*. The result is a raw score, so for two classes a sigmoid turns it into a probability.
#
# ![One table feeds the pair term and an MLP](figures/catnn_two_paths.svg)
#
# Read the picture from the top. The ids go to the linear term, and to the embedding table. The
# vectors that come out of the table take two paths: to the pair term, and to the MLP. Three numbers
# arrive at the bottom, and are added. There is only one table, so whatever either path teaches an
# embedding is there for the other to use.
#
# Why keep the FM at all, if an MLP can do more? An MLP only adds and bends. It has to piece a
# product together from many bends, and learn each of them from data. The FM has the products built
# in, and leaves the MLP to learn what remains.
#
# ### The backward pass
#
# Follow the dashed arrows upwards. Let $\delta$ be the derivative of the loss $L$ with respect to
# $y_{Cat}$; the code calls it `d_out`. Raising any part of a sum raises the sum by as much, so each
# of the three parts receives that same $\delta$.
#
# Lesson 16 showed that the pair term's gradient for $v_i$ is $s - v_i$, where $s$ is the sum of the
# row's vectors. The MLP's backward pass gives a gradient for each of its $d \cdot k$ inputs.
# Concatenating only moved numbers about, so we cut that gradient back into $d$ pieces of length
# $k$, and the $i$-th piece belongs to $v_i$. Since $v_i$ reaches the loss along both paths, the
# chain rule adds the two:
#
# $$
# \frac{\partial L}{\partial v_i}
# = \delta \, (s - v_i) + \delta \, \frac{\partial y_{Deep}}{\partial v_i} .
# $$
#
# This rule is worth remembering: *where a value is used several times on the way forward, its
# gradients are added on the way back*. For a small example, let $u = x \cdot z + x$, where
# $z = 3x$. Here $x$ is used three times. As a factor of the product it gets the other factor, $z$.
# Through $z$ it gets $x \cdot 3$. As the last term it gets 1. The total is $6x + 1$, which is
# indeed the derivative of $3x^2 + x$.
#
# ## Building it
#
# We give the MLP one hidden layer, and keep all the parameters in a dictionary. The switches need
# six ids: 0 and 1 for the first, 2 and 3 for the second, and 4 and 5 for the third.

# %%
ids = (switches > 0) + np.array([0, 2, 4])
n_ids, n_fields, dim, n_hidden = 6, 3, 4, 16

rng = np.random.default_rng(0)
shapes = {
    "bias": (1,),
    "weights": (n_ids, 1),
    "table": (n_ids, dim),
    "W1": (n_fields * dim, n_hidden),
    "b1": (n_hidden,),
    "W2": (n_hidden, 1),
    "b2": (1,),
}
parameters = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}

# %% [markdown]
# The forward pass is lesson 16's, with three more lines for the deep part. The look-up has the
# shape (rows, fields, dim), so concatenating each row's vectors is just a `reshape`.


# %%
def catnn_forward(ids, p):
    linear_term = p["bias"] + p["weights"][ids].sum(axis=(1, 2))
    v = p["table"][ids]

    s = v.sum(axis=1)
    pair_term = 0.5 * ((s**2).sum(axis=1) - (v**2).sum(axis=(1, 2)))

    side_by_side = v.reshape(len(ids), -1)
    hidden = np.maximum(side_by_side @ p["W1"] + p["b1"], 0)
    deep_part = (hidden @ p["W2"] + p["b2"])[:, 0]

    return linear_term + pair_term + deep_part, (ids, v, s, side_by_side, hidden)


# %% [markdown]
# The backward pass goes through the MLP from its last layer to its first, as in lesson 12. One
# thing is new. There, the MLP's input was data, which nobody can change. Here the input is learnt,
# so we carry the gradient one step further, and into the table.


# %%
def catnn_backward(d_out, cache, p):
    ids, v, s, side_by_side, hidden = cache
    grads = {name: np.zeros_like(value) for name, value in p.items()}

    grads["bias"] += d_out.sum()
    np.add.at(grads["weights"], ids, d_out[:, None, None])

    grads["W2"] = hidden.T @ d_out[:, None]
    grads["b2"] += d_out.sum()
    d_before_relu = (d_out[:, None] @ p["W2"].T) * (hidden > 0)
    grads["W1"] = side_by_side.T @ d_before_relu
    grads["b1"] = d_before_relu.sum(axis=0)

    from_deep = (d_before_relu @ p["W1"].T).reshape(v.shape)
    from_pairs = d_out[:, None, None] * (s[:, None, :] - v)
    np.add.at(grads["table"], ids, from_pairs + from_deep)  # the two paths meet
    return grads


# %% [markdown]
# To compare, we build the library's `catnn` with the same sizes, and copy our parameters into it.
# Both then get the same made-up `d_out`. A table's gradient is an `nn.RowGradient`, which lists
# only the lines that were used, so we spread it out with `to_dense`.

# %%
network = catnn(n_ids, n_fields, dim, [n_hidden], rng).astype(np.float64)
first_layer, _, last_layer = network.terms[1].layers[1].layers  # the MLP: Dense, ReLU, Dense
theirs = {
    "bias": network.linear.bias,
    "weights": network.linear.weights.table,
    "table": network.embedding.table,
    "W1": first_layer.weight,
    "b1": first_layer.bias,
    "W2": last_layer.weight,
    "b2": last_layer.bias,
}
for name, parameter in theirs.items():
    parameter.value[:] = parameters[name]

d_out = rng.normal(size=len(ids))
scores, cache = catnn_forward(ids, parameters)
grads = catnn_backward(d_out, cache, parameters)
their_scores, their_cache = network.forward(nn.Bags.of(ids))
network.backward(d_out, their_cache)

differences = {"scores": scores - their_scores}
for name, parameter in theirs.items():
    their_grad = parameter.grad
    if isinstance(their_grad, nn.RowGradient):
        their_grad = their_grad.to_dense(shapes[name])
    differences[f"d_{name}"] = grads[name] - their_grad
for name, difference in differences.items():
    print(f"{name:10} largest difference {np.abs(difference).max():.0e}")

# %% tags=["check"]
assert all(np.abs(difference).max() < 1e-10 for difference in differences.values())

# %% [markdown]
# The scores and all seven gradients agree, up to rounding. Can our network learn the switches? We
# train it by plain gradient descent on the mean squared loss, whose `d_out` is each row's error
# over the number of rows. The library's FM gets the same task.

# %%
for _ in range(1000):
    scores, cache = catnn_forward(ids, parameters)
    grads = catnn_backward((scores - y) / len(y), cache, parameters)
    for name in parameters:
        parameters[name] -= 0.1 * grads[name]
our_loss = 0.5 * np.mean((scores - y) ** 2)

objective = nn.MeanLoss(nn.FM(n_ids, dim, rng, scale=0.3), nn.SquaredLoss())
optimizer = nn.SGD(0.1)
for _ in range(1000):
    fm_loss = nn.train_epoch(objective, nn.Batch(nn.Bags.of(ids), y), optimizer, 8, rng)
print(f"loss of the FM: {fm_loss:.3f}; loss of our CatNN: {our_loss:.3f}")

# %% tags=["check"]
assert 0.499 < fm_loss < 0.51 and our_loss < 0.001

# %% [markdown]
# The FM stops at the $\frac12$ that we derived, and CatNN fits all eight rows.
#
# ## Holding back rare ids
#
# That power has a price. An aircraft that occurs in two training rows has a whole vector to itself,
# with which the network can recognise those two flights and recite their targets. This lowers the
# training loss, and tells us nothing about the aircraft's next flight.
#
# We would like an id to stay near zero until enough rows speak for it. So for each id we add a
# *penalty*, $\frac12 \lambda \lVert v \rVert^2$, to the loss summed over all the rows. The number
# $\lambda$ is its strength. This is called a *prior* on the ids, because it states what we believe
# prior to seeing any data: that an id probably has little effect. (Lesson 7's prior, $\bar y$, was
# such a belief too.) The usual name for this penalty is *L2 regularisation*.
#
# To see what it does, take the simplest case. An id has a single weight $w$, and $n$ rows whose
# targets $y_1, \dots, y_n$ add up to $T$. We minimise
#
# $$
# \sum_{r=1}^n \tfrac12 (w - y_r)^2 + \tfrac12 \lambda w^2 .
# $$
#
# The derivative is $nw - T + \lambda w$. Setting it to zero gives
#
# $$
# w = \frac{T}{n + \lambda} = \frac{n}{n + \lambda} \cdot \frac{T}{n} .
# $$
#
# This is the shrinking of [lesson 7](07_categories_and_leakage.ipynb), with $\lambda$ for its $m$
# and a prior of 0. It is as if $\lambda$ extra rows had voted for zero. With $\lambda = 300$, an
# aircraft with 3 rows keeps about 1% of its mean, and an airline with 2,700 rows keeps 90%. One
# penalty treats both sensibly, because the rows' pull grows with their number and the penalty does
# not.
#
# In training, the penalty adds $\lambda v$ to the gradient of $v$. But a step touches only the ids
# of its batch. So each time that an id with $n$ rows is looked up, it pays $1/n$ of its penalty,
# which over an epoch comes to the whole. The prior is this library's addition; the paper has none.
#
# ## The library's code
#
# CatNN needs no class of its own. It is an `nn.FM` with a second term, in which `Flatten` does our
# `reshape`. `pairs` is the pair term of lesson 16. Pass over `dropout` and `batch_norm`, which are
# from lesson 15, and are off by default. The backward pass loops over the terms, and adds up their
# gradients as we did.

# %%
show_source(deep, catnn, nn.FM.backward)

# %% [markdown]
# The prior is applied by `train_epoch`, between the backward pass and the optimiser's step. Below,
# `counts` is each id's $n$. And `uses` is how often the batch looked the id up, divided by the
# batch's size, because the batch's loss is a mean and not a sum.

# %%
show_source(nn.IdPrior.add_gradient)

# %% [markdown]
# ## On real data
#
# `CatNNClassifier` wraps the network as an estimator. It numbers the categories, and holds out
# validation rows for early stopping. CatNN reads only ids, so the estimator cuts each column of
# numbers into 32 bins, as in [lesson 2](02_bins_and_histograms.ipynb), and treats each bin as a
# category. Its `id_prior` sets $\lambda$, counted in rows that vote for zero.
#
# We predict whether a flight is late, again in a shuffled test. First, how rare are the aircraft?

# %%
X, late, _ = load_flights(40_000)
X_train, late_train = X[::2], late[::2]
X_test, late_test = X[1::2], late[1::2]

rows_per_aircraft = X_train["tailnum"].value_counts()
print(f"{len(rows_per_aircraft)} aircraft; the median has {rows_per_aircraft.median():.0f} rows")

# %% tags=["check"]
assert len(rows_per_aircraft) > 2000 and rows_per_aircraft.median() <= 6

# %% [markdown]
# There are thousands, and most have only a handful of rows. We train with three strengths of the
# prior. `patience=None` lets the training run for all eight epochs, so that we can watch the harm.
# `refit=False` skips the refit of lesson 5, and `history_` is a table of what was measured after
# each epoch.

# %%
curves = {}
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for prior in (0, 300, 3000):
    model = CatNNClassifier(id_prior=prior, epochs=8, patience=None, refit=False)
    curves[prior] = model.fit(X_train, late_train).history_.set_index("step")
    left.plot(curves[prior]["train_loss"], label=f"id_prior={prior}")
    right.plot(curves[prior]["valid_score"])
left.set(xlabel="epoch", ylabel="training log loss")
right.set(xlabel="epoch", ylabel="validation AUC")
left.legend()
# Plot: Without a prior, the training loss plunges, and the validation AUC falls after the first
# epochs. The stronger the prior, the flatter both curves are.
plt.show()

# %% tags=["check"]
assert curves[0]["train_loss"][8] < curves[300]["train_loss"][8] - 0.1
assert curves[0]["valid_score"].idxmax() <= 2
assert curves[3000]["valid_score"][8] > curves[300]["valid_score"][8] > curves[0]["valid_score"][8]
assert all(curve["valid_score"][8] < curve["valid_score"].max() for curve in curves.values())

# %% [markdown]
# Without the prior, the training loss plunges while the validation AUC is past its best after an
# epoch or two. That is learning by heart. The stronger the prior, the less is lost. Yet none of the
# three is at its best in the last epoch. The prior slows overfitting, but does not end it: for one
# thing, the MLP's weights bear no penalty, and can grow to magnify small vectors. Notice too that
# the three peaks are about equally high, so stopping at the right epoch matters most here. The
# default is a prior of 300 together with early stopping.
#
# What does each part earn? The parameter `architecture` leaves parts out, and we add the boosted
# trees of [lesson 5](05_boosting.ipynb) as a yardstick.


# %%
def score_on_test_rows(model):
    model.fit(X_train, late_train)
    return auc(late_test, model.predict_proba(X_test)[:, 1])


models = {
    "linear": CatNNClassifier(architecture="linear", refit=False),
    "FM": CatNNClassifier(architecture="fm", refit=False),
    "CatNN": CatNNClassifier(refit=False),
    "GBDT": GBDTClassifier(n_estimators=200, n_combinations=0, refit=False),
}
aucs = {name: score_on_test_rows(model) for name, model in models.items()}
for name, score in aucs.items():
    print(f"{name:7} test AUC {score:.3f}")

# %% tags=["check"]
assert abs(aucs["CatNN"] - aucs["FM"]) < 0.01 and abs(aucs["CatNN"] - aucs["linear"]) < 0.02
assert aucs["GBDT"] > aucs["CatNN"] + 0.005

# %% [markdown]
# The three networks are close together, and the trees beat them all. Being able to express an
# interaction of three fields is one thing, and having enough rows to find it is another. Moreover,
# lateness depends much on numbers, such as the hour and the weather, and bins treated as categories
# lose their order. A tree can say "after five o'clock" with one split, whereas CatNN must learn
# each evening bin separately. This weakness is the reason for DeepGBM's other half, which learns
# about numbers from trees.
#
# ### Where embeddings win
#
# So far the embeddings have not earned their keep. Their home is a table in which the ids are all
# that there is. Here are 100,000 ratings from the site MovieLens, of which we keep only who rated
# what. A user rates a film once, so every test row is a pair that has never been seen.

# %%
ratings, stars = load_films()
ids = ratings[["user", "film"]]
print(ids.nunique().to_dict())
ids.assign(stars=stars).head(3)

# %% [markdown]
# A film's few ratings say much more about it than an aircraft's few flights did, so a prior of 300
# rows would be far too strong. We let validation rows choose it, for the linear model and for the
# FM. The trees get the target statistics of lesson 7, at their defaults.


# %%
def with_best_prior(architecture):
    def network(prior):
        return CatNNRegressor(architecture=architecture, embedding_dim=20, id_prior=prior)

    def validation_error(prior):
        model = network(prior).set_params(refit=False).fit(ids[:70_000], stars[:70_000])
        return rmse(stars[70_000:80_000], model.predict(ids[70_000:80_000]))

    return network(min([1, 3, 10, 30], key=validation_error))


lesson8 = load_lesson("cross_validation")
rivals = {"GBDT": GBDTRegressor(), "linear": with_best_prior("linear"), "FM": with_best_prior("fm")}
losses, gaps = {}, {}
for name, model in rivals.items():
    model.fit(ids[:80_000], stars[:80_000])
    losses[name] = (model.predict(ids[80_000:]) - stars[80_000:]) ** 2
    gaps[name] = lesson8.mean_and_error(losses[name] - losses["GBDT"])
    print(f"{name:6} test RMSE {np.sqrt(losses[name].mean()):.3f}", end="; ")
    print("squared error, less the GBDT's: {:+.4f} ± {:.4f}".format(*gaps[name]))

# %% tags=["check"]
assert gaps["FM"][0] < -2 * gaps["FM"][1] and gaps["linear"][0] > -2 * gaps["linear"][1]

# %% [markdown]
# Now the order is reversed. The trees know a user only by a mean and a count, so they learn that
# some users are generous and some films are good. The linear model knows as much, and does about as
# well. Only the FM can learn *who likes what*, and it is ahead by about three standard errors.
#
# The lead is real, and it is small. Most of a rating is noise, so even 0.006 of a star counts.
# [Lesson 22](22_gbcent.ipynb) gains some more.
#
# ## Summary
#
# - An FM cannot express an interaction of three fields, but an MLP on the concatenated embeddings
#   can. CatNN, or DeepFM, is the sum of the two.
# - Both read one table, so an embedding's gradient is the sum of the gradients of two paths.
# - A prior on the ids holds rare ones near zero and leaves common ones almost free. It works
#   together with early stopping, and does not replace it.
# - CatNN reads numbers only as unordered bins, and on the flights it loses to trees. On film
#   ratings, where the pair of ids is what matters, embeddings beat trees.
#
# ## Exercises
#
# **Exercise 1.** Take one switch away. Find embeddings of dimension 1 with which an FM gives the
# product of the other two.

# %% [markdown] tags=["answer"]
# In both fields, give "on" the embedding $+1$ and "off" the embedding $-1$. Set the bias and the
# weights to zero. The only pair's inner product is then $ab$.

# %% [markdown]
# **Exercise 2.** A CatNN has 20 fields, 8,000 ids, embeddings of dimension 8, and one hidden layer
# of 32 neurons. How many parameters has it, and where are most of them?

# %% [markdown] tags=["answer"]
# The table has $8{,}000 \cdot 8 = 64{,}000$, and the linear term has 8,001. The MLP has 160 inputs,
# so its first layer has $160 \cdot 32 + 32 = 5{,}152$ and its second has 33. The pair term has none
# of its own. That makes 77,186, of which over nine tenths belong to single ids. This is why the
# prior is aimed at them.

# %% tags=["answer"]
large = catnn(n_ids=8000, n_fields=20, dim=8, hidden=[32], rng=rng)
for name, parameter in large.parameters().items():
    print(f"{parameter.value.size:6} {name}")

# %% tags=["check"]
assert sum(parameter.value.size for parameter in large.parameters().values()) == 77_186

# %% [markdown]
# **Exercise 3.** Suppose that an id paid its whole penalty, and not $1/n$ of it, every time that it
# was looked up. What would $w$ be in the simplest case above?

# %% [markdown] tags=["answer"]
# The penalty would be paid $n$ times, so the derivative would be $nw - T + n \lambda w$, which is
# zero at the mean $T / n$ over $1 + \lambda$. The shrinking no longer depends on $n$. An airline
# with thousands of rows would be shrunk just as much as an aircraft with one, which defeats the
# purpose.

# %% [markdown]
# **Exercise 4.** To an embedding, bin 7 is no nearer to bin 8 than to bin 30. What does that mean
# for the number of bins? Try 2, 8 and 255.

# %% [markdown] tags=["answer"]
# With 2 bins, most of what a number says is thrown away. With 255, each bin has few rows and can
# borrow nothing from its neighbours, so it becomes one more rare id. The best lies in between.

# %% tags=["answer"]
auc_by_bins = {}
for n_bins in (2, 8, 255):
    auc_by_bins[n_bins] = score_on_test_rows(CatNNClassifier(n_bins=n_bins, refit=False))
    print(f"{n_bins:3} bins: test AUC {auc_by_bins[n_bins]:.3f}")

# %% tags=["check"]
assert auc_by_bins[8] > max(auc_by_bins[2], auc_by_bins[255])

# %% [markdown]
# The task `cross_layer`, in assignment 4 of [the course](../docs/course.md), goes with this lesson.
#
# ## Further reading
#
# - Guo, Tang, Ye, Li and He, *DeepFM: A Factorization-Machine based Neural Network for CTR
#   Prediction* ([2017](https://arxiv.org/abs/1703.04247)), is the source of the design. CTR is the
#   click-through rate: the chance that a user clicks on what is shown.
# - Cheng and others, *Wide & Deep Learning for Recommender Systems* (2016), joins a linear model to
#   an MLP, with no pair term.
# - Wang and others, *Deep & Cross Network for Ad Click Predictions* (2017), builds products of many
#   fields into its layers.
