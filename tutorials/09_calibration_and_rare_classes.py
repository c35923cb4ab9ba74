# %% [markdown]
# # 9. Calibration and rare classes
#
# **The question.** An insurer wants to write to the customers who might insure a caravan. Only six
# in a hundred would. A model that says "no" to everybody is right 94% of the time, and is of no use
# at all. How do we judge a model when one class is rare? Whom should the insurer write to? And when
# the model says 20%, can we believe it?
#
# **This lesson assumes** the log-odds and the AUC of [lesson 1](01_tables_trees_and_losses.ipynb),
# the $g$ and $h$ of the log loss from [lesson 5](05_boosting.ipynb), and the cross-validation and
# standard errors of [lesson 8](08_cross_validation.ipynb).

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from tinygbm import GBDTClassifier
from tinygbm.tabular import auc, average_precision, log_loss
from tinygbm_lab import moving
from tinygbm_lab.data import load_caravans
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## From a chance to a decision
#
# A model gives each row a chance. To act on it we choose a *cut-off*, also called the decision
# threshold, and *flag* the rows whose chance is at least that. The rare class, $y = 1$, is called
# *positive*, and the other *negative*. Every row then falls in one of four boxes, which make up the
# *confusion matrix*.
#
# ![A hundred customers, by what we did and by what was true](figures/confusion_matrix.svg)
#
# The picture has a hundred customers, of whom six would buy. We flagged twenty, and four of those
# are buyers. Three shares describe the result:
#
# - The *precision* is the share of the flagged rows that are positive: $4 / 20$.
# - The *recall*, or true positive rate, is the share of the positive rows that are flagged:
#   $4 / 6$.
# - The *false positive rate* is the share of the negative rows that are flagged: $16 / 94$.
#
# The *accuracy*, the share of right answers, is $(4 + 78) / 100$. That is worse than the 94% of
# flagging nobody, which shows how little accuracy means here.
#
# Lowering the cut-off raises both the recall and the false positive rate. Plot the recall upwards
# and the false positive rate to the right, for all cut-offs, and you get the *ROC curve*. It runs
# from $(0, 0)$, where nobody is flagged, to $(1, 1)$, where everybody is. We draw one below. (The
# name, "receiver operating characteristic", comes from radar.) The area under it is lesson 1's AUC.
# To see why, go down the rows from the highest chance. Each positive row moves the curve up a step.
# Each negative row moves it to the right, and so adds a strip whose height is the share of the
# positive rows that beat it. The mean of those heights is the share of the pairs that are in the
# right order.
#
# ### The best cut-off
#
# No curve can tell us where to cut. That depends on what is at stake. Say that a letter costs
# $c = 2$, and that reaching a buyer is worth $v = 25$. Writing to a customer with the chance $p$
# brings $p v - c$ on average. So we should write whenever
#
# $$
# p > \frac{c}{v} .
# $$
#
# Here that is 0.08, and nowhere near one half. But the rule is only as good as $p$. A model is
# *calibrated* if its chances mean what they say: of all the rows that get 0.08, eight in a hundred
# are positive.
#
# ## Building it
#
# We have 5,822 customers, of whom 348 bought. That is too few buyers to spare any, so we
# cross-validate, and get an out-of-fold chance for everyone.

# %%
X, bought = load_caravans()
fold = np.arange(len(bought)) % 5


def out_of_fold_chances(**settings):
    chances = np.zeros(len(bought))
    for held_out in range(5):
        model = GBDTClassifier(
            n_estimators=150, num_leaves=4, early_stopping_rounds=None, **settings
        )
        model.fit(X[fold != held_out], bought[fold != held_out])
        chances[fold == held_out] = model.predict_proba(X[fold == held_out])[:, 1]
    return chances


chances = out_of_fold_chances()
print(f"{bought.sum()} buyers; {np.sum(chances > 0.5)} customers get a chance above one half")

# %% tags=["check"]
assert len(bought) == 5822 and bought.sum() == 348 and np.sum(chances > 0.5) < 10

# %% [markdown]
# So a cut-off of one half, which is what an estimator's `predict` uses, flags hardly anyone. That
# is no fault of the model. Hardly anyone is more likely to buy than not.
#
# ### The curves
#
# We sort the rows by falling chance. Running sums then count the positive and the negative rows
# that are flagged, for every cut-off at once. The *average precision* is the mean of the precisions
# at the positive rows' places.

# %%
in_order = bought[np.argsort(-chances)]
true_positives = np.cumsum(in_order)
false_positives = np.cumsum(1 - in_order)

recall = true_positives / true_positives[-1]
precision = true_positives / (true_positives + false_positives)

area = recall[in_order == 0].mean()
mean_precision = precision[in_order == 1].mean()
print(f"area under the ROC curve: {area:.3f}, library {auc(bought, chances):.3f}")
print(f"average precision: {mean_precision:.3f}, library {average_precision(bought, chances):.3f}")

# %% tags=["check"]
assert abs(area - auc(bought, chances)) < 1e-3 and 0.74 < area < 0.8
assert (
    abs(mean_precision - average_precision(bought, chances)) < 2e-3 and 0.14 < mean_precision < 0.2
)

# %% [markdown]
# The AUC sounds respectable, and the average precision poor. Both are true. Guessing would get an
# AUC of 0.5, but an average precision of only 0.06, the share of buyers. So the model's flags are
# nearly three times as good as random ones, and still most of them are wrong. With a rare class,
# the precision is the one that tells you what to expect.
#
# Move the cut-off. How many customers must we write to, to reach half of the buyers?

# %%
moving.cut_off(bought, chances).show()

# %% [markdown]
# ### Checking the chances
#
# To see whether a model is calibrated, we sort the rows by their chance, and cut them into bins of
# equal size. In each bin we compare the mean chance with the share of positive rows. That share is
# a mean, so it has a standard error.


# %%
def reliability(y, chances, n_bins=8):
    lines = []
    for rows in np.array_split(np.argsort(chances), n_bins):
        error = y[rows].std(ddof=1) / np.sqrt(len(rows))
        lines.append({"promised": chances[rows].mean(), "happened": y[rows].mean(), "SE": error})
    return pd.DataFrame(lines)


table = reliability(bought, chances)
table.round(3)

# %% tags=["check"]
assert ((table["promised"] - table["happened"]).abs() < 0.025).all()

# %% [markdown]
# The promises are kept, except that the two lowest bins promise a little too much. This is no
# accident. The log loss is least when the chance is the true share, as lesson 1's second exercise
# showed. So a model that is trained on it, and does not overfit, comes out about calibrated.
#
# ### What class weights do
#
# A common piece of advice is to *balance* the classes, by letting each positive row count $k$ times
# in the loss. Here $k$ would be $94 / 6$, or about 16. Repeating the positive rows, or dropping
# negative ones, has the same effect. Take a leaf in which a share $p$ of the rows is positive. With
# the weights, it sees $k p$ of positives against $1 - p$ of negatives. So its odds are $k$ times
# the true ones:
#
# $$
# s_{\text{weighted}} = s + \log k .
# $$
#
# The weights shift every row's log-odds $s$ by the same amount. A shift changes no order, so it
# teaches the model nothing new. It only makes the chances too high. (Real trees also choose
# somewhat other splits, which may help or harm a little.)
#
# ### Repairing the chances
#
# A model that ranks well but is not calibrated can be repaired. We pass its log-odds through a
# line, $a s + b$, and choose $a$ and $b$ for the least log loss on held-out rows. This is *Platt
# scaling*. It is a small case of *logistic regression*, the model whose log-odds are a weighted sum
# of its features.
#
# We find the two numbers in turn, each by the step $-G / H$ of lesson 3. The new score is
# $a s + b$. Its derivative by $b$ is 1, so the sums for $b$ are just those of $g$ and $h$. Its
# derivative by $a$ is $s$, so by the chain rule the sums for $a$ are those of $g s$ and $h s^2$.


# %%
def sigmoid(s):
    return 1 / (1 + np.exp(-s))


def log_odds(p):
    return np.log(p / (1 - p))


def fit_platt(s, y):
    a, b = 0.0, 0.0
    for _ in range(200):
        p = sigmoid(a * s + b)
        b -= np.sum(p - y) / np.sum(p * (1 - p))
        p = sigmoid(a * s + b)
        a -= np.sum((p - y) * s) / np.sum(p * (1 - p) * s**2)
    return a, b


weighted = out_of_fold_chances(class_weight="balanced")
a, b = fit_platt(log_odds(weighted), bought)
repaired = sigmoid(a * log_odds(weighted) + b)
print(f"a = {a:.2f}, b = {b:.2f}, and −log k = {log_odds(bought.mean()):.2f}")

# %% tags=["check"]
assert abs(b - log_odds(bought.mean())) < 0.25 and 0.8 < a < 1.2
assert abs(repaired.mean() - bought.mean()) < 1e-6

# %% [markdown]
# The repair has found about the shift that we derived, and undoes it. We fitted it on the same rows
# that we shall judge it on. For two numbers and thousands of rows that hardly flatters it, but
# anything more flexible would need rows of its own.
#
# ## The library's code

# %%
show_source(average_precision)

# %% [markdown]
# This is our calculation, with one more care: rows with equal scores are flagged together, so their
# order in the table cannot matter. An estimator can also stop early by this measure, with
# `eval_metric="average_precision"`. [The manual](../docs/estimators.md#rare-classes) has the
# parameters for rare classes.
#
# ## On real data
#
# The plot of what happened against what was promised is called a *reliability diagram*. A
# calibrated model lies on the diagonal. Each bar reaches two standard errors up and down.

# %%
models = {"plain": chances, "balanced": weighted, "balanced, repaired": repaired}

figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
for name, predicted in models.items():
    table = reliability(bought, predicted)
    ax.errorbar(table["promised"], table["happened"], 2 * table["SE"], fmt="o-", label=name)
ax.plot([0, 0.25], [0, 0.25], color="grey", linestyle=":", label="calibrated")
ax.set(xlabel="the chance that was promised", ylabel="the share that bought")
ax.legend()
# Plot: The plain and the repaired model follow the diagonal. The balanced one lies far to its
# right: where it promises three in four, about one in five buy.
plt.show()

# %% [markdown]
# Now let each model decide who gets a letter, by our rule $p > 2 / 25$. The profit is given for
# each 1,000 customers, with its standard error.

# %%
results = {}
for name, predicted in models.items():
    profits = 1000 * (predicted > 2 / 25) * (25 * bought - 2)
    results[name] = {
        "AUC": auc(bought, predicted),
        "log loss": log_loss(bought, predicted),
        "profit": round(profits.mean()),
        "its SE": round(profits.std(ddof=1) / np.sqrt(len(profits))),
    }
results = pd.DataFrame.from_dict(results, orient="index")
results.round(3)

# %% tags=["check"]
assert np.ptp(results["AUC"]) < 0.015
assert results["profit"]["balanced"] < 0 < 300 < results["profit"]["plain"]
assert (
    abs(results["profit"]["balanced, repaired"] - results["profit"]["plain"])
    < results["its SE"]["plain"]
)

# %% [markdown]
# The three models rank about equally well, and the AUC cannot tell them apart. Yet the balanced one
# writes to nearly everybody and loses money, while the other two make a profit. So for a rare
# class, leave the rows as they are, and move the cut-off.
#
# ## Summary
#
# - With a rare class, accuracy says little. Look at the precision and the recall.
# - The ROC curve shows every cut-off at once, and the AUC is the area under it.
# - The best cut-off comes from the costs, and needs calibrated chances. Check those with a
#   reliability diagram.
# - Class weights mostly shift the log-odds, and spoil the chances. Platt scaling repairs them.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** A test finds 90% of the sick, and flags 5% of the healthy. One person in a
# thousand is sick. What is its precision?

# %% [markdown] tags=["answer"]
# Of 100,000 people, 100 are sick, and 90 of them are flagged. So are 4,995 of the 99,900 healthy
# ones. The precision is $90 / 5{,}085$, which is under 2%. The recall and the false positive rate,
# and so the ROC curve, do not depend on how rare the class is. The precision does.

# %% [markdown]
# **Exercise 2.** To save time, you train on all the positive rows but only a tenth of the negative
# ones. The model gives a row 0.5. What is its real chance?

# %% [markdown] tags=["answer"]
# Dropping nine negatives in ten multiplies all the odds by 10. So the real odds are 1 to 10, and
# the chance is $1 / 11$, or about 0.09.

# %% [markdown]
# **Exercise 3.** Find a model that is perfectly calibrated, and useless.

# %% [markdown] tags=["answer"]
# Give every customer the share of buyers, 0.06. The promise is kept exactly, and the AUC is 0.5.
# Being calibrated and telling the classes apart are separate virtues. The log loss rewards both.

# %% [markdown]
# **Exercise 4.** Is a booster that overfits still calibrated? Try a learning rate of 0.5, and find
# the $a$ of its repair.

# %% [markdown] tags=["answer"]
# No. It has learnt accidents, so it is too sure in both directions. The repair multiplies its
# log-odds by a number well below 1, which draws them all together.

# %% tags=["answer"]
too_sure = out_of_fold_chances(learning_rate=0.5)
slope, _ = fit_platt(log_odds(too_sure), bought)
print(f"a = {slope:.2f}")

# %% tags=["check"]
assert slope < 0.6

# %% [markdown]
# ## Further reading
#
# - Tom Fawcett, *An introduction to ROC analysis* (2006).
# - Charles Elkan, *The Foundations of Cost-Sensitive Learning* (2001), derives the cut-off from the
#   costs, and the effect of balancing.
# - Alexandru Niculescu-Mizil and Rich Caruana, *Predicting Good Probabilities With Supervised
#   Learning* (2005), compares the calibration of many kinds of model.
