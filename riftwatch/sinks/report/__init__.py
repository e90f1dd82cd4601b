"""One self-contained HTML page from an output folder. It holds no script and loads nothing."""

from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import jinja2
from markupsafe import Markup

from riftwatch.schemas.catalogue import analyses, polarization
from riftwatch.schemas.catalogue.thin import SUPPORT
from riftwatch.schemas.errors import InputError, writing
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.settings import DEFAULT_ELECTION, Settings
from riftwatch.sinks import wording
from riftwatch.sinks.folder import RUN
from riftwatch.sinks.report import words
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.results import Results
from riftwatch.sinks.report.sections import (
    alerts,
    alignment,
    coverage,
    further,
    parties,
    topics,
    watch,
)


def write_report(folder: Path, file: Path, settings: Settings) -> None:
    """A zone or a calendar in the settings replaces the one that the folder records."""
    results = Results(folder, settings)
    if file.resolve() in {(folder / name).resolve() for name in (RUN, *results.run.outputs)}:
        raise InputError(f"{file} is one of the results: choose another --out")
    page = _page(results)
    file.parent.mkdir(parents=True, exist_ok=True)
    with writing(file):
        file.write_bytes(page.encode())


def _page(results: Results) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= words.FILTERS | {"moment": results.clock.moment, "day": results.clock.day}
    templates.globals |= {"palette": palette, "run": results.run, "results": results}
    templates.globals |= {"core": polarization, "more": analyses, "support": SUPPORT}
    templates.globals |= {"wording": wording, "all_topics": ALL_TOPICS}
    style = templates.get_template("style.css").render()
    return templates.get_template("page.html").render(
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        default_election=DEFAULT_ELECTION,
        version=version("riftwatch"),
        watch=watch.section(results),
        alerts=alerts.section(results),
        parties=parties.section(results),
        topics=topics.section(results),
        alignment=alignment.section(results),
        further=further.section(results),
        coverage=coverage.section(results),
    )
