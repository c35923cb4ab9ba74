# %% [markdown]
# # 20. DeepGBM
#
# **The question.** We have two networks with opposite strengths. CatNN is good with categories, and
# clumsy with numbers. GBDT2NN has learnt from trees how to handle numbers, but so far it only
# copies its teacher. How do we train the two as one model? And can a student ever do better than
# the teacher that it imitates?
#
# The joined model is *DeepGBM*, and this lesson follows section 3.3.1 of
# [its paper](https://doi.org/10.1145/3292500.3330858). The training is called *offline*, because it
# has the whole table at hand, and may pass over it many times. The next lesson goes online.
#
# **This lesson assumes** the log loss of [lesson 5](05_boosting.ipynb), the CatNN of
# [lesson 17](17_catnn.ipynb), and the leaf embeddings and students of
# [lesson 19](19_leaf_embeddings_and_groups.ipynb). One comparison uses the standard error of
# [lesson 8](08_cross_validation.ipynb).

# %%
import copy

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import nn
from distill import DeepGBMClassifier, DeepGBMRegressor
from distill.catnn import catnn
from distill.deepgbm import DeepGBMInput, DeepGBMNetwork, OfflineBatch, OfflineLoss
from distill.fit import fit_deepgbm
from distill.gbdt2nn import GBDT2NN, GroupNetwork
from distill.inputs import Inputs, standardised
from distill.leaf_embedding import embed_rows, fit_leaf_embedding
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import auc, rmse
from tinygbm_lab.data import load_flights, load_houses
from tinygbm_lab.lessons import load_lesson, show_source

# %% [markdown]
# ## The whole model
#
# ![DeepGBM, with the shape of each array and both gradients](figures/deepgbm.svg)
#
# Follow the solid arrows from the top. The brackets in a box give the shape of its array. Every
# part comes from an earlier lesson, and the training takes five steps:
#
# 1. Train a GBDT, the *teacher*, on the left. Trees need numbers, so it gets the categories encoded
#    as in [lesson 7](07_categories_and_leakage.ipynb).
# 2. Deal its trees into groups.
# 3. For each group, learn the leaf embeddings $G$ and their read-out. Compute every training row's
#    $G$, which from now on stays fixed.
# 4. Build an untrained student for each group, in the middle, and an untrained CatNN, on the right.
# 5. Train the students and CatNN together.
#
# Only the last step is new. It has two losses, in red boxes. The *embedding loss* asks the students
# to copy the teacher. The *task's loss* asks the whole model to predict the true target. When the
# training is over, a prediction uses the middle and the right, and no trees.
#
# ### On paper
#
# The two networks each give a raw score, and DeepGBM adds them up with two weights, $w_1$ and
# $w_2$. The weights are learnt too, so that the model can find out how far to trust each network.
# (They have nothing to do with the read-out of lesson 19, though the paper calls its weights $w$
# and $w_0$. To keep the two apart, this lesson writes $r$ and $r_0$ for the read-out's.)
#
# Take one late flight, so $y = 1$. Say that GBDT2NN gives 1 and CatNN gives $-2$, with $w_1 = 1$
# and $w_2 = 0.5$. The raw score is $1 \times 1 + 0.5 \times (-2) = 0$, and its sigmoid is
# $\hat y = 0.5$. In lesson 5 we found that the log loss has the derivative $\hat y - y$ with
# respect to the raw score. Here that is $-0.5$: a higher score would have been better.
#
# The derivative of a product with respect to one factor is the other factor. So each of the four
# numbers gets $-0.5$ times its partner:
#
# | number | its partner | its gradient | a step of descent makes it |
# | --- | --- | --- | --- |
# | $w_1$ | 1 | −0.5 | larger |
# | $w_2$ | −2 | 1 | smaller |
# | GBDT2NN's output | 1 | −0.5 | larger |
# | CatNN's output | 0.5 | −0.25 | larger |
#
# GBDT2NN was right about this flight, and gains trust. CatNN was wrong, and loses some. Both are
# also told to raise their outputs, each in proportion to its say in the result.


# %% tags=["check"]
def loss_on_paper(numbers):
    w1, w2, y_trees, y_cat = numbers
    return np.log1p(np.exp(-(w1 * y_trees + w2 * y_cat)))


on_paper = np.array([1, 0.5, 1, -2])
for nudge, slope in zip(1e-6 * np.eye(4), [-0.5, 1, -0.5, -0.25], strict=True):
    rise = loss_on_paper(on_paper + nudge) - loss_on_paper(on_paper - nudge)
    assert np.isclose(rise / 2e-6, slope)

# %% [markdown]
# ## The equations
#
# With $\sigma$ for the sigmoid, the prediction is Eq. 13:
#
# $$\hat y = \sigma\big(w_1\, y_{\text{GBDT2NN}} + w_2\, y_{Cat}\big) .$$
#
# The paper writes $\sigma'$, which is no derivative. It stands for whichever function suits the
# task: the sigmoid for two classes, and no function at all when the target is a number.
#
# As in lesson 19, $\mathcal L''$ is the task's loss, and $\mathcal L^{\mathbb T_j}$ is the
# embedding loss of group $j$, out of $k$ groups. The training minimises a mixture of them (Eq. 14):
#
# $$
# \mathcal L_{\text{offline}} = \alpha\, \mathcal L''(\hat y, y)
# + \beta \sum_{j=1}^k \mathcal L^{\mathbb T_j} .
# $$
#
# The numbers $\alpha$ and $\beta$ are not learnt. We choose $\beta$ between 0 and 1, and set
# $\alpha = 1 - \beta$. The paper starts at $\beta = 1$, and on its own table of flights, which is
# far larger than ours, multiplies it by 0.7 after every two epochs. So the students first only
# copy, and then turn more and more to the true targets. Copying brings them to a good place, which
# gradient descent alone might not find. From there, the targets can correct the teacher's mistakes.
# That is how a student might pass it.
#
# ### The two gradients
#
# Take a batch of $n$ rows, and one group. Call the student's guess at a row's embedding $\hat G$.
# The read-out has the weights $r$ and the bias $r_0$. We go backwards, along the dashed arrows of
# the picture.
#
# 1. The raw score gets $\delta = \alpha (\hat y - y) / n$. The $n$ is there because the loss is a
#    mean over the rows.
# 2. As on paper, CatNN's output gets $w_2 \delta$, and GBDT2NN's gets $w_1 \delta$. The weight
#    $w_1$ gets $\delta\, y_{\text{GBDT2NN}}$, summed over the rows, and likewise for $w_2$.
# 3. The read-out computes $r \cdot \hat G + r_0$, so it passes $w_1 \delta\, r$ on to the guess.
# 4. The embedding loss also uses the guess. Along the dotted arrow, it sends
#    $\beta (\hat G - G) / n$.
#
# Where a value is used twice, its gradients add up, as in lesson 17:
#
# $$
# \frac{\partial \mathcal L_{\text{offline}}}{\partial \hat G}
# = w_1 \delta\, r + \frac{\beta}{n} (\hat G - G) .
# $$
#
# The student's ordinary backward pass takes it from there. Notice that only the dashed arrows reach
# CatNN. While $\beta = 1$, and so $\alpha = 0$, it learns nothing.
#
# ## Building it
#
# ### Steps 1 to 4: the parts
#
# To keep it small, the teacher gets only the numeric columns, and all its trees make one group.
# CatNN gets three columns of categories, whose values we number in one sequence of ids. The test is
# a shuffled one.

# %%
X, late, _ = load_flights(30_000)
y_train, y_test = late[::2], late[1::2]

numbers = X.select_dtypes("number").to_numpy(float)
x_train, x_test = numbers[::2], numbers[1::2]

names = [column + "=" + X[column].astype(str) for column in ("carrier", "origin", "dest")]
all_ids, id_names = pd.factorize(np.concatenate(names))
ids = all_ids.reshape(3, -1).T  # (rows, fields)
ids_train, ids_test = ids[::2], ids[1::2]

teacher = GBDTClassifier(n_estimators=60, num_leaves=15, early_stopping_rounds=None)
forest = teacher.fit(x_train, y_train).model_.forest
teacher_auc = auc(y_test, teacher.predict_proba(x_test)[:, 1])
print(f"the teacher's test AUC: {teacher_auc:.3f}")

# %% [markdown]
# We built each of the other parts by hand before, so now we take the library's. The student is the
# `body` of a `GroupNetwork`, and its read-out starts as the one that Eq. 9 learnt. `start` is the
# booster's starting score, which belongs to no tree. The pair $(w_1, w_2)$ goes into an
# `nn.Parameter`, so that the optimiser can move it. The code calls this pair `w`, and $r$ stays
# inside `readout`.

# %%
rng = np.random.default_rng(0)
embedding, _ = fit_leaf_embedding(forest, x_train, nn.LogisticLoss(), 1.0, dim=4, rng=rng)
G_train = embed_rows(embedding, forest, x_train)

first_readout = copy.deepcopy(embedding.readout)  # for an experiment further on

inputs = Inputs(standardised(x_train), np.arange(x_train.shape[1]))
group = GroupNetwork(inputs, (64, 32), embedding.readout, dropout=0, rng=rng)
student, readout = group.body, group.readout
start = float(forest.start[0])

cat_network = catnn(len(id_names), n_fields=3, dim=4, hidden=[16], rng=rng)
w = nn.Parameter(np.array([1, 0.5], np.float32))

# %% [markdown]
# ### Step 5: the joint training
#
# The forward pass is Eq. 13. It keeps everything that the backward pass will need. The backward
# pass is our list of four steps. As always, a layer's `backward` stores the gradients of its own
# parameters, and returns the gradient of its input.


# %%
def forward(x, ids):
    guess, student_cache = student.forward(x)
    y_group, readout_cache = readout.forward(guess)
    y_trees = start + y_group[:, 0]
    y_cat, cat_cache = cat_network.forward(nn.Bags.of(ids))

    w1, w2 = w.value
    y_hat = 1 / (1 + np.exp(-(w1 * y_trees + w2 * y_cat)))
    return y_hat, (guess, y_trees, y_cat, student_cache, readout_cache, cat_cache)


def backward(y_hat, cache, y, G, beta):
    guess, y_trees, y_cat, student_cache, readout_cache, cat_cache = cache
    w1, w2 = w.value
    alpha = 1 - beta
    n = len(y)

    delta = alpha * (y_hat - y) / n
    w.grad = np.array([delta @ y_trees, delta @ y_cat])
    cat_network.backward(w2 * delta, cat_cache)

    from_task = readout.backward(w1 * delta[:, None], readout_cache)
    from_teacher = beta * (guess - G) / n
    student.backward(from_task + from_teacher, student_cache)  # the two paths meet


# %% [markdown]
# Before we train, let us check. We put copies of our parts into the library's `DeepGBMNetwork`, and
# give both the same 100 rows. The library expects a weight for each row, which we set to 1, and an
# axis for the groups in $G$.

# %%
network = DeepGBMNetwork(GBDT2NN([group], start), cat_network, w2=0.5)
network.w = w
parameters = network.parameters()  # all of ours, by name
twin = OfflineLoss(copy.deepcopy(network), nn.LogisticLoss(), beta=0.7)

x, some_ids, y, G = x_train[:100], ids_train[:100], y_train[:100], G_train[:100]
backward(*forward(x, some_ids), y, G, beta=0.7)

batch = OfflineBatch(DeepGBMInput(x, nn.Bags.of(some_ids)), y, np.ones(100), G[:, None, :])
_, twin_cache = twin.forward(batch)
twin.backward(1.0, twin_cache)


def dense_gradient(parameter):
    if isinstance(parameter.grad, nn.RowGradient):
        return parameter.grad.to_dense(parameter.value.shape)
    return parameter.grad


differences = []
for name, theirs in twin.parameters().items():
    differences.append(np.abs(dense_gradient(parameters[name]) - dense_gradient(theirs)).max())
print(f"{len(differences)} gradients; the largest difference is {max(differences):.0e}")

# %% tags=["check"]
assert max(differences) < 1e-5
assert all(np.abs(dense_gradient(parameter)).max() > 1e-5 for parameter in parameters.values())

# %% [markdown]
# They agree, up to rounding. The training loop is that of lesson 14, with one more line for
# $\beta$. After each epoch we note the test AUC. We only watch it, and choose nothing by it.

# %%
optimiser = nn.AdamW(2e-3)
curve = []
for epoch in range(12):
    beta = 0.7 ** (epoch // 2)
    for rows in np.array_split(rng.permutation(len(y_train)), 100):
        y_hat, cache = forward(x_train[rows], ids_train[rows])
        backward(y_hat, cache, y_train[rows], G_train[rows], beta)
        optimiser.step(parameters)
    curve.append(auc(y_test, forward(x_test, ids_test)[0]))

figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
ax.plot(range(1, 13), curve, marker=".", label="our DeepGBM")
ax.axhline(teacher_auc, color="grey", linestyle="--", label="its teacher")
ax.axvspan(0.5, 2.5, color="0.92", label="β = 1: only copying")
ax.set(xlabel="epoch", ylabel="test AUC")
ax.legend()
# Plot: Our small DeepGBM's test AUC climbs over the first epochs, and levels off a little below its
# teacher's.
plt.show()

# %% tags=["check"]
assert max(curve[:2]) < min(curve[4:]) - 0.005
assert teacher_auc - 0.015 < curve[-1] < teacher_auc

# %% [markdown]
# The model climbs quickly, and levels off a little below its teacher. It has come close, but it has
# not passed it, although CatNN knows the airline and the airports and this teacher does not. The
# student's imitation is imperfect, as in lesson 19, and this one has no ramps. What CatNN adds
# makes up for only a part of that shortfall, as exercise 3 shows.
#
# ### Rows that we make up
#
# Why is the imitation imperfect? The student sees the teacher only at the training rows. Between
# them it must guess, and a network guesses differently from trees.
#
# But look at Eq. 10 again: it has no $y$ in it. Any row at all has leaves, and so has a $G$. We can
# therefore invent rows, ask the trees about them, and give the student as many as we like. They
# should look like real ones, or the student would spend its effort where no flight ever is. So we
# copy a real row, and swap each of its cells, with a chance of one in ten, for that of another row.


# %%
def made_up(x, n_rows, rng):
    copies = x[rng.integers(len(x), size=n_rows)]
    donors = rng.integers(len(x), size=copies.shape)  # a row for each cell
    their_cells = x[donors, np.arange(x.shape[1])]
    return np.where(rng.random(copies.shape) < 0.1, their_cells, copies)


# %% [markdown]
# The gain is easiest to see when real rows are few. We give a fresh student only 500 of them, and
# train it on Eq. 10 alone. Another gets the same number of steps, on rows made up from those 500.
# On the test rows, we then measure the share of the trees' variance that each has missed. That is 1
# minus the fidelity of lesson 19, after the imitation has been shifted and stretched to fit as well
# as it can. `np.corrcoef` gives the correlation, whose square is that fidelity.


# %%
def missed_share(draw_rows):
    rng = np.random.default_rng(1)
    pupil = GroupNetwork(inputs, (64, 32), first_readout, dropout=0, rng=rng)
    optimiser = nn.AdamW(3e-3)
    for _ in range(1000):
        x = draw_rows(rng)
        guess, cache = pupil.body.forward(x)
        pupil.body.backward((guess - embed_rows(embedding, forest, x)) / len(x), cache)
        optimiser.step(pupil.body.parameters())
    of_trees = forest.scores(x_test)[0]
    return 1 - np.corrcoef(pupil(x_test), of_trees)[0, 1] ** 2


few = x_train[::30]
with_real = missed_share(lambda rng: few[rng.integers(len(few), size=128)])
with_made_up = missed_share(lambda rng: made_up(few, 128, rng))
print(f"missed: {with_real:.0%} with the real rows, {with_made_up:.0%} with made-up ones")

# %% tags=["check"]
assert len(few) == 500 and with_made_up < 0.75 * with_real

# %% [markdown]
# The second student is much closer to its teacher, from the very same 500 flights. The paper does
# not do this. The library does, and elsewhere it is known as data augmentation. In Eq. 14 it gives
# a made-up row the teacher's prediction as its $y$, and it uses fewer of them as $\beta$ shrinks.
#
# ## The library's code
#
# `fit_deepgbm` takes the same five steps, in the same order.

# %%
show_source(fit_deepgbm)

# %% [markdown]
# `settings` holds the sizes and the rates, and `run` has the random numbers and the progress bar.
# `scale` knows the task's loss, and standardises a target that is a number. Beyond our version:
#
# - The teacher sees every column, with the categories as numbers. In the paper's settings CatNN
#   does too, with the numbers cut into bins.
# - There are several groups, and their students get the ramps of lesson 19.
# - Each epoch draws some made-up rows from a stock, to go beside the real ones.
# - With more than two classes, every score is a vector, and a softmax takes the sigmoid's place.
# - `trainer.epochs` measures the validation loss after each epoch. It stops early, and puts back
#   the weights of the best epoch.
#
# The [annotated paper](../docs/annotated-deepgbm.md#offline-training) shows the code of Eq. 13 and
# 14, which is our `forward` and `backward`, split among the layers.
#
# ## On real data
#
# `DeepGBMClassifier` reads a table and calls `fit_deepgbm`. Its method `paper` gives the settings
# that the authors used on one of their data sets, and its defaults are the library's own. We train
# both on all the columns. `eval_set` names the validation rows, for which we now use our former
# test rows. They decide when the defaults stop, which flatters those a little.

# %%
train = (X[::2], y_train)
valid = (X[1::2], y_test)
published = DeepGBMClassifier.paper("automl-1", epochs=12).fit(*train, eval_set=valid)
defaults = DeepGBMClassifier().fit(*train, eval_set=valid)

figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
for colour, name, model in (("C0", "as published", published), ("C1", "the defaults", defaults)):
    epochs = model.history_.query("stage == 'network'")
    ax.plot(epochs["step"], epochs["valid_score"], colour, marker=".", label=name)
    its_teacher = model.stages_.loc["teacher", "AUC"]
    ax.axhline(its_teacher, color=colour, linestyle="--", label="its teacher")
ax.set(xlabel="epoch", ylabel="validation AUC")
ax.legend()
# Plot: Validation AUC by epoch. As published, it peaks and then falls. At the defaults it is higher
# throughout, and close to its own, stronger teacher.
plt.show()

# %% tags=["check"]
final_auc = defaults.stages_["AUC"]["whole model"]
assert final_auc > published.stages_["AUC"]["whole model"] + 0.01
assert abs(final_auc - defaults.stages_["AUC"]["teacher"]) < 0.015
published_curve = published.history_.query("stage == 'network'")["valid_score"]
assert published_curve.iloc[-1] < published_curve.max() - 0.01

# %% [markdown]
# As published, the score peaks and then falls. As $\beta$ shrinks, CatNN starts to learn the rare
# ids by heart, just as in lesson 17. The paper's tables have from 90,000 to 46 million rows, where
# this matters less, and ours has 15,000. The defaults are made for such sizes. They have a stronger
# teacher, ramps, and the prior on ids, and they do clearly better.
#
# Again the student ends close to its teacher. Passing it happens on some tables, but is no sure
# thing, as the [results page](../docs/deepgbm-results.md) shows. The real gain lies elsewhere: the
# student can go on learning.
#
# ### What is the teacher worth?
#
# If the student only draws level with the trees, why not train a network on the targets, and spare
# ourselves the teacher? The flights cannot settle that, since their noise drowns such differences.
# So we take 1,000 houses with 33 numbers each, and predict the logarithm of the price. On so few
# rows a network easily learns the wrong things.
#
# The teacher helps its student in two main ways, and we can turn each off. `beta=0` ends the
# imitation, and `n_ramps=0` withholds the ramps at its thresholds. With both off, the trees only
# choose the inputs and start the read-out, and we call that a plain network. We fit each with five
# seeds.

# %%
houses, price = load_houses(all_columns=True)
houses = houses.select_dtypes("number")
log_price = np.log(price)
small = {"teacher": GBDTRegressor(n_estimators=300, num_leaves=8), "epochs": 15, "refit": False}
helps = {
    "a plain network": {"beta": 0, "n_ramps": 0},
    "imitation only": {"n_ramps": 0},
    "ramps only": {"beta": 0},
    "both": {},
}

errors = pd.DataFrame()
for seed in range(5):
    for name, settings in helps.items():
        model = DeepGBMRegressor(**small, **settings, random_state=seed)
        model.fit(houses[:1000], log_price[:1000])
        errors.loc[seed, name] = rmse(log_price[1000:], model.predict(houses[1000:]))
    errors.loc[seed, "the teacher"] = rmse(log_price[1000:], model.teacher_.predict(houses[1000:]))

lesson8 = load_lesson("cross_validation")
gaps = {name: lesson8.mean_and_error(errors[name] - errors["both"]) for name in errors}
for name, (gap, error) in gaps.items():
    print(f"{name:16} test RMSE {errors[name].mean():.3f}; above both: {gap:+.4f} ± {error:.4f}")

# %% tags=["check"]
assert houses.shape[1] == 33
assert gaps["a plain network"][0] > max(
    5 * gaps["a plain network"][1], 0.07 * errors["both"].mean()
)
assert gaps["imitation only"][0] < gaps["a plain network"][0] - 0.003
assert abs(gaps["the teacher"][0]) < 0.004 and abs(gaps["ramps only"][0]) < 0.005

# %% [markdown]
# Here distillation pays. The plain network's error is over a tenth larger than DeepGBM's, and far
# beyond the seeds' noise. Imitation alone wins back about a third of that. The ramps alone win back
# most of it, so the teacher's best gift is to say *where* its thresholds are. With the ramps, what
# imitation adds is within the noise.
#
# And once more the student only ties with its teacher. Distillation does not beat the trees. It
# gives us a network that is as good as they are, which our plain network was not.
#
# ### Where is accuracy lost?
#
# `stages_` measures each step of the pipeline on the validation rows. Its `fidelity` is the squared
# correlation again, so a constant shift or factor counts as no error. The read-out's bias $r_0$ and
# the weight $w_1$ can make up for those.

# %%
print(defaults.stages_.round(3).to_string(na_rep="-"))

# %% tags=["check"]
fidelity = defaults.stages_["fidelity"]
assert fidelity["leaf embeddings"] > 0.97
assert fidelity.filter(like="group").max() < fidelity["leaf embeddings"]

# %% [markdown]
# The row `leaf embeddings` puts the true $G$ through the read-outs, and keeps nearly all of the
# teacher. Each `group` row compares one student with its own trees. One group alone is no
# prediction, so it has no loss and no AUC. As in lesson 19, the students lose the most.
#
# ### Inside one prediction
#
# `trace` returns the array behind each symbol of the paper. Here is one flight, from the groups'
# outputs to the chance of being late. You can check Eq. 13 with a calculator.

# %%
traced = defaults.trace(X[1:2])
for name in ("y_groups", "y_gbdt2nn", "y_cat", "w", "raw", "y_hat"):
    print(f"{name:10}", traced[name].round(3))

# %% tags=["check"]
assert np.allclose(traced["raw"], traced["w"] @ [traced["y_gbdt2nn"], traced["y_cat"]], atol=1e-5)
assert np.allclose(traced["y_hat"], defaults.predict_proba(X[1:2])[:, 1], atol=1e-5)

# %% [markdown]
# ## Summary
#
# - DeepGBM is a weighted sum of GBDT2NN and CatNN, with learnt weights (Eq. 13).
# - It is trained on the task's loss and the embedding loss together (Eq. 14). The weight $\beta$
#   moves the training from copying the teacher to predicting the target.
# - A student's guess gets a gradient from both losses. CatNN gets one from the task's loss only.
# - Imitating needs no targets, so the student can also learn from rows that we make up.
# - The trained model needs no trees. It is about as accurate as its teacher, and on a small table
#   clearly better than a network that had none.
#
# ## Exercises
#
# **Exercise 1.** The paper starts with $w_2 = 0$. What gradient does CatNN get then, even when
# $\alpha > 0$? How does it ever start to learn?

# %% [markdown] tags=["answer"]
# CatNN's output gets $w_2 \delta = 0$, so all its parameters get zero. But $w_2$ itself gets the
# sum of $\delta\, y_{Cat}$. CatNN's starting weights are random, so that sum is not quite zero.
# After one step, $w_2$ has left zero, and gradients begin to flow into CatNN.

# %% [markdown]
# **Exercise 2.** In the trace above, `y_gbdt2nn` is not the sum of `y_groups`. What is the
# difference? Compare it with the share of late flights.

# %% [markdown] tags=["answer"]
# It is the booster's starting score, which belongs to no group. That score is the log-odds of being
# late, so its sigmoid is the share of late flights among the training rows.

# %% tags=["answer"]
left_over = traced["y_gbdt2nn"][0] - traced["y_groups"].sum()
share = 1 / (1 + np.exp(-left_over))
print(f"difference {left_over:.3f}, its sigmoid {share:.3f}, late {y_train.mean():.3f}")

# %% tags=["check"]
assert abs(share - y_train.mean()) < 1e-3

# %% [markdown]
# **Exercise 3.** How much does CatNN add to our small model? Find out by setting $w_2$ to zero in
# the trained model.

# %% [markdown] tags=["answer"]
# Leaving out a part, to see what it was worth, is called an *ablation*.

# %% tags=["answer"]
w.value[1] = 0
without_catnn = auc(y_test, forward(x_test, ids_test)[0])
print(f"teacher {teacher_auc:.3f}, whole {curve[-1]:.3f}, without CatNN {without_catnn:.3f}")

# %% [markdown] tags=["answer"]
# Without CatNN the AUC drops by about 0.007. So the student alone falls short of its teacher, and
# CatNN wins back about half of the gap.
#
# Take care with such a quick ablation. The student was trained to work beside CatNN, so a drop
# might only show that it misses its partner. A stricter ablation trains the model again without the
# part, so that the rest can adapt. If you hold $w_2$ at zero all through our loop, the drop is
# nearly as large, so the airline and the airports do tell us something. The estimator trains
# without CatNN if you give it `variant="gbdt2nn"`.

# %% tags=["check"]
assert without_catnn < curve[-1] - 0.002
assert 0.25 < (curve[-1] - without_catnn) / (teacher_auc - without_catnn) < 0.75

# %% [markdown]
# **Exercise 4.** Suppose that we left out `from_teacher` by mistake. What would the student learn
# in the first two epochs? Would the falling loss of later epochs reveal the bug?

# %% [markdown] tags=["answer"]
# In the first two epochs $\alpha = 0$, so every gradient would be zero, and nothing would be
# learnt. Later the student would learn from the targets, as any MLP does. The task's loss would
# fall, and the model would look healthy, although it had never distilled anything. It takes a
# gradient test, as in [lesson 13](13_property_based_testing.ipynb), to catch such a bug.

# %% [markdown]
# The tasks `group_backward` and `deepgbm_backward`, in assignment 5 of
# [the course](../docs/course.md), go with this lesson. So does the build `student`, which is a
# small DeepGBM of your own.
#
# ## Further reading
#
# - Guolin Ke, Zhenhui Xu, Jia Zhang, Jiang Bian and Tie-Yan Liu,
#   [DeepGBM](https://doi.org/10.1145/3292500.3330858): *A Deep Learning Framework Distilled by GBDT
#   for Online Prediction Tasks* (2019). Section 4.2 has the offline experiments, and appendix A.2
#   the schedule of $\beta$.
# - Adriana Romero and others, [FitNets: Hints for Thin Deep Nets](https://arxiv.org/abs/1412.6550)
#   (2015), also trains a layer inside the student to match a vector from its teacher.
