"""Each command as a user runs it, on small and large inputs, start-up included."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.released import CHECKOUT, run_riftwatch

DATA = Path("../shared/data").resolve()


def command_times(folder: Path) -> Iterator[tuple[str, float, float]]:
    """The work, and its CPU and wall seconds."""
    (folder / "tiny.csv").write_text("time,source,target,layer\n2024-05-01,a,b,repost\n")
    demo = ["demo", "--exit", "--port", "0", "--out", "demo"]
    networks = DATA / "finland-2019/networks"
    for work, arguments in {
        "`demo`, 1.4 million events to a report": demo,
        "`--help`": ["--help"],
        "`init`": ["init"],
        "`simulate`": ["simulate", "--out", "election"],
        "`replay`, one event": ["replay", "tiny.csv", "--out", "tiny"],
        "`replay`, midterms: 78,000 events": _replay("us-midterms-2010"),
        "`replay`, Congress: 2,050 thin days": _replay("us-congress-2016"),
        "`report`, Congress": ["report", "us-congress-2016"],
        "`network`, CLIMATE_p1": ["network", networks / "CLIMATE_p1.csv", "--out", "network"],
        "`grafana render`": ["grafana", "render", "--out", "grafana"],
    }.items():
        yield work, *run_riftwatch(CHECKOUT, folder, *arguments)


def _replay(name: str) -> list[str | Path]:
    events, roster = DATA / name / "events.csv.gz", DATA / name / "roster.csv"
    return ["replay", events, "--roster", roster, "--out", name]
