"""The models that the slides compare GB-CENT with.

factorization    FM and SVDFeature: CAT-E, with the numbers made into fields
encoded_trees    GBDT-OH and GBDT-CE: a GBDT, with the categories made into numbers
estimator        both as estimators
storage          both in the model file
"""
