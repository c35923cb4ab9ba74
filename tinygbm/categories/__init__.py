"""From categorical columns to the numbers that trees can split.

keys            groups of rows: those that agree in a column, or in a combination of columns
encodings       each group's features, such as its mean target and its count
past            means and counts of earlier rows only, for a table in time order
sums            the same features for a table in parts
combinations    which combinations would gain most
search          letting the validation rows choose the encodings and the combinations
running         means and counts that go on to follow a stream of rows
"""
