# %% [markdown]
# # 7. Categories and leakage
#
# **The question.** A tree asks "is $x \le t$?", which means nothing for an airline or an aircraft's
# tail number. Yet such columns can say much about a flight. The natural remedy is to replace each
# aircraft by how often it was late. Why does that go so badly wrong, and what is the cure?
#
# The mistake is worth knowing well, because it raises no error. It makes a model look better while
# you build it, and shows itself only on new rows.
#
# **This lesson assumes** categories and the AUC from [lesson 1](01_tables_trees_and_losses.ipynb),
# and boosting from [lesson 5](05_boosting.ipynb).

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from tinygbm import GBDTClassifier
from tinygbm.fit import GBDTSettings, fit_gbdt
from tinygbm.split import Rules
from tinygbm.tabular import Run, auc, hold_out, read_training_rows
from tinygbm_lab.data import load_flights
from tinygbm_lab.lessons import show_source

# %% [markdown]
# ## From a category to a number
#
# A rule that turns categories into numbers is an *encoding*. The simplest is to number them as they
# come, which `pd.factorize` does. We take every other flight for training, which is lesson 1's
# shuffled kind of test, and see how many aircraft there are.

# %%
X, late, _ = load_flights(20_000)
X_train, y_train = X[::2], late[::2]
X_test, y_test = X[1::2], late[1::2]

aircraft, names = pd.factorize(X["tailnum"])
train_aircraft, test_aircraft = aircraft[::2], aircraft[1::2]
flights_of = np.bincount(train_aircraft, minlength=len(names))

print(f"{len(y_train)} training flights by {(flights_of > 0).sum()} aircraft")
print(f"{(flights_of == 1).sum()} of those aircraft flew only once")

# %% tags=["check"]
assert 2000 < (flights_of > 0).sum() < 4000 and (flights_of == 1).sum() > 500

# %% [markdown]
# There are thousands, with only a few flights each. Their numbers are of little use to a tree,
# since aircraft 17 has no more in common with aircraft 18 than with any other. We could instead
# make a one-hot column for each aircraft. But a split on such a column parts a few rows from all
# the others, so it gains next to nothing, and a tree would need thousands of them.
#
# We want a number that puts similar aircraft near each other, where "similar" means about equally
# often late. So take the mean target of the category's rows. This is a *target statistic*, widely
# known as *target encoding* or mean encoding. One split on it can send all the tardy aircraft one
# way and all the punctual ones the other.
#
# ### Five flights on paper
#
# | row | 1 | 2 | 3 | 4 | 5 |
# | --- | --- | --- | --- | --- | --- |
# | aircraft | A | A | A | B | C |
# | late | 1 | 0 | 1 | 1 | 0 |
# | the aircraft's mean | 2/3 | 2/3 | 2/3 | 1 | 0 |
#
# Look at B and C. Each flew once, so its mean *is* its target. A tree will find the rule "a mean of
# 1 is always late, and a mean of 0 never", and on the training rows the rule is flawless. But the
# next flight of B also gets the mean 1, and may well be punctual. For a training row the feature
# contained the answer, and for a new row it does not.
#
# This is *leakage*: information reaches the model in training that it will not have when it
# predicts. There are really two faults here. A mean of one flight is unreliable, and that flight is
# the very one that we are predicting. We shall mend them in turn.
#
# ## Shrinking a mean of few rows
#
# If we knew nothing about an aircraft, our best guess would be the mean target of all flights. Call
# that the *prior*, $\bar y$. Suppose that the aircraft has $n$ flights, whose targets sum to $T$.
# We add $m$ imaginary flights, each with the target $\bar y$, and take the mean of all of them:
#
# $$
# \frac{T + m \bar y}{n + m} = \frac{n}{n + m} \cdot \frac{T}{n} + \frac{m}{n + m} \cdot \bar y .
# $$
#
# The right side shows a blend of the aircraft's own mean, $T / n$, and the prior. With few flights
# the prior dominates, and with many it hardly matters. This is called *shrinking* the mean towards
# the prior. The library uses $m = 5$. In our table $\bar y = 0.6$, so B gets
# $(1 + 3) / 6 \approx 0.67$ in place of 1, and C gets $3 / 6 = 0.5$ in place of 0.
#
# It is convenient to subtract the prior, so that 0 means "nothing special". Writing $\bar y$ as
# $(n + m) \bar y / (n + m)$, the terms $m \bar y$ cancel, and leave our encoding $e$:
#
# $$
# e = \frac{T + m \bar y}{n + m} - \bar y = \frac{T - n \bar y}{n + m} .
# $$
#
# A category that we have never seen has $T = n = 0$, and gets exactly 0.
#
# Shrinking does not stop the leak. If a row's own target changes from 0 to 1, then $T$ grows by 1,
# and the row's encoding by about $1 / (n + m)$. A large $m$ makes that step small, but a tree cares
# only about the order of values. B still lies above C, and a threshold still fits between them.
#
# ## Which rows may a row see?
#
# The cure is to work out $T$, $n$ and $\bar y$ for each training row separately, from a set of rows
# that leaves the row itself out. We say that the row *sees* that set.
#
# ![Which rows each row may see: leaky, by folds and ordered](figures/visible_rows.svg)
#
# Each grid shows six flights of one aircraft. Read across a line to find which targets go into that
# row's encoding. On the left every row sees every row, and the red diagonal is the leak. The other
# two grids have an empty diagonal.
#
# In the middle, the rows are divided into equal parts called *folds*, and a row sees the folds
# other than its own. This is the *out-of-fold* statistic. The picture has three folds. The library
# has ten, so each row still sees nine tenths of the data.
#
# On the right, the rows are put in an order, and each sees only those before it. This is the
# *ordered* statistic, which comes from the CatBoost library and is used for the trees of the
# DeepGBM paper. If the order is that of time, it copies real use, where only the past is known. Its
# drawback is that the first rows see very little. In our table, the earlier flights of the same
# aircraft give:
#
# | row | 1 | 2 | 3 | 4 | 5 |
# | --- | --- | --- | --- | --- | --- |
# | their number, $n$ | 0 | 1 | 2 | 0 | 0 |
# | their targets' sum, $T$ | 0 | 1 | 1 | 0 | 0 |
#
# B and C now look alike, as they should: before they flew, we knew nothing about either.
#
# All this concerns the training rows only. A new row's target is in none of the sums, so it may see
# all the training rows.
#
# ## Building it
#
# The three schemes differ only in their grid. So we write each as a function that returns line `i`
# of the grid: an array of `n_rows` truth values, which says which rows row `i` sees. The folds are
# ten stretches of neighbouring rows.


# %%
def all_rows(i, n_rows):
    return np.ones(n_rows, bool)


def rows_of_other_folds(i, n_rows):
    fold = np.arange(n_rows) * 10 // n_rows
    return fold != fold[i]


def rows_before(i, n_rows):
    return np.arange(n_rows) < i


schemes = {"leaky": all_rows, "by folds": rows_of_other_folds, "ordered": rows_before}

# %% [markdown]
# The encoder follows the formula, one row at a time. It takes the prior from the visible rows too,
# since the mean of all the targets would contain a trace of the row's own. The first row of the
# ordered scheme sees nothing, and keeps the encoding 0.


# %%
def shrunk_excess(total, count, prior, m=5):
    return (total - count * prior) / (count + m)


def encode(categories, y, sees):
    """The target statistic of each training row, from the rows that it sees."""
    encoded = np.zeros(len(y))
    for i in range(len(y)):
        visible = sees(i, len(y))
        if visible.any():
            alike = visible & (categories == categories[i])
            encoded[i] = shrunk_excess(y[alike].sum(), alike.sum(), prior=y[visible].mean())
    return encoded


five_aircraft = np.array([0, 0, 0, 1, 2])
five_targets = np.array([1, 0, 1, 1, 0])
for name, sees in schemes.items():
    print(f"{name:8}", encode(five_aircraft, five_targets, sees).round(3))

# %% tags=["check"]
assert np.allclose(encode(five_aircraft, five_targets, all_rows)[3:] + 0.6, [4 / 6, 3 / 6])
assert not encode(five_aircraft, five_targets, rows_of_other_folds)[3:].any()
assert not encode(five_aircraft, five_targets, rows_before).any()

# %% [markdown]
# Look at the last two entries, B and C. The leaky scheme gives the late one a positive number and
# the punctual one a negative number. The other schemes give both 0. (With only five rows, each has
# a fold to itself. The ordered line is all zeros because the first three flights are all A's, so
# A's mean so far equals the prior so far.)
#
# Now for the real flights. New rows all see the same thing, so for them one table with an entry for
# each aircraft is enough.

# %%
encoded = {name: encode(train_aircraft, y_train, sees) for name, sees in schemes.items()}

late_flights_of = np.bincount(train_aircraft, weights=y_train, minlength=len(names))
table = shrunk_excess(late_flights_of, flights_of, prior=y_train.mean())
test_encoded = table[test_aircraft]

# %% [markdown]
# ## The library's code
#
# An estimator hides its encodings, so to compare we go one level down. `GBDTClassifier` only reads
# your table, sets validation rows aside, and calls a *plain function*,
# `fit_gbdt(train, valid, settings, run)`. Every model of this book has such a function, with the
# same four arguments.
#
# - `train` and `valid` are *`Rows`*: a table that has been read into a matrix `numbers`, the
#   categorical columns `fields`, and the targets `y`. `read_training_rows` makes them. Its `[0, 1]`
#   says that the target is one of those classes, and not a quantity.
# - The *settings* are the hyperparameters, such as the learning rate.
# - A *`Run`* belongs to one fit. It supplies the random numbers, and keeps each round's losses.
#
# Besides the model, `fit_gbdt` returns `x`, the matrix that its trees were trained on. We give it
# the tail numbers alone, and ask for both honest encodings; it calls the one by folds `"mean"`.
# Saying `in_time_order=True` makes it keep the rows' order, as we did. Otherwise it would shuffle
# them first. The `None` means that we have no validation rows, and `reader` reads further tables in
# the way that it read the training rows.

# %%
reader, rows = read_training_rows(X_train[["tailnum"]], y_train, [0, 1], in_time_order=True)
settings = GBDTSettings(encodings=("mean", "ordered"), n_estimators=1)
fit = fit_gbdt(rows, None, settings, Run(seed=0))
new_rows = fit.model.encoder.transform(reader.read(X_test[["tailnum"]]))

differences = {
    "by folds": fit.x[:, 0] - encoded["by folds"],
    "ordered": fit.x[:, 1] - encoded["ordered"],
    "new rows": new_rows[:, 0] - test_encoded,
}
for name, difference in differences.items():
    print(f"{name:8} largest difference {np.abs(difference).max():.1e}")

# %% tags=["check"]
assert all(np.abs(difference).max() < 1e-9 for difference in differences.values())

# %% [markdown]
# All three agree, up to rounding at most. Here is the function. Look for `encode_training`, which
# turns the categories into numbers, and for `boost`, which is the loop of lesson 5. The lines about
# pairs belong to [lesson 24](24_better_questions.ipynb).

# %%
show_source(fit_gbdt)

# %% [markdown]
# `encode_training` returns two things, as we made two. The matrix `x` holds the training rows, each
# blind to its own target. The `encoder` is our `table`, and serves the validation rows and all
# later ones. Putting the training rows through the encoder would bring the leak straight back.
#
# Our `encode` looks at every row for every row, so ten times the rows take a hundred times as long.
# [statistics.py](../tinygbm/statistics.py) avoids that by sharing sums. All the rows of one
# category and one fold see the same rows, so a small table of sums by category and fold serves them
# all. In the ordered scheme, a row sees what the category's previous row saw, and that row too, so
# a running sum for each category is enough. Summing ones in place of targets gives $n$.
#
# The library also makes two other kinds of feature.
#
# A *count* is the number of training rows in the category, of which it takes the logarithm. It uses
# no target, so it cannot leak one. It tells a busy route from a rare one, and it lets a tree
# distinguish a statistic that is near 0 for lack of evidence from one that is near 0 after a
# thousand flights.
#
# A *combination*, also called a feature cross, treats several columns as one category, such as the
# pair of airline and airport. An airline may be punctual in general but late at one airport, and
# once each column has been reduced to its own mean, that is hard to recover. There are too many
# combinations to encode them all, and each has rarer categories than its parts. So
# `choose_combinations` looks for those that would lower the loss most, and keeps them only if the
# validation rows agree.
#
# ## On real data
#
# How much harm does the leak do? We fit the same booster on each of our three encodings. Each also
# gets one honest feature, the time of departure, and for comparison we fit on that alone. The plot
# shows how each encoding is spread among the punctual and the late training flights. Each colour's
# bars are scaled to the same total area, so that the two can be compared.

# %%
train_time = X_train["sched_dep_time"].to_numpy(float)
test_time = X_test["sched_dep_time"].to_numpy(float)
train_auc, test_auc = {}, {}


def try_features(name, train_columns, test_columns):
    train_matrix = np.column_stack(train_columns)
    test_matrix = np.column_stack(test_columns)
    model = GBDTClassifier(n_estimators=400).fit(train_matrix, y_train)
    train_auc[name] = auc(y_train, model.predict_proba(train_matrix)[:, 1])
    test_auc[name] = auc(y_test, model.predict_proba(test_matrix)[:, 1])
    print(f"{name:13} training AUC {train_auc[name]:.3f}, test AUC {test_auc[name]:.3f}")


try_features("time alone", [train_time], [test_time])
for name, column in encoded.items():
    try_features(name, [train_time, column], [test_time, test_encoded])

figure, axes = plt.subplots(1, 3, figsize=(8, 3), sharey=True, layout="constrained")
edges = np.linspace(-0.25, 0.35, 20)
for ax, (name, column) in zip(axes, encoded.items(), strict=True):
    ax.hist(column[y_train == 0], edges, density=True, alpha=0.6, label="punctual")
    ax.hist(column[y_train == 1], edges, density=True, alpha=0.6, label="late")
    ax.set(title=name, xlabel="the aircraft's encoding")
axes[0].set(ylabel="density of training rows")
axes[0].legend()
# Plot: Histograms of the aircraft's encoding, for punctual and for late flights. With the leak, the
# late ones lie well to the right. By folds and in order, the two overlap.
plt.show()

# %% tags=["check"]
for honest in ("by folds", "ordered"):
    assert train_auc["leaky"] > train_auc[honest] + 0.1
    assert test_auc["leaky"] < test_auc[honest] - 0.03
    assert abs(test_auc[honest] - test_auc["time alone"]) < 0.015
assert test_auc["leaky"] < test_auc["time alone"] - 0.03

# %% [markdown]
# In the first panel the late flights lie well to the right of the punctual ones, and that is the
# leak. The other two panels show the truth: the two kinds of flight overlap almost entirely, so a
# few flights of an aircraft say little about its next one. The ordered scheme has a tall bar at 0,
# because many of its rows saw no earlier flight of their aircraft.
#
# The leaky model has by far the best training AUC, and the worst test AUC. It is even worse than
# the model without the aircraft, because it trusts the false feature at the expense of the true
# one. Early stopping did not save it. The estimator took its validation rows from our matrix, so
# their targets had leaked too. Always set rows aside *before* any step that reads the targets.
#
# The honest encodings score about the same as the time alone. They cannot create information, but
# they do little harm where there is none.
#
# Do the categories help at all? We give `fit_gbdt` the whole table, with its six categorical
# columns, and add the kinds of feature one at a time. `hold_out` sets a fifth of the rows aside to
# validate, before anything is encoded. The model's `scores` have a line for each raw score of a
# row, and with two classes there is only line 0.


# %%
def try_table(name, columns, encodings=None, n_combinations=0):
    reader, rows = read_training_rows(X_train[columns], y_train, classes=[0, 1])
    run = Run(seed=0)
    split = hold_out(rows, 0.2, run.rng)
    settings = GBDTSettings(
        rules=Rules(),  # plain trees, as in lesson 5
        learning_rate=0.05,
        early_stopping_rounds=20,
        colsample_bytree=1.0,
        encodings=encodings,
        n_combinations=n_combinations,
    )
    model, x = fit_gbdt(split.train, split.valid, settings, run)
    test_auc[name] = auc(y_test, model.scores(reader.read(X_test[columns]))[0])
    print(f"{name:17} {x.shape[1]} features, test AUC {test_auc[name]:.3f}")


try_table("numbers alone", X.select_dtypes("number").columns)
try_table("with means", X.columns, encodings=("mean",))
try_table("and counts", X.columns, encodings=("mean", "count"))
try_table("and combinations", X.columns, encodings=("mean", "count"), n_combinations=8)

# %% tags=["check"]
assert 0 < test_auc["and counts"] - test_auc["numbers alone"] < 0.025
assert abs(test_auc["and combinations"] - test_auc["and counts"]) < 0.01

# %% [markdown]
# The means add six features, and bring a modest gain. The counts add six more, and here gain
# nothing. The last line has no more features than the one before: the validation rows turned the
# combinations down. With so few flights, most combined categories are too rare to have a useful
# mean. Differences in the third decimal can come from the random folds alone, and the
# [next lesson](08_cross_validation.ipynb) shows how to tell.
# [The trees' page](../docs/trees.md#categories) lists the estimator's choices of encoding.
#
# ## Summary
#
# - A target statistic replaces a category by its mean target, shrunk towards the prior when its
#   rows are few.
# - If a row's own target enters its encoding, the model looks better in training and is worse on
#   new rows. Shrinking does not cure that.
# - A training row should see only other folds, or only earlier rows. A new row sees all the
#   training rows.
# - Counts use no target. Combinations can help, but need many rows.
#
# ## Exercises

# %% [markdown]
# **Exercise 1.** A sixth flight is added to the table of five. It is by aircraft A. What is its
# ordered encoding, with $m = 5$? Does it matter whether it was late?

# %% [markdown] tags=["answer"]
# It sees all five earlier rows, so $\bar y = 0.6$. Three of them are A's, and two of those were
# late. So $e = (2 - 3 \cdot 0.6) / (3 + 5) = 0.025$. Its own target appears nowhere in that sum.
# Any honest encoding must pass this test: with everything else held fixed, a row's encoding is
# exactly the same whatever its own target is. The next exercise shows that passing it is not quite
# enough.

# %% tags=["check"]
for own_target in (0, 1):
    six = encode(np.append(five_aircraft, 0), np.append(five_targets, own_target), rows_before)
    assert np.isclose(six[5], 0.025)

# %% [markdown]
# **Exercise 2.** *Leave one out* lets a row see every row but itself. Its diagonal is empty, and it
# wastes no data. Try it on `origin`, which has three categories. What goes wrong?

# %% [markdown] tags=["answer"]
# Within a category, every late row sees the sum $T - 1$, and every punctual row sees $T$. So each
# airport gets just two values, and the lower one means "late". The trees separate the training rows
# perfectly, and learn nothing of use.


# %% tags=["answer"]
def all_other_rows(i, n_rows):
    return np.arange(n_rows) != i


airport, _ = pd.factorize(X["origin"])
train_airport, test_airport = airport[::2], airport[1::2]
left_out = encode(train_airport, y_train, all_other_rows)
airport_table = shrunk_excess(
    np.bincount(train_airport, y_train), np.bincount(train_airport), prior=y_train.mean()
)
print(len(np.unique(left_out)), "different values")
try_features("leave one out", [train_time, left_out], [test_time, airport_table[test_airport]])

# %% [markdown] tags=["answer"]
# So an empty diagonal is necessary, but not sufficient: a model can work out a row's target by
# comparing its encoding with those of other rows. Folds blunt this, since the late and the punctual
# rows of a category in one fold share the same value.

# %% tags=["check"]
assert len(np.unique(left_out)) == 6
assert train_auc["leave one out"] > 0.99
assert test_auc["leave one out"] < test_auc["time alone"] - 0.03

# %% [markdown]
# **Exercise 3.** Suppose that $T$ and $n$ come from the other folds, but $\bar y$ from all $N$
# training rows. How far does a row's encoding move when its own target goes from 0 to 1? For which
# rows does it not move?

# %% [markdown] tags=["answer"]
# The prior grows by $1 / N$, so $e = (T - n \bar y) / (n + m)$ falls by $n / (N (n + m))$. That is
# less than $1 / N$, and a test with a tolerance could easily miss it. For a category that occurs
# once, $n = 0$ and it does not move at all. So some leaks show only in repeated categories, while
# others are plainest in single ones, and a test must try both.

# %% tags=["check"]
assert np.isclose(shrunk_excess(2, 3, 0.3) - shrunk_excess(2, 3, 0.31), 3 / (100 * 8))

# %% [markdown]
# **Exercise 4.** Give every flight a category of its own, such as a booking number. What does each
# of the three schemes make of that column?

# %% [markdown] tags=["answer"]
# The leaky scheme has $n = 1$ and $T = y$, so $e = (y - \bar y) / 6$: the target itself, in other
# units. In the other two, no row sees another of its category, so the column is all zeros and no
# tree can split on it. That is the right answer for a column that says nothing.

# %% tags=["check"]
assert np.allclose(encode(np.arange(5), five_targets, all_rows), (five_targets - 0.6) / 6)
assert not encode(np.arange(5), five_targets, rows_of_other_folds).any()
assert not encode(np.arange(5), five_targets, rows_before).any()

# %% [markdown]
# The tasks `other_folds`, `earlier_rows` and `leak_test` in assignment 2 of
# [the course](../docs/course.md) go with this lesson.
#
# ## Further reading
#
# - Daniele Micci-Barreca, *A Preprocessing Scheme for High-Cardinality Categorical Attributes in
#   Classification and Prediction Problems*, [2001](https://dl.acm.org/citation.cfm?id=507538). It
#   describes shrunk target statistics.
# - Liudmila Prokhorenkova and others, *CatBoost: unbiased boosting with categorical features*,
#   [2017](https://doi.org/10.48550/arXiv.1706.09516). It analyses the leak, and proposes ordered
#   statistics.
# - The scikit-learn developers, *Target Encoder's Internal Cross fitting*, in that library's
#   examples. It shows the same leak on made-up data, and cures it by folds.
