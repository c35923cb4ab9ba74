"""What all estimators share. No algorithm lives here.

parameters    the parameters that they all have
fitted        what a fitted one holds, and its scores for a raw table
base          `fit`, `save` and `load`
foresight     the trend and the intervals, which need the first fit's errors
protocol      the steps of every update
update        `partial_fit` on rows with targets
large         `fit` on a table in parts, from memory or from Dask
tasks         predicting a class, or a number
sklearn_api   what scikit-learn expects
documenting   a docstring with every parameter
other_names   what other libraries call our parameters
"""
