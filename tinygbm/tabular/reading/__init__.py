"""From a user's cells to rows.

frame       which columns a model reads, and how
columns     one column, as numbers or as ids
dates       a date's weekday, day of the year and hour
target      targets and weights
labelled    a table together with those
groups      rows that must stay together
lists       frames of clicks and of recommendations, for their metrics
"""
