"""The time to score one record, as a multiple of CatBoost's for a list of the same raw values."""

import copy
import warnings
from functools import partial
from typing import Any

from benchmarks import real_tables as real
from benchmarks.accuracy import catboost_entry, our_model
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from benchmarks.timing import Job, race

N_RECORDS = 300


def each_of(predict: Any, records: list[Any]) -> None:
    for record in records:
        predict(record)


def requests(table: Table) -> dict[str, Job]:
    X, y, cut = table.X, table.y, table.cut
    method = "predict_proba" if real.has_classes(table) else "predict"
    asked = slice(cut, cut + N_RECORDS)

    peer, filled = catboost_entry(table)
    peer.fit(filled.iloc[:cut], y[:cut])
    lists = filled.iloc[asked].to_numpy(object).tolist()
    jobs: dict[str, Job] = {"catboost": partial(each_of, getattr(peer, method), lists)}

    models = {name: our_model(name, table) for name in ("gbdt", "deepgbm", "gbcent")}
    for model in models.values():
        model.fit(X.iloc[:cut], y[:cut])
    models["deepgbm, updated"] = copy.deepcopy(models["deepgbm"]).partial_fit(X.iloc[cut:], y[cut:])
    for name, model in models.items():
        jobs[name] = partial(each_of, getattr(model, method), X.iloc[asked].to_dict("records"))
    return jobs


def main() -> None:
    options = real.table_parser(__doc__).parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name, table in real.chosen_tables(options, ["adult" if options.folder else "flights"]):
        times = race(requests(table), repeats=9)
        print_header(f"One record of {real.with_source(name)}", "model", "µs", "over CatBoost's")
        for model, taken in times.items():
            print_row([model, f"{1e6 * taken / N_RECORDS:.0f}", f"{taken / times['catboost']:.2f}"])


if __name__ == "__main__":
    main()
