"""Every benchmark as rows of one table. Each group's own module prints more when it is run."""

import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from benchmarks import analyses, collector, commands, files, fits, kafka_speed, readers, scale
from benchmarks.accuracy_targets import analysis_rows, spike_rows
from benchmarks.briefing import briefing_rows
from benchmarks.divides import bloc_speed_row, divide_rows
from benchmarks.exports import export_rows
from benchmarks.full_size import full_size_rows
from benchmarks.real import real_rows
from benchmarks.replays import replay_rows
from benchmarks.row import Row
from benchmarks.shifts import shift_rows
from benchmarks.timing import Timing
from benchmarks.together import together_rows

SEED = 2027


def _times(cpu: float, wall: float) -> str:
    return f"{cpu:.2f} s CPU, {wall:.2f} s wall"


def _race(work: str, ours: Timing, peer: Timing, factor: int) -> Row:
    cpu, wall = peer.cpu / ours.cpu, peer.wall / ours.wall
    detail = f"{_times(ours.cpu, ours.wall)} against {_times(peer.cpu, peer.wall)}"
    measured = f"**{cpu:.1f}x** in CPU, {wall:.1f}x in wall time: {detail}"
    return Row(work, measured, f"{factor}x", min(cpu, wall) >= factor)


def _fit_race(work: str, figures: dict, quality: str, target: str) -> Row:
    ours, peer = (_times(figures[f"{p}cpu"], figures[f"{p}wall"]) for p in ("", "peer_"))
    measured = f"**{figures['ratio']:.0f}x**: {ours} against {peer}; {quality}"
    return Row(work, measured, target, bool(figures["met"]))


def file_rows(folder: Path) -> Iterator[Row]:
    ours, peer = files.file_to_windows(folder, SEED)
    rate = f"{ours.result / 1e6:.1f} million events ({ours.result / ours.wall:,.0f} a second)"
    yield _race(f"CSV to windows and alerts, {rate}, against Raphtory", ours, peer, 3)
    series = files.modularity_series(folder, SEED)
    yield _race("180 daily party modularities, loading included, against igraph", *series, 20)


def kafka_rows(folder: Path) -> Iterator[Row]:
    speed = kafka_speed.throughput(folder)
    measured = f"**{speed.ratio:.1f}x**: {speed.ours} against {speed.plain_faust}"
    yield Row("Kafka to windows, against plain Faust", measured, "25x", speed.ratio >= 25)
    yield Row("Rebuild from Kafka, start-up included", str(speed.rebuild))
    fresh = kafka_speed.freshness(folder)
    work = f"Delay to `/metrics` at {fresh.events_per_second:,.0f} events/s, {fresh.refits} refits"
    measured = f"median {fresh.median:.1f} s, 99th percentile {fresh.p99:.1f} s"
    yield Row(work, measured, "5 s", fresh.p99 <= 5)
    for workers, rates in kafka_speed.second_worker(folder).items():
        yield Row(f"Intake by {workers} worker(s)", "; ".join(map(str, rates)))


def graph_tool_rows(folder: Path) -> Iterator[Row]:
    found = fits.finnish_camps()
    quality = f"no longer on {found['held_out_no_longer']:.0%} of {found['held_out_networks']}"
    work = "Camps on the Finnish networks, against graph-tool's best of ten"
    yield _fit_race(work, found, f"{quality} held out", "25x, 90%")
    found = fits.large_camps()
    work = "Camps on 100,000 accounts and 500,000 links, against one graph-tool fit"
    yield _fit_race(work, found, f"{found['nats_shorter']:.0f} nats shorter", "50x, no longer")


def fit_rows(folder: Path) -> Iterator[Row]:
    found = fits.warm_refit()
    work = "Warm against cold fit, after 1% of 5 million links change"
    yield _fit_race(work, found, f"{found['excess_length']:.4%} longer", "10x, 0.1%")
    found = fits.steadiness()
    others = ", ".join(f"{name} {each:.3f}" for name, each in found["unsteady"].items())
    measured = f"on {found['steady']:.1%} of {found['networks']}; not on: {others or 'none'}"
    work = "The AEI's range over ten seeds is within 0.01, Finnish networks with two camps"
    yield Row(work, measured, "95%", found["met"])
    found = fits.accuracy()
    agreement, jaccard = found["midterms_agreement"], found["lopsided_jaccard"]
    measured = (
        f"{agreement:.1%}; the optimum with {found['clusters_optimum_agreement']:.1%} is "
        f"{found['nats_shorter_than_clusters_optimum']:.0f} nats longer"
    )
    yield Row("Agreement with the midterms' clusters", measured, "94%", agreement >= 0.94)
    yield Row(
        "Planted camp of 1:40, worst of five", f"Jaccard {jaccard:.2f}", "0.8", jaccard >= 0.8
    )
    leads = fits.elites()
    met = leads.pop("met")
    measured = f"{min(leads.values()):.1f} to {max(leads.values()):.1f} nats shorter"
    yield Row("Elites against Gallagher's sampler, six camps", measured, "no longer", bool(met))
    yield bloc_speed_row()
    found = fits.compiling()
    yield Row("Compiling the fits, once", _times(found["cpu"], found["wall"]), "15 s", found["met"])


def scale_rows(folder: Path) -> Iterator[Row]:
    small, large = (scale.national(folder, SEED, share) for share in scale.SHARES)
    growth = large.cpu / small.cpu * 10 / (large.events / small.events)
    measured = f"{growth:.1f} times the time: {large.cpu:.0f} against {small.cpu:.0f} s CPU"
    yield Row("Ten times the events", measured, "11", growth <= 11)


def year_rows(folder: Path) -> Iterator[Row]:
    memory, stored = scale.year_of_turnover(SEED)
    measured = f"peak memory {memory:.2f}, checkpoint {stored:.2f}"
    yield Row(
        "After a year of turnover, against day 120", measured, "1.1", max(memory, stored) < 1.1
    )


def collector_rows(folder: Path) -> Iterator[Row]:
    found = collector.collector_speed()
    measured = ", ".join(f"{v}: {found[v]['per_second']:,} a second" for v in ("v1", "v2"))
    yield Row("Bluesky collector, messages", measured, "20,000", found["met"])


def reader_rows(folder: Path) -> Iterator[Row]:
    for name, small, large in readers.read_times(folder):
        rate, least = large.result / large.cpu, readers.PLAIN_CSV_ROWS_A_SECOND
        measured = f"{rate:,.0f} events per CPU-second; a small file in {1e3 * small.cpu:.0f} ms"
        budget = (f"{least:,.0f}", rate >= least) if name == "plain CSV" else ()
        yield Row(f"Reading and cleaning {name}", measured, *budget)
    cost, most = readers.message_microseconds(), readers.MESSAGE_MICROSECONDS
    yield Row("Decoding and cleaning a Kafka message", f"{cost:.2f} us", f"{most} us", cost <= most)


def measure_rows(folder: Path) -> Iterator[Row]:
    *costs, (_, stall) = analyses.cost().items()
    yield Row("All slow measures, CPU", ", ".join(f"{name}: {cpu:.1f} s" for name, cpu in costs))
    yield Row("The longest that they hold up another thread of a worker", f"{stall:.2f} s")


def command_rows(folder: Path) -> Iterator[Row]:
    for work, cpu, wall in commands.command_times(folder):
        yield Row(work, _times(cpu, wall))


GROUPS = {
    "replays": replay_rows,
    "files": file_rows,
    "kafka": kafka_rows,
    "graph-tool": graph_tool_rows,
    "fits": fit_rows,
    "scale": scale_rows,
    "collector": collector_rows,
    "readers": reader_rows,
    "exports": export_rows,
    "measures": measure_rows,
    "commands": command_rows,
    "together": together_rows,
    "spikes": spike_rows,
    "shifts": shift_rows,
    "real": real_rows,
    "analyses": analysis_rows,
    "divides": divide_rows,
    "briefing": briefing_rows,
    "year": year_rows,
    "full-size": full_size_rows,
}
ONLY_IF_NAMED = {"full-size"}  # It takes 20 minutes, and the machine to itself.
# These measure no time, so they may share the cores.
UNTIMED = {"spikes", "shifts", "real", "analyses", "divides", "briefing", "year"}


def group_rows(name: str) -> list[Row]:
    began, rows = time.monotonic(), []
    try:
        with tempfile.TemporaryDirectory() as folder:
            rows.extend(GROUPS[name](Path(folder)))
    except Exception as error:  # One broken group must not cost the hour's other figures.
        traceback.print_exc()
        rows.append(Row(f"The group `{name}`", f"failed with {type(error).__name__}", "", False))
    return [*rows, Row(f"The group `{name}` took", f"{time.monotonic() - began:.0f} s")]
