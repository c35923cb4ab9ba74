"""From categorical columns to the numbers that trees can split.

keys            groups of rows: those that agree in a column, or in a combination of columns
encodings       each group's features, such as its mean target and its count
combinations    which combinations would gain most
search          the whole search for combinations, with its test on the validation rows
running         means and counts that go on to follow a stream of rows
"""
