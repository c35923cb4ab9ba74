"""River's linear models, with the methods of an estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd


class RiverLinear:
    """Linear, logistic or softmax regression by AdaGrad, a row at a time.

    The numbers are standardised as they come, and each category has a weight.
    classes: None for a numeric target.
    """

    def __init__(self, classes: Any) -> None:
        from river import linear_model, optim, preprocessing

        self.scaler = preprocessing.StandardScaler()
        self.model: Any
        if classes is None:
            linear = linear_model.LinearRegression(optim.AdaGrad())
            self.model = preprocessing.TargetStandardScaler(linear)
            return
        self.classes_ = classes
        if len(classes) == 2:
            self.model = linear_model.LogisticRegression(optim.AdaGrad())
        else:
            self.model = linear_model.SoftmaxRegression(optim.AdaGrad())

    def partial_fit(self, X: pd.DataFrame, y: Any) -> "RiverLinear":
        if hasattr(self, "classes_"):
            y = np.searchsorted(self.classes_, y)
        for features, target in zip(self._features(X, learn=True), y.tolist(), strict=True):
            self.model.learn_one(features, target)
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        return np.array([self.model.predict_one(row) for row in self._features(X, learn=False)])

    def predict_proba(self, X: pd.DataFrame) -> Any:
        by_row = map(self.model.predict_proba_one, self._features(X, learn=False))
        return np.array([[p.get(k, 0.0) for k in range(len(self.classes_))] for p in by_row])

    def _features(self, X: pd.DataFrame, learn: bool) -> Iterator[dict[Any, float]]:
        is_number = [pd.api.types.is_numeric_dtype(X[name]) for name in X]
        for row in X.itertuples(index=False, name=None):
            cells = [(j, cell) for j, cell in enumerate(row) if not pd.isna(cell)]
            numbers = {str(j): float(cell) for j, cell in cells if is_number[j]}
            if learn:
                self.scaler.learn_one(numbers)
            ids = {f"{j}={cell}": 1.0 for j, cell in cells if not is_number[j]}
            yield self.scaler.transform_one(numbers) | ids
