"""The library's DeepGBM, updated after every day."""

import pandas as pd

from distill import DeepGBMClassifier
from tinygbm_lab.course.kit import Floats, Ints


class Model:
    def fit(self, X: pd.DataFrame, y: Ints) -> None:
        self.network = DeepGBMClassifier(random_state=0).fit(X.drop(columns="day"), y)

    def predict(self, X: pd.DataFrame) -> Floats:
        return self.network.predict_proba(X.drop(columns="day"))[:, 1]

    def update(self, X: pd.DataFrame, y: Ints) -> None:
        # Without `force`, a day with no gusts or a day of storms may be taken for a broken feed.
        self.network.partial_fit(X.drop(columns="day"), y, force=True)
