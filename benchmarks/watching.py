"""The peak memory of a job, in a process of its own."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from typing import TypeVar

import psutil

T = TypeVar("T")


def watched(job: Callable[[], T]) -> tuple[T, float]:
    """The job's result, and the most gigabytes that its process had resident."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(_own_id).result())
        running = pool.submit(job)
        peak = 0
        while wait([running], timeout=0.01).not_done:
            peak = max(peak, process.memory_info().rss)
        return running.result(), peak / 1e9


def _own_id() -> int:
    return psutil.Process().pid
