"""Time a function in a process of its own, so that each side of a ratio starts alike."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    cpu: float  # seconds, in all threads
    wall: float
    peak_bytes: int
    result: Any


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Timing:
    """Imports at the top of the function's module are not timed; those inside it are."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(timed, function, *arguments).result()


def on_all_cores(function: Callable[..., Any], jobs: Sequence[tuple]) -> list[Any]:
    """The function's result for each tuple of arguments, in order."""
    with ProcessPoolExecutor(
        len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")
    ) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True)))


def timed(function: Callable[..., Any], *arguments: Any) -> Timing:
    cpu, wall = time.process_time(), time.perf_counter()
    result = function(*arguments)
    return Timing(time.process_time() - cpu, time.perf_counter() - wall, peak_bytes(), result)


def peak_bytes() -> int:
    # Not getrusage, whose peak a new process inherits from its parent.
    return status_bytes("VmHWM")


def status_bytes(name: str, process: int | str = "self") -> int:
    status = Path(f"/proc/{process}/status").read_text(encoding="utf-8")
    return 1024 * int(re.findall(rf"{name}:\s*(\d+)", status)[0])
