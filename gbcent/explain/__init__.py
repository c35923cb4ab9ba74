"""Ways to look inside a fitted GB-CENT.

parts         CAT-E's biases, vectors and factor term, each on its own
terms         a row's score as a sum
categories    one category's tree, and its vector's neighbours
methods       the estimators' methods that call those
"""
