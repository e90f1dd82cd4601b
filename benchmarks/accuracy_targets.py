"""The benchmarks that count right and wrong answers, as rows of the table."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import alerts, analyses
from benchmarks.row import Row


def _catch(found: dict) -> str:
    delay = found["median_delay_minutes"]
    caught = f"{found['campaigns'] - found['misses']} of {found['campaigns']} warned of"
    return f"{caught}, median delay {delay:.0f} min" if delay else caught


def _catch_and_false(found: dict) -> str:
    false = f"{found['false_alerts']} false in {found['topic_weeks']:.0f} topic-weeks"
    return f"{_catch(found)}, {false} ({found['false_per_topic_week']:.3f})"


def _misses(peers: dict) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {each['misses']}" for name, each in peers.items())


def spike_rows(folder: Path) -> Iterator[Row]:
    for work, comparison in (
        ("Simulated swarms and repeaters, without viral posts", alerts.campaigns),
        ("The same where viral posts add 30% to the reposts", alerts.viral),
    ):
        found = comparison()
        yield Row(work, _catch_and_false(found), "98%, 20 min, 0.05", found["met"])
    found = alerts.peers()
    ours = f"ours {found['riftwatch']['misses']}"
    work = "Misses at no more false alerts, peers on a camp's counts"
    yield Row(work, f"{ours}; {_misses(found['on_counts'])}", "half the best", found["met"])
    work = "The same, peers given the ratio of the two camps"
    yield Row(work, _misses(found["on_ratio"]), "half the best", found["met"])
    yield Row("A threshold on the 60-day component", _catch(found["component_threshold"]))
    yield Row("Campaigns that ramp up", _catch_and_false(alerts.ramps()))
    found = alerts.untouched()
    midterms, congress = found["us-midterms-2010"], found["us-congress-2016"]
    measured = (
        f"midterms: {midterms['spikes']} warnings and {midterms['shifts']} shifts in "
        f"{midterms['topic_weeks']:.0f} topic-weeks; Congress: {congress['spikes']} warnings in "
        f"{congress['topic_weeks']:.0f}, and {congress['shifts']} shifts"
    )
    target = f"{found['most_alerts']} alerts; no warning"
    yield Row("The real streams, untouched", measured, target, found["met"])
    for size, found in alerts.planted().items():
        yield Row(f"Planted in the midterms: {size.replace('_', ' ')} in 3 hours", _catch(found))


def analysis_rows(folder: Path) -> Iterator[Row]:
    found = analyses.normalised()
    worst, near = found["worst_miss"], found["random_graphs_near_zero"]
    work = "Normalised AEI against the five reference values"
    yield Row(work, f"off by at most {worst:.3f} in 100 runs", "0.04", worst <= 0.04)
    measured = f"{near:.0%} of 100; the worst at {found['worst_on_random_graphs']:.3f}"
    yield Row("The same within 0.05 of zero on random graphs", measured, "95%", near >= 0.95)
    coverage = analyses.known_camps()
    met = coverage.pop("met")
    measured = f"cover {min(coverage.values()):.1%} to {max(coverage.values()):.1%}"
    yield Row("95% intervals of alignment, true camps, 18 settings", measured, "92%", met)
    for name, found in analyses.elections().items():
        measured = f"cover {found['covered']:.0%}; the truth is above {found['planted_above']:.0%}"
        yield Row(f"The same with fitted camps, {name}", measured)
    for name, found in analyses.jackknife().items():
        yield Row(f"1.96 jackknife errors, {name} accounts", f"cover {found['covered']:.0%}")
