"""A Dask DataFrame, read a partition at a time.

Every function here that takes a `Partition` runs on one of Dask's workers. It depends on nothing
but its arguments, so if a worker dies, another does the work again with the same result.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats, Ints, usable_cores
from tinygbm.runtime.progress import progress_bar
from tinygbm.tabular.reading import target
from tinygbm.tabular.reading.labelled import Labelled
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import is_dask
from tinygbm.tabular.reading.vocabulary import Vocabulary
from tinygbm.tabular.rows import Name

T = TypeVar("T")


class Partition(NamedTuple):
    number: int
    data: Labelled  # its `groups` are hashes, which mean the same in every partition


class Census(NamedTuple):
    lengths: Ints  # of the partitions, without their rows of weight 0
    labels: Any  # the different ones, if they are classes,
    counts: Ints  # with the number of rows of each,
    weights: Floats  # and what those weigh


@dataclass
class Partitioned:
    """A user's X, y, weights and groups, none of which has been computed."""

    columns: dict[str, Any]  # by the names that `Labelled.of` gives them
    shows_progress: bool = False

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, groups: Any) -> "Partitioned":
        given = {"y": y, "sample_weight": sample_weight, "groups": groups}
        others = {name: one for name, one in given.items() if one is not None or name == "y"}
        for name, one in others.items():
            if not is_dask(one):
                raise TypeError(
                    f"X is a Dask DataFrame, so {name} must be a Dask Series, "
                    f"not {type(one).__name__}"
                )
            if one.npartitions != X.npartitions:
                raise ValueError(
                    f"X has {X.npartitions} partitions, but {name} has {one.npartitions}. "
                    "Take both from the same DataFrame"
                )
        return cls({"X": X, **others})

    def collected(self) -> Labelled:
        """All the rows, in memory."""
        import dask

        computed = dask.compute(*self.columns.values())
        return Labelled.of(**dict(zip(self.columns, computed, strict=True)))

    def map(self, function: Callable[[Partition], T]) -> Iterator[T]:
        """The function's result for each partition that has rows, in their order.

        Each worker gets one partition at a time, so that the results do not pile up.
        """
        import dask

        X, *others = self.columns.values()
        side_by_side = X.map_partitions(
            _as_list, *others, meta=(None, object), enforce_metadata=False, align_dataframes=False
        )
        sent = dask.delayed(partial(_call, function, list(self.columns)))
        tasks = [sent(*numbered) for numbered in enumerate(side_by_side.to_delayed())]
        n_at_once = _count_workers()
        bar = progress_bar("partitions", len(tasks)) if self.shows_progress else nullcontext()
        with bar as shown:
            for start in range(0, len(tasks), n_at_once):
                for results in dask.compute(*tasks[start : start + n_at_once]):
                    yield from results
                    if shown is not None:
                        shown.update()

    def census(self, has_classes: bool) -> Census:
        lengths: dict[int, int] = {}
        by_label = []
        for number, length, of_labels in self.map(partial(_count, has_classes=has_classes)):
            lengths[number] = length
            by_label.append(of_labels)
        if not lengths:
            raise ValueError("X has no rows, or every row weighs zero")
        in_order = np.bincount(list(lengths), list(lengths.values())).astype(np.int64)
        totals = pd.concat(by_label).groupby(level=0, sort=False).sum()
        labels = target.as_target(totals.index.to_numpy(), len(totals))
        return Census(in_order, labels, totals["size"].to_numpy(), totals["sum"].to_numpy())

    def sample(self, chance: float, seed: int) -> Labelled:
        """Each row is in it with this chance. The rows keep their order."""
        pieces = list(self.map(partial(_sample, chance=chance, seed=seed)))
        table = pd.concat([piece.table for piece in pieces if len(piece.table)], ignore_index=True)
        for name, dtype in self.columns["X"].dtypes.items():
            if dtype == "category":  # partitions with different categories are joined as objects
                key = name if isinstance(name, int) else str(name)
                table[key] = table[key].astype("category")
        return Labelled(table, np.concatenate([piece.labels for piece in pieces]), None)

    def learn_values(self, reader: FrameReader, max_ids: int) -> None:
        """Give ids to the values that the reader lacks. The commonest come first."""
        empty = {
            name: replace(ids, ids={}, _by_form=None) for name, ids in reader.categorical.items()
        }
        if not empty:
            return
        totals: dict[Name, Counter[Any]] = {name: Counter() for name in empty}
        for counts in self.map(partial(_count_values, vocabularies=empty)):
            for name, total in totals.items():
                total.update(counts[name])
                if len(total) > 2 * max_ids:
                    totals[name] = Counter(dict(total.most_common(max_ids)))
        for name, total in totals.items():
            reader.categorical[name].number([text for text, _ in total.most_common()], max_ids)


def _count_workers() -> int:
    with suppress(ImportError, ValueError):  # there is no cluster
        from distributed import get_client

        return max(1, sum(get_client().nthreads().values()))
    return usable_cores()


def _as_list(*columns: Any) -> list[Any]:
    return list(columns)


def _call(
    function: Callable[[Partition], T], names: list[str], number: int, columns: list[Any]
) -> list[T]:
    """The function's one result, or none if the partition has no rows to learn from."""
    given = dict(zip(names, columns, strict=True))
    weighs_nothing = "sample_weight" in given and np.all(
        given["sample_weight"].to_numpy(na_value=np.nan) == 0
    )
    if len(given["X"]) == len(given["y"]) == 0 or weighs_nothing:
        return []
    try:
        groups = given.pop("groups", None)
        data = Labelled.of(given["X"], given["y"])
        if groups is not None:
            data = data._replace(groups=_hashes_of(groups, number))
        weight = target.as_weights(given.get("sample_weight"), len(data.table))
        return [function(Partition(number, data if weight is None else data.weighed(weight)))]
    except ValueError as error:
        raise ValueError(f"in partition {number}: {error}") from None


def _hashes_of(groups: "pd.Series[Any]", number: int) -> Ints:
    """A row whose group is missing is a group of its own."""
    own = np.random.default_rng(number).integers(2**64, size=len(groups), dtype=np.uint64)
    return np.where(groups.isna(), own, pd.util.hash_pandas_object(groups, index=False))


def _count(partition: Partition, has_classes: bool) -> tuple[int, int, pd.DataFrame]:
    _, labels, weight, _ = partition.data
    weights = pd.Series(1.0 if weight is None else weight, range(len(labels)))
    by_label = weights.groupby(labels if has_classes else np.zeros(len(labels)), sort=False)
    if by_label.ngroups > target.MAX_CLASSES:
        target.find_classes(labels)  # which says what is wrong
    return partition.number, len(labels), by_label.agg(["size", "sum"])


def _sample(partition: Partition, chance: float, seed: int) -> Labelled:
    draws = np.random.default_rng([seed, partition.number]).random(len(partition.data.table))
    return partition.data.take(np.flatnonzero(draws < chance))


def _count_values(
    partition: Partition, vocabularies: dict[Name, Vocabulary]
) -> dict[Name, dict[Any, int]]:
    counts = {}
    for name, empty in vocabularies.items():
        vocabulary = replace(empty, ids={})
        ids = vocabulary.read(partition.data.table[name], max_ids=np.inf).ids
        counts[name] = dict(zip(vocabulary.ids, np.bincount(ids).tolist(), strict=True))
    return counts
