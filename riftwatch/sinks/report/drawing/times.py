"""Time along the x axis: ticks in the mission's zone, and the election calendar."""

from datetime import datetime, time

import polars as pl

from riftwatch.schemas.times import DAY, HOUR, WEEK
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.chart import Chart
from riftwatch.sinks.report.results import Results
from riftwatch.sinks.report.words import Clock, pixels

_TICK_PIXELS, _NUMBER_PIXELS = 58, 22
_MONTH = 30 * DAY
# Each interval between ticks, its rough length, and the format of its labels.
_INTERVALS = (
    *((f"{n}h", n * HOUR, "%H:%M") for n in (1, 3, 6, 12)),
    *((f"{n}d", n * DAY, "%d %b") for n in (1, 2, 4)),
    *((f"{n}w", n * WEEK, "%d %b") for n in (1, 2, 3)),
    *((f"{n}mo", n * _MONTH, "%b %Y") for n in (1, 3, 6)),
    *((f"{n}y", n * 12 * _MONTH, "%Y") for n in (1, 2, 5, 50)),
)


def _ticks(start: int, end: int, least_apart: float, clock: Clock) -> dict[float, str]:
    """Round wall-clock times. The axis itself is true time, so a change of clocks hides no hour."""
    every, _, form = next(each for each in _INTERVALS if each[1] >= least_apart)
    first, last = (clock.local(each).replace(tzinfo=None) for each in (start, end))
    first = pl.Series([first]).dt.truncate(every).item()
    ticks: dict[float, str] = {}
    for wall in pl.datetime_range(first, last, every, eager=True):
        if start <= (place := clock.unix(wall)) <= end:
            is_new_day = form == "%H:%M" and wall.time() == time()
            label = wall.strftime("%d %b" if is_new_day else form)
            ticks[place] = label if ":" in label else label.lstrip("0")
    return ticks


def add_time_axis(chart: Chart, results: Results, *, hourly: bool = False) -> None:
    """Results that come once a day get no ticks for hours."""
    start, end = map(int, chart.x)
    finest = HOUR if hourly else min(results.step, DAY)
    least_apart = max(finest, (end - start) * _TICK_PIXELS / chart.plot_width)
    ticks = _ticks(start, end, least_apart, results.clock)
    chart.axis("x", ticks, labelFlush=True)
    _add_calendar(chart, results)


def _add_calendar(chart: Chart, results: Results) -> None:
    """Each date has its number in the page's calendar, and its name too where there is room."""
    groups: list[list[tuple[int, int, str]]] = []
    for number, (day, name) in enumerate(results.calendar, 1):
        start, end = (results.clock.unix(datetime.combine(day, at)) for at in (time.min, time.max))
        place = int(max(start, chart.x[0]))
        if start > chart.x[1] or end < chart.x[0]:
            continue
        if not groups or chart.pixel(place) - chart.pixel(groups[-1][0][0]) > _NUMBER_PIXELS:
            groups.append([])
        groups[-1].append((place, number, name))
    rules = [{"x": place} for group in groups for place, _, _ in group]
    style = {"stroke": palette.INK, "strokeOpacity": 0.6, "strokeDash": [3, 3]}
    chart.add("rule", rules, zindex=1, y=-16, y2=chart.plot_height, **style)
    limits = [*(group[0][0] for group in groups), chart.x[1]][1:]
    labels = []
    for group, limit in zip(groups, limits, strict=True):
        place, number, name = group[0]
        room = chart.pixel(limit) - chart.pixel(place) - _NUMBER_PIXELS
        if len(group) > 1:
            text = f"{number}-{group[-1][1]}"
        else:
            text = f"{number} {name}" if pixels(name) <= room else str(number)
        names = ", ".join(name for _, _, name in group)
        labels.append({"x": group[-1][0], "text": text, "description": names})
    chart.add("text", labels, y=-10, dx=4, fontSize=12, fill=palette.MUTED)
