"""The models that the paper compares DeepGBM with (section 4.1).

    networks      a linear model, FM, Wide&Deep, DeepFM and PNN, and their training
    with_trees    the ablation D1: the GBDT itself beside CatNN, with nothing distilled
    estimator     CatNNClassifier, CatNNRegressor and LeafRefit

The other ablation, D2, is `fit_deepgbm` with no CatNN.
"""
