# %% [markdown]
# # 6. Boosting as descent
#
# **The question.** We built a booster by correcting errors. But why is it called *gradient*
# boosting? And the first practical booster, AdaBoost, has no gradients at all: it gives more weight
# to the rows that it got wrong. Is that another idea, or the same one?
#
# One picture answers both. A booster walks downhill on the loss, and each tree is one step. You
# will meet the same walk again in the lessons on networks.
#
# **This lesson assumes** the leaf weight of [lesson 3](03_one_split_one_tree.ipynb), and the loop
# of [lesson 5](05_boosting.ipynb).

# %%
import numpy as np
from matplotlib import pyplot as plt

from tinygbm.bin import fit_bins, to_bins
from tinygbm.boost import boost
from tinygbm.split import Rules
from tinygbm.tabular import auc, log_loss
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import load_lesson, show_source

# %% [markdown]
# ## Walking downhill
#
# Say that a loss depends on one number $s$, and has the slope $g$ there. If $g$ is positive, a
# smaller $s$ is better, and if it is negative, a larger one. So we take a small step against the
# slope, from $s$ to $s - \eta g$, and then look again. This is *gradient descent*, and $\eta$ is
# its learning rate.
#
# Our training loss depends on many numbers: one score for each row. Nothing stops us from treating
# each of them in this way. Take the four rows of lesson 5, with the targets 1, 2, 6 and 7, and all
# scores at 4. Their gradients are $3, 2, -2, -3$. A step with $\eta = 1$ moves the scores to 1, 2,
# 6 and 7, and the loss is zero.
#
# That is perfect, and useless. We have moved four scores, and have no idea what to do for a fifth
# row. What we want to improve is a *function*, which gives a score for every $x$. The gradients
# only say how it should move at four places.
#
# ![Each row wishes for a step, and a tree grants it roughly](figures/descent.svg)
#
# So we look for a simple function that is near $-g$ at the training rows, and take that as our
# step. The picture's stump moves the left rows by $-2.5$ and the right ones by $+2.5$. No row gets
# quite the step that it wished for. In return the step is defined everywhere, and a new row moves
# with its neighbours. Since the thing that walks is a function, this is called *gradient descent in
# function space*. The wishes $-g$ are known as *pseudo-residuals*, because under the squared loss
# they are the *residuals* $y - s$.
#
# ### Does a rough step still go downhill?
#
# Let the tree $f$ move row $i$ by $\eta f_i$. For a small $\eta$, the loss changes by the slopes
# times the moves, $\eta \sum_i g_i f_i$. If each leaf holds the mean of its rows' $-g$, which is
# $-G / n$ for $n$ rows, then its share of that sum is
#
# $$
# G \cdot \Big( -\frac{G}{n} \Big) = -\frac{G^2}{n} .
# $$
#
# That is never positive. So whatever its splits, a small step along such a tree leads downhill, or
# at worst stays level, and the best splits only make the way steeper. This is why boosting works
# even with stumps. For our stump the sum is $-25/2 - 25/2 = -25$, where the perfect step would have
# had $-26$.
#
# ### Gradient steps and Newton's steps
#
# Our leaves hold $-G / H$, and not $-G / n$. To see what that means, complete the square in
# lesson 3's parabola:
#
# $$
# g f + \tfrac12 h f^2 = \tfrac12 h \Big( f + \frac{g}{h} \Big)^2 - \frac{g^2}{2h} .
# $$
#
# The last term does not depend on the tree. The first is a squared loss, with the target $-g / h$,
# in which the row counts $h$ times. So a row now wishes for $-g / h$, the step to the lowest point
# of its own parabola. That is known as *Newton's step*. The mean of these wishes over a leaf, with
# each row counted $h$ times, is $\sum h \, (-g / h) / \sum h$, which is our $-G / H$. Gradient
# boosting in the narrow sense sets every $h$ to 1. XGBoost, LightGBM and our library use the true
# $h$, which is sometimes called *Newton boosting*.
#
# ## AdaBoost
#
# Now write the two classes as $y = +1$ and $y = -1$. The product $y s$ is positive when the score
# has the right sign. In AdaBoost, it is this product that is called the row's *margin*. Take the
# *exponential loss*, $l = e^{-y s}$. Its gradient is
#
# $$
# g = -y \, e^{-y s} .
# $$
#
# Call $u = e^{-y s}$ the row's *weight*. (That is how much the row counts, and nothing to do with a
# leaf's weight.) Then the row's wish, $-g$, is its own target times its weight, and that weight is
# large when the margin is negative. So attending to the rows that we got wrong *is* following the
# gradient.
#
# AdaBoost's trees only vote: $f$ is $+1$ or $-1$. It then finds the best length $\alpha$ (alpha)
# for the step. Scale the weights to add up to 1, and let $\varepsilon$ (epsilon) be the weight of
# the rows on which the vote is wrong. The step multiplies their loss by $e^{\alpha}$, and that of
# the others by $e^{-\alpha}$. The new loss is
#
# $$
# \varepsilon \, e^{\alpha} + (1 - \varepsilon) \, e^{-\alpha} .
# $$
#
# Its slope is zero where $\varepsilon \, e^{\alpha} = (1 - \varepsilon) \, e^{-\alpha}$, which
# gives
#
# $$
# \alpha = \tfrac12 \log \frac{1 - \varepsilon}{\varepsilon} .
# $$
#
# On paper, let five rows weigh 0.2 each, and let the first stump get one of them wrong. Then
# $\alpha = \frac12 \log 4 = \log 2$. The wrong row's weight doubles to 0.4, and the others' are
# halved to 0.1. Scaled to add up to 1 again, that one row has half of all the weight.

# %% tags=["check"]
paper_alpha = 0.5 * np.log(0.8 / 0.2)
assert np.allclose(0.2 * np.exp([paper_alpha, -paper_alpha]), [0.4, 0.1])
assert np.array([3, 2, -2, -3]) @ [-2.5, -2.5, 2.5, 2.5] == -25

# %% [markdown]
# ## Building it
#
# We take the flights and the four features of lesson 5, and the tree of lesson 3. `fit_step` grows
# one tree, and returns its output for the training rows and for the validation rows.

# %%
lesson3 = load_lesson("one_split_one_tree")

X, late, _ = load_flights(50_000)
matrix = X[["sched_dep_time", "distance", "humid", "pressure"]].to_numpy(float)
shuffled = np.random.default_rng(0).permutation(len(late))
train, valid = shuffled[:5000], shuffled[5000:15_000]
edges = fit_bins(matrix[train], max_bin=255, rng=np.random.default_rng(0))
train_bins, valid_bins = to_bins(matrix[train], edges), to_bins(matrix[valid], edges)


def fit_step(g, h, n_leaves):
    terms = np.column_stack([g, h, np.ones(len(g))])
    rules = Rules(num_leaves=n_leaves, min_child_samples=20, reg_lambda=0.0)
    tree = lesson3.grow_tree(train_bins, terms, rules)
    return lesson3.corrections(tree, train_bins), lesson3.corrections(tree, valid_bins)


# %% [markdown]
# Gradient steps and Newton's steps differ in one line. The function returns the validation loss
# after each round.


# %%
def sigmoid(s):
    return 1 / (1 + np.exp(-s))


def descend(learning_rate, newton, n_rounds=100):
    start = np.log(late[train].mean() / (1 - late[train].mean()))
    scores = np.full(len(train), start)
    valid_scores = np.full(len(valid), start)
    losses = []
    for _ in range(n_rounds):
        p = sigmoid(scores)
        h = p * (1 - p) if newton else np.ones(len(p))
        step, valid_step = fit_step(p - late[train], h, n_leaves=4)
        scores += learning_rate * step
        valid_scores += learning_rate * valid_step
        losses.append(log_loss(late[valid], sigmoid(valid_scores)))
    return np.array(losses)


# %% [markdown]
# AdaBoost is written below as it is usually taught, with weights and votes and no word of a loss. A
# stump on $g = -u y$ and $h = u$ gives each side the weighted mean of its targets, and the sign of
# that is its vote.


# %%
def adaboost(n_rounds):
    y = 2 * late[train] - 1
    weights = np.full(len(y), 1 / len(y))
    scores, valid_scores = np.zeros(len(train)), np.zeros(len(valid))
    for _ in range(n_rounds):
        means, valid_means = fit_step(-weights * y, weights, n_leaves=2)
        votes = np.sign(means)
        wrong = weights[votes != y].sum()
        alpha = 0.5 * np.log((1 - wrong) / wrong)

        weights = weights * np.exp(-alpha * y * votes)
        weights /= weights.sum()
        scores += alpha * votes
        valid_scores += alpha * np.sign(valid_means)
    return weights, scores, valid_scores


weights, scores, valid_scores = adaboost(100)
losses = np.exp(-(2 * late[train] - 1) * scores)
print("the weights are the rows' shares of the loss:", np.allclose(weights, losses / losses.sum()))
print(f"validation AUC {auc(late[valid], valid_scores):.3f}")

# %% tags=["check"]
assert np.allclose(weights, losses / losses.sum()) and auc(late[valid], valid_scores) > 0.66

# %% [markdown]
# After a hundred rounds, the weights are still exactly the rows' exponential losses, scaled. So
# AdaBoost has been walking down that loss all along.
#
# ## The library's code
#
# Here is the library's loop, which serves every loss. It has more in it than ours, so look for four
# lines first: `derivatives` gives the wishes, `grow_on_sample` fits a tree to them, `shrink`
# multiplies it by the learning rate, and `add_to` takes the step.

# %%
show_source(boost)

# %% [markdown]
# The rest can wait. On a table of ordinary size, `part` is simply all the training rows. The inner
# loop has one turn, or one for each class under a softmax. `rounds` does the early stopping, and a
# `Forest` merely holds the trees. `shape` belongs to [lesson 24](24_better_questions.ipynb), and
# `refit_leaves` to [lesson 25](25_ranges_and_constraints.ipynb).
#
# ## On real data
#
# We race the two kinds of step.

# %%
curves = {
    "Newton's steps, rate 0.1": descend(0.1, newton=True),
    "gradient steps, rate 0.1": descend(0.1, newton=False),
    "gradient steps, rate 0.55": descend(0.55, newton=False),
}
figure, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
for (name, curve), style in zip(curves.items(), ["-", "-", "--"], strict=True):
    ax.plot(np.arange(1, 101), curve, style, label=name)
ax.set(xlabel="round", ylabel="validation log loss")
ax.legend()
# Plot: At the same rate, Newton's steps lower the loss about five times as fast as gradient steps.
# Gradient steps at the rate 0.55 nearly match them.
plt.show()

# %% tags=["check"]
newtons, slow, quick = curves.values()
assert abs(newtons[17] - slow[99]) < 0.002 and np.abs(newtons - quick).max() < 0.003

# %% [markdown]
# At the same rate, Newton's steps get as far in 20 rounds as gradient steps do in 100. There is no
# magic in that. About a quarter of the flights are late, so a typical $h = p (1 - p)$ is 0.18, and
# dividing by it makes a step 5.5 times as long. Gradient steps with 5.5 times the rate do nearly
# the same.
#
# What $h$ buys is that we need not find this factor. It differs from loss to loss, from table to
# table, and even from leaf to leaf. With Newton's steps, a learning rate of 0.1 always means a
# tenth of the way.
#
# ## Summary
#
# - Boosting is gradient descent on a function. The gradient says how each training row's score
#   should move, and a tree turns those wishes into a step for every row.
# - A small step along any tree that is fitted to $-g$ leads downhill.
# - Using $h$ gives Newton's step, whose length suits the loss.
# - AdaBoost is the same descent, on the exponential loss.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** An AdaBoost stump is wrong on rows with the weight $\varepsilon = 0.5$. What is
# its $\alpha$? And for $\varepsilon = 0.8$?

# %% [markdown] tags=["answer"]
# At 0.5 we get $\alpha = 0$: the stump is a coin toss, and is ignored. At 0.8, $\alpha = -\log 2$.
# A stump that is usually wrong is as useful as one that is usually right, once its votes are turned
# round.

# %% [markdown]
# **Exercise 2.** Show that after any round of AdaBoost, the rows on which its stump was wrong have
# half of the weight. What does that mean for the next round?

# %% [markdown] tags=["answer"]
# Their new weight is $\varepsilon \, e^{\alpha}$, and the others' is
# $(1 - \varepsilon) \, e^{-\alpha}$. We chose $\alpha$ to make just these two equal. So the same
# votes would now earn $\alpha = 0$, and only other votes can make progress. We have walked to the
# lowest point in this direction, and must turn.

# %% [markdown]
# **Exercise 3.** A row's target was recorded wrongly, so a good model gives it the margin $-5$. How
# hard does it pull under the exponential loss, and under the log loss, which is
# $\log(1 + e^{-y s})$ in this notation? Compare with a row at the margin 0.

# %% [markdown] tags=["answer"]
# The pull is the size of the gradient. Under the exponential loss it is $e^{-y s}$, so the wrong
# row pulls as hard as 148 undecided ones. Under the log loss it is $1 / (1 + e^{y s})$, which never
# passes 1, so it counts as two. That is why a few wrong targets can lead AdaBoost astray, and why
# the log loss has replaced it.

# %% tags=["answer"]
margins = np.array([-5.0, 0.0])
pulls = {"exponential": np.exp(-margins), "log loss": 1 / (1 + np.exp(margins))}
for name, (wrong, undecided) in pulls.items():
    print(f"{name:12} {wrong / undecided:.0f} times as hard")

# %% tags=["check"]
assert [round(wrong / undecided) for wrong, undecided in pulls.values()] == [148, 2]

# %% [markdown]
# **Exercise 4.** Did anything in this lesson need the step to be a tree?

# %% [markdown] tags=["answer"]
# No. Any model that can be fitted to $-g$ by the squared loss will do, and is then called the *base
# learner* or *weak learner*. But a sum of straight lines is only another straight line, while a sum
# of stumps can follow any curve in one feature, and deeper trees add interactions. Trees are also
# quick, need no scaling, and cope with missing values.

# %% [markdown]
# ## Further reading
#
# - Yoav Freund and Robert Schapire, *A Decision-Theoretic Generalization of On-Line Learning and an
#   Application to Boosting* (1997), introduced AdaBoost.
# - Jerome Friedman, Trevor Hastie and Robert Tibshirani, *Additive Logistic Regression: a
#   Statistical View of Boosting* (2000), derives it from the exponential loss.
# - Llew Mason, Jonathan Baxter, Peter Bartlett and Marcus Frean, *Boosting Algorithms as Gradient
#   Descent* (1999), takes the view of this lesson.
