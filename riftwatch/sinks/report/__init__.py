"""One self-contained HTML page from an output folder. As a file it holds no script or form."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from types import CodeType
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from riftwatch.schemas import verdicts as reviewing
from riftwatch.schemas.catalogue import analyses, divides, polarization, weeks
from riftwatch.schemas.catalogue.thin import SUPPORT
from riftwatch.schemas.errors import InputError, writing
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.settings import DEFAULT_ELECTION, Settings
from riftwatch.schemas.verdicts import Verdict, by_alert
from riftwatch.sinks import wording
from riftwatch.sinks.folder import BRIEFING, REPORT, RUN
from riftwatch.sinks.journal import NOTIFIED, VERDICTS, verdict_journal
from riftwatch.sinks.report import words
from riftwatch.sinks.report.briefing import Briefing
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.results import Results, clock_of
from riftwatch.sinks.report.sections import (
    alerts,
    alignment,
    blocs,
    briefing,
    coverage,
    further,
    parties,
    topics,
    watch,
)
from riftwatch.sinks.report.status import LiveStatus
from riftwatch.sinks.report.words import Clock

_LIVE_POLICY = "connect-src 'self'; form-action 'self'"


class _CompiledTemplates(jinja2.BytecodeCache):
    """Compiling the templates takes longer than filling them, so it is done once."""

    def __init__(self) -> None:
        self._code: dict[str, CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get(bucket.key)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.code


_COMPILED = _CompiledTemplates()


class Report:
    """The charts are drawn once, here. Verdicts and the live status can then change cheaply."""

    def __init__(self, results: Results) -> None:
        self.results, self.briefing = results, Briefing(results)
        self._sections = {
            "briefing": self.briefing,
            "charts": briefing.section(results, self.briefing),
            "watch": watch.section(results),
            "alerts": alerts.section(results),
            "parties": parties.section(results),
            "topics": topics.section(results),
            "blocs": blocs.section(results),
            "alignment": alignment.section(results),
            "further": further.section(results),
            "coverage": coverage.section(results),
        }

    def page(self, verdicts: Sequence[Verdict], live: LiveStatus | None = None) -> str:
        """With `live` the page has a script that refreshes it, and forms."""
        results = self.results
        names = {"results": results, "run": results.run, "verdicts": by_alert(verdicts)}
        return _render(
            "report.html", results.run.election, results.clock, live, names | self._sections
        )


def waiting_page(settings: Settings, live: LiveStatus) -> str:
    """The live page before there are any results."""
    return _render("waiting.html", settings.election, clock_of(settings), live, {})


def write_report(
    folder: Path,
    file: Path | None,
    settings: Settings,
    since: int | None = None,
    until: int | None = None,
) -> list[Path]:
    """Write the page, or to a `.md` file the briefing, or with no `file` both into the folder.

    A zone or a calendar in the settings replaces the one that the folder records.
    """
    results = Results(folder, settings, since, until)
    files = [file] if file else [folder / REPORT, folder / BRIEFING]
    kept = {(folder / name).resolve() for name in (RUN, VERDICTS, NOTIFIED, *results.run.outputs)}
    report = None
    for each in files:
        if each.resolve() in kept:
            raise InputError(f"{each} is one of the results: choose another --out")
        if each.suffix.lower() == ".md":
            text = (report.briefing if report else Briefing(results)).markdown()
        else:
            report = Report(results)
            text = report.page(verdict_journal(folder).read())
        each.parent.mkdir(parents=True, exist_ok=True)
        with writing(each):
            each.write_bytes(text.encode())
    return files


def _render(
    template: str, election: str, clock: Clock, live: LiveStatus | None, names: dict[str, Any]
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        bytecode_cache=_COMPILED,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= words.FILTERS | {"moment": clock.moment, "day": clock.day}
    templates.filters["marks"] = partial(wording.marks, moment=clock.moment)
    templates.globals |= names | {"palette": palette, "live": live, "election": election}
    templates.globals |= {"core": polarization, "more": analyses, "support": SUPPORT}
    templates.globals |= {"divides": divides, "weeks": weeks}
    templates.globals |= {"wording": wording, "all_topics": ALL_TOPICS}
    templates.globals |= {
        "reviewing": reviewing,
        "reviewer": reviewing.login_name() if live else "",
    }
    style, script = (templates.get_template(name).render() for name in ("style.css", "live.js"))
    allowed = f"script-src {_digest(script)}; {_LIVE_POLICY}" if live else "form-action 'none'"
    return templates.get_template(template).render(
        style=Markup(style),
        script=Markup(script),
        policy=Markup(
            f"default-src 'none'; style-src {_digest(style)}; base-uri 'none'; {allowed}"
        ),
        unnamed=election == DEFAULT_ELECTION,
        version=version("riftwatch"),
    )


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
