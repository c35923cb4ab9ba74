"""From a user's cells to rows.

A fit settles each column's kind and spelling once. That is the *schema*, and the model keeps it.
From then on a cell is read by its column's schema, so a record equals its row in a frame or a file.

schema        which columns a model reads, and how
tables        a frame, from whatever the user brought
kinds         what a column holds
quantity      a column of numbers, dates or durations
readings      all that its cells may mean
numbers       what one text may mean as a number
dates         and as a date or a duration
clock         time zones, and a date's weekday, day of the year and hour
vocabulary    a column of categories, or of words
drift         noticing columns that are not as they were in training
target        targets and weights
labelled      a table together with those
order         whether the rows are in time order
groups        rows that must stay together
partitions    a Dask DataFrame, a partition at a time
dealing       from its partitions to parts on disk
lists         frames of clicks and of recommendations, for their metrics
"""
