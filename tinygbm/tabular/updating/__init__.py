"""What every model's update needs to know of the rows so far. None of it is a row.

memory     all of it together, and the table of the updates' scores
repeats    recognising rows that were learnt before
targets    recognising targets that are broken
columns    recognising a column that is dead
broken     the refusal
"""
