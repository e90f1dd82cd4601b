"""`make bench`, or `make bench ONLY="files kafka"`: one table, and status 1 for any miss."""

import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchmarks.released import CHECKOUT, run_riftwatch
from benchmarks.row import Row
from benchmarks.targets import GROUPS, ONLY_IF_NAMED, UNTIMED, group_rows
from benchmarks.timing import on_all_cores


def main(names: list[str]) -> int:
    if unknown := set(names) - GROUPS.keys():
        sys.exit(f"No such group: {', '.join(unknown)}. There are: {', '.join(GROUPS)}")
    print("| work | measured | target | met |\n|---|---|---|---|")
    began, missed = time.monotonic(), False
    for row in _rows(names or [name for name in GROUPS if name not in ONLY_IF_NAMED]):
        print(row, flush=True)
        missed |= row.met is not None and not row.met
    if not names:
        minutes = (time.monotonic() - began) / 60
        print(Row("All of the above", f"{minutes:.0f} minutes", "60", minutes < 60))
        missed |= minutes >= 60
    return int(missed)


def _rows(names: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:  # This compiles the kernels for every group.
        run_riftwatch(CHECKOUT, Path(folder), "demo", "--exit", "--port", "0", "--out", "demo")
    for name in names:
        if name not in UNTIMED:
            yield from group_rows(name)
    if untimed := [(name,) for name in names if name in UNTIMED]:
        yield from chain(*on_all_cores(group_rows, untimed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
