"""LightGBM as a careful user fits it to rows in time order."""

from typing import Any

import pandas as pd

MANY_ROWS = 300_000


class CarefulLightGBM:
    """The last tenth of the rows says when to stop. Then it is fitted again, on all of them."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind  # LGBMClassifier or LGBMRegressor

    def fit(self, X: pd.DataFrame, y: Any) -> Any:
        """Returns LightGBM's own fitted estimator."""
        from lightgbm import early_stopping

        model = self.kind(n_estimators=2000, num_leaves=63, colsample_bytree=0.6, verbose=-1)
        model.set_params(learning_rate=0.1 if len(y) > MANY_ROWS else 0.05)
        n_train = int(0.9 * len(y))
        tail = (X.iloc[n_train:], y[n_train:])
        stop = early_stopping(50, verbose=False)
        model.fit(X.iloc[:n_train], y[:n_train], eval_set=[tail], callbacks=[stop])
        return model.set_params(n_estimators=model.best_iteration_).fit(X, y)
