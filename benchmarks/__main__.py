"""`make bench`, or `make bench ONLY="files kafka"`: one table, and status 1 for any miss."""

import sys
import tempfile
from pathlib import Path

from benchmarks.targets import GROUPS, ONLY_IF_NAMED


def main(names: list[str]) -> int:
    if unknown := set(names) - GROUPS.keys():
        sys.exit(f"No such group: {', '.join(unknown)}. There are: {', '.join(GROUPS)}")
    print("| work | measured | target | met |\n|---|---|---|---|")
    missed = False
    for name in names or [name for name in GROUPS if name not in ONLY_IF_NAMED]:
        with tempfile.TemporaryDirectory() as folder:
            for row in GROUPS[name](Path(folder)):
                print(row, flush=True)
                missed |= row.met is not None and not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
