"""What we add to plain boosting. All but the last three are parameters of the estimator.

random_thresholds   a split tries a few thresholds of each feature, and not all
pairs               sums and differences of two numbers, as further features
pair_search         which pairs those are
shared_splits       with many classes, the trees of a round ask the same questions
monotone            a score that may only rise, or only fall, with a column
in_turn             on a large table, each round learns from one part
timeless            in time order, whether the trees may split on the time itself
balance             totals and quantiles that are right on the whole
newcomers           in an update, a weight for each new value that the trees cannot learn
"""
