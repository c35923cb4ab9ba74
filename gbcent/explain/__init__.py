"""Ways to look inside a fitted GB-CENT.

terms         a row's score as a sum
categories    one category's tree, and its vector's neighbours
methods       the estimators' methods that call those
"""
