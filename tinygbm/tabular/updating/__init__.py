"""What the updates of all the families share. `tabular.estimator.update` puts it in order.

Learning:

    evidence   how far new rows may move a weight
    ledger     the same over a whole stream, in which the world may change
    slices     a large batch is learnt in parts

Guarding:

    memory     what an estimator remembers for its updates. None of it is a row
    repeats    recognising rows that were learnt before
    targets    recognising targets that are broken
    columns    recognising a column that is dead
    broken     the refusal
"""
