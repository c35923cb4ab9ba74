"""The methods by which every GB-CENT estimator lets a user look inside."""

from typing import Any

import pandas as pd

from gbcent.explain.categories import ALL_ROWS, CategoryView
from gbcent.explain.terms import term_names, terms
from tinygbm.runtime import threads
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.reading.lists import require_count
from tinygbm.tabular.rows import Name, Rows


class LookingInside(Estimator):
    """For an estimator whose models are `GBCENTModel`s."""

    def explain(self, X: Any) -> pd.DataFrame:
        """Each row's raw score as a sum: the baseline, biases, factor term and trees."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        return self._terms_of(self.read_rows(X), index)

    def _terms_of(self, rows: Rows, index: Any) -> pd.DataFrame:
        columns = pd.Index(term_names(self.field_names()))
        with threads(self.n_jobs):
            frames = [pd.DataFrame(terms(model, rows), index, columns) for model in self.models_]
        return self.with_trend(self.side_by_side(frames, "term"), rows)

    def field_names(self) -> list[Name]:
        """Of the columns that CAT-E reads."""
        return list(self.reader_.categorical)

    def tree_to_text(self, column: Name | None = None, value: Any = None, label: Any = None) -> str:
        """The tree of one category, such as ("userId", 7), as nested if and else.

        With no column, the tree of all rows.
        label: with more than two classes, the class whose model to look at.
        """
        return self._view(label).tree(column, value).text()

    def plot_tree(
        self, column: Name | None = None, value: Any = None, label: Any = None, ax: Any = None
    ) -> Any:
        """Draw the tree of one category with Matplotlib, and return the axes.

        label: with more than two classes, the class whose model to look at.
        """
        return self._view(label).tree(column, value).draw(ax)

    def category_trees(self, label: Any = None) -> pd.DataFrame:
        """The trees that were kept, in the order of their growing: column, value, rows, leaves.

        label: with more than two classes, the class whose model to look at.
        """
        return self._view(label).kept_trees()

    @property
    def trees_per_column_(self) -> Any:
        """How many trees each column kept, as a Series. With more classes, summed over them."""
        self.require_fit()
        views = [CategoryView(model, self.reader_) for model in self.models_]
        columns = pd.concat([view.kept_trees()["column"] for view in views])
        names = [ALL_ROWS, *self.reader_.categorical]
        return columns.value_counts().reindex(names, fill_value=0).rename("trees")

    def neighbours(
        self, column: Name, value: Any, k: int = 10, min_rows: int = 1, label: Any = None
    ) -> pd.DataFrame:
        """The k values of a column whose vectors point most nearly the way that this value's does.

        A rare value's vector is mostly noise. `min_rows` leaves out those with fewer training rows.
        label: with more than two classes, the class whose model to look at.
        """
        view = self._view(label)
        require_count(k)
        return view.neighbours(column, value, k, min_rows)

    def _view(self, label: Any) -> CategoryView:
        self.require_fit()
        if len(self.models_) == 1:
            return CategoryView(self.model_, self.reader_)
        labels = self.classes_.tolist()
        if label not in labels:
            raise ValueError(
                f"each class has a model of its own: give one of {labels[:20]} as label"
            )
        return CategoryView(self.models_[labels.index(label)], self.reader_)
