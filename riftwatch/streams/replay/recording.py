"""One election's events, read from files or frames and put in order of time."""

import time as wall_clock
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from riftwatch.engine.pseudonyms import roster_pseudonyms
from riftwatch.engine.strays import STRAY_DATE, most_in_one_file, stray_days
from riftwatch.schemas.arrays import Records
from riftwatch.schemas.batch import ABSENT, Batch
from riftwatch.schemas.errors import InputError, printable_path
from riftwatch.schemas.events import PLACE
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.run import REFUSED_SCHEMA, first_of_each_reason, refusals
from riftwatch.schemas.settings import DEFAULT_ELECTION, Settings
from riftwatch.schemas.times import DAY, seconds
from riftwatch.streams.cleaning import Cleaned
from riftwatch.streams.copies import row_digests
from riftwatch.streams.intake import OTHER_ELECTION, Intake
from riftwatch.streams.readers import EventFiles
from riftwatch.streams.readers.ahead import one_ahead
from riftwatch.streams.replay.gaps import gap_files, read_gaps
from riftwatch.streams.replay.spool import Spool
from riftwatch.streams.replay.texts import CitizenNames, RosterTexts
from riftwatch.streams.sources import Source

ProgressCallback = Callable[[float], object]  # is told the share of the reading that is done


class Reading:
    """Takes files and frames through intake, and keeps one election's events, sorted by day.

    With `may_overlap`, rows without an id get one, so that another file's copies can be dropped.
    `on_events` is given the election's cleaned events, while they still have their ids and `text`.
    """

    def __init__(
        self,
        settings: Settings,
        roster: Roster,
        key: bytes,
        intake: Intake,
        *,
        may_overlap: bool,
        on_events: Callable[[pl.DataFrame], object] = lambda _: None,
    ) -> None:
        self._settings, self._roster, self._key = settings, roster, key
        self._intake, self._may_overlap, self._on_events = intake, may_overlap, on_events
        self._members = roster_pseudonyms(roster, key)
        self._unmatched = pl.Series(self._members)
        self._elections: dict[str, None] = {}
        self._origins: list[tuple[str, str]] = []  # a name, and what its places count
        self._refused = [pl.DataFrame(schema=REFUSED_SCHEMA)]
        self._days_of_files: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self.spool, self.texts, self.citizens = Spool(), RosterTexts(roster), CitizenNames(key)
        self.has_text = False
        self.last_place, self.unit = 0, "row"  # of the last row that was read, usable or not

    @property
    def election(self) -> str:
        """The one that the settings name, or else the only one in the events."""
        named = self._settings.election
        return named if named != DEFAULT_ELECTION else next(iter(self._elections), named)

    @property
    def refused(self) -> pl.DataFrame:
        return pl.concat(self._refused)

    @property
    def absent(self) -> Roster:
        """The members that are in no event."""
        is_absent = np.isin(self._members, self._unmatched.to_numpy())
        return Roster(tuple(compress(self._roster.members, is_absent)))

    @property
    def reads_words(self) -> bool:
        return self._settings.analyses.enabled and bool(self._roster.members)

    def read_file(self, files: EventFiles, path: Path, number: int = 0) -> Iterator[float]:
        """Yield the share of the file that has been read. `number` tells it from the others."""
        usable = 0
        refused_before = len(self._refused)
        # Parsing, cleaning and the rest each have a thread, and each works on another chunk.
        chunks = one_ahead(files.chunks(path))
        for chunk, cleaned in one_ahead((each, self._clean(each.frame)) for each in chunks):
            self.last_place = int(chunk.frame[PLACE].to_numpy().max(initial=0))
            self.unit = chunk.unit
            usable += self._take(cleaned, number, printable_path(path), chunk.unit)
            yield chunk.progress
        # A file with no events and no refusals is fine: it may cover a quiet hour.
        if not usable and any(map(len, self._refused[refused_before:])):
            raise _nothing_usable(str(path), self._refused[refused_before:])

    def words_naming_citizens(self, files: EventFiles) -> list[str]:
        """List the words in the roster's texts that name an account outside the roster."""
        if not self.reads_words:
            return []
        self.citizens.add_accounts(pl.Series(files.handles(), dtype=pl.String))
        days = map(self.spool.day, self.spool.events_by_day())
        return self.citizens.among(self.texts.words(), days, self._members)

    def require_one_election(self) -> None:
        undecided = self._settings.election == DEFAULT_ELECTION and len(self._elections) > 1
        if undecided or self.election not in (self._elections or [self.election]):
            names = ", ".join(map(repr, sorted(self._elections)[:10]))
            raise InputError(
                f"a replay reads one election, and the events name {names}: "
                "choose one with --election, or with `election` in the settings"
            )

    def _clean(self, frame: pl.DataFrame) -> Cleaned:
        return self._intake.cleaner.clean(frame, int(wall_clock.time()), keep_text=True)

    def _take(self, cleaned: Cleaned, source: int, name: str, unit: str) -> int:
        self._origins.append((name, unit))
        origin = len(self._origins) - 1
        prepared = self._intake.pseudonymise(cleaned)
        self._refused.append(refusals(prepared.refused, name, unit))
        self._elections |= dict.fromkeys(prepared.batches)
        election_of = pl.col("election").fill_null(self._settings.election)
        ours = cleaned.events.filter(election_of == self.election)
        digests = None
        if self._may_overlap and ours["id"].has_nulls():
            digests = row_digests(ours.filter(pl.col("id").is_null()), self._key)
        self.texts.add(ours)
        self.has_text |= ours["text"].null_count() < len(ours)
        self._on_events(ours)
        if self.reads_words:
            self.citizens.add(cleaned.events)
        for election, batch in prepared.batches.items():
            if election != self.election:
                self._refuse(batch.rows, OTHER_ELECTION, origin)
                continue
            days, counts = np.unique(batch.rows["time"] // DAY, return_counts=True)
            self._days_of_files[source].update(
                dict(zip(days.tolist(), counts.tolist(), strict=True))
            )
            if digests is None:
                self.spool.add(batch, origin)
            else:
                has_no_id = batch.rows["id"] == ABSENT
                batch.rows["id"][has_no_id] = digests
                self.spool.add(batch.select(~has_no_id), origin)
                self.spool.add(batch.select(has_no_id), origin, digested_in=source)
            for end in ("source", "target") if len(self._unmatched) else ():
                accounts = pl.Series(batch.rows[end])
                found = accounts.filter(accounts.is_in(self._unmatched.implode()))
                self._unmatched = self._unmatched.filter(~self._unmatched.is_in(found.implode()))
        return sum(map(len, prepared.batches.values()))

    def _refuse(self, rows: Records, reason: str, origin: int) -> None:
        self.citizens.add_pseudonyms(np.union1d(rows["source"], rows["target"]))
        places = pl.DataFrame({PLACE: rows[PLACE]}).with_columns(reason=pl.lit(reason))
        self._refused.append(refusals(places, *self._origins[origin]))


class Recording(Reading):
    """Reads everything when it is made, and raises InputError if there is nothing to replay."""

    def __init__(
        self,
        sources: Iterable[Source],
        settings: Settings,
        roster: Roster,
        key: bytes,
        on_progress: ProgressCallback,
    ) -> None:
        sources = _once_each(sources)
        self.gap_files = gap_files(_paths(sources))
        self.gaps = [gap for file in self.gap_files for gap in read_gaps(file)]
        sources = [each for each in sources if not {*_paths([each])} & {*self.gap_files}]
        self.paths = paths = _paths(sources)
        intake = Intake(settings, key, roster)
        super().__init__(settings, roster, key, intake, may_overlap=len(sources) > 1)
        self._name = str(paths[0]) if len(paths) == len(sources) == 1 else "the input"
        self.files = EventFiles(paths, settings, roster, has_other_input=len(paths) < len(sources))
        for number, source in enumerate(sources):
            if isinstance(source, str | PathLike):
                for share in self.read_file(self.files, Path(source), number):
                    on_progress((number + share) / len(sources))
            else:
                cleaned = self._clean(intake.cleaner.numbered(source))
                self._take(cleaned, number, "the frame", "row")
        for day in stray_days(
            most_in_one_file(self._days_of_files.values()), seconds(settings.window)
        ):
            for origin, rows in self.spool.remove_day(day):
                self._refuse(rows, STRAY_DATE, origin)
        self.events_by_day = self.spool.events_by_day()
        self._require_something_to_replay()

    def day(self, day: int) -> Batch:
        return self.spool.day(day)

    def _require_something_to_replay(self) -> None:
        if not self._elections:
            raise _nothing_usable(self._name, self._refused)
        self.require_one_election()
        if self._roster.members and len(self._unmatched) == len(self._members):
            raise InputError(
                f"the roster matches no account in the events (its first is "
                f"{self._roster.members[0].account!r}): one may hold handles and the other ids, "
                "or the roster may lack a platform, as in telegram:annlee"
            )


def _paths(sources: Iterable[Source]) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | PathLike)]


def _once_each(sources: Iterable[Source]) -> list[Source]:
    """Drop repeated sources, which overlapping wildcards give, so that none is counted twice."""
    distinct: dict[Path | int, Source] = {}
    for source in sources:
        is_path = isinstance(source, str | PathLike)
        distinct.setdefault(Path(source).resolve() if is_path else id(source), source)  # type: ignore[arg-type]
    return list(distinct.values())


def _nothing_usable(name: str, refused: list[pl.DataFrame]) -> InputError:
    reasons = first_of_each_reason(pl.concat([pl.DataFrame(schema=REFUSED_SCHEMA), *refused]))
    return InputError("\n  ".join([f"{name} has no usable row", *reasons]))
