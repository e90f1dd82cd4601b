"""Print docs/metrics.md from the catalogue: `python docs/metrics.py > docs/metrics.md`."""

from riftwatch.schemas.catalogue import METRICS, RESULTS

HEAD = """\
# Metrics

In `metrics.csv` a metric has the name below. In Prometheus it gains the prefix `riftwatch_` and an
`election` label, and a counter also the suffix `_total`. A value that is undefined is left out, and
so is a label that does not apply. [methods.md](methods.md) has the formulas. `docs/metrics.py`
writes this page.
"""


def table(title, metrics):
    rows = [
        f"| `{metric.name}` | {', '.join(metric.labels)} | {metric.help} |" for metric in metrics
    ]
    return "\n".join(
        [f"## {title}", "", "| metric | labels | meaning |", "|---|---|---|", *rows, ""]
    )


print(HEAD)
print(table("In replays and live", [metric for metric in RESULTS if metric.live]))
print(table("In replays only", [metric for metric in RESULTS if not metric.live]))
print(table("Live only", [metric for metric in METRICS.values() if metric not in RESULTS]), end="")
