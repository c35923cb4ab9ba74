"""Timing contestants against each other, and printing the result."""

import time
from collections.abc import Callable, Iterable, Mapping
from statistics import median
from typing import Any


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(jobs: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Each job's median seconds. They take turns, so that a slow spell of the machine falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            time.sleep(0.1)  # until the last contestant's idle threads stop spinning
            times[name].append(seconds(job))
    return {name: median(found) for name, found in times.items()}


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title: str, *columns: str) -> None:
    """Start a Markdown table."""
    print(f"\n{title}\n")
    print_row(columns)
    print_row("---" for _ in columns)


def print_frame(title: str, frame: Any) -> None:
    """A DataFrame as a Markdown table, with its numbers to four places."""
    print_header(title, frame.index.name or "", *map(str, frame.columns))
    for label, *cells in frame.itertuples():
        print_row([label, *(f"{cell:.4f}" if isinstance(cell, float) else cell for cell in cells)])
