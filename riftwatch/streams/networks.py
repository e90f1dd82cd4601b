"""Static edge lists, one topic a file, through the same fits as a window's topic graphs."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from riftwatch.engine.analyses import network_samples
from riftwatch.engine.fits import fit_topics
from riftwatch.engine.pseudonyms import LOCAL_KEY, pseudonyms
from riftwatch.engine.samples import fit_samples
from riftwatch.engine.window import TopicLinks
from riftwatch.engine.window.accounts import Accounts
from riftwatch.schemas.catalogue.polarization import GROUPS
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.run import Run, first_of_each_reason, refusals
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.streams.provenance import provenance
from riftwatch.streams.readers.edges import read_edges


class Networks:
    """Reads and fits when it is made. An id means the same account in every file."""

    def __init__(self, paths: Sequence[Path], settings: Settings) -> None:
        self._settings, self._paths = settings, paths
        self._edges: dict[str, pl.DataFrame] = {}
        accounts, ends, refused = Accounts.empty(), {}, []
        for topic, path in _by_topic(paths).items():
            edges, unusable = read_edges(path)
            refused.append(refusals(unusable, str(path), "row"))
            if not (edges["source"] != edges["target"]).any():
                complaint = f"{path} has no link between two accounts"
                raise InputError("\n  ".join([complaint, *first_of_each_reason(refused[-1])]))
            self._edges[topic] = edges
            ends[topic] = (
                accounts.acquire(pseudonyms(edges["source"], LOCAL_KEY)),
                accounts.acquire(pseudonyms(edges["target"], LOCAL_KEY)),
            )
        self.refused = pl.concat(refused)
        links = TopicLinks.of(accounts.pseudonyms(), ends)
        self.fits = fit_topics(links, {}, 0, settings)
        further = network_samples(links, self.fits, settings)
        self.snapshot = Snapshot(0, (*fit_samples(self.fits), *further))

    def labels(self) -> pl.DataFrame:
        """`topic`, `account`, `camp` and `tier` for each account of a largest component."""
        return pl.concat(self._labels(topic) for topic in self.fits)

    def run(self) -> Run:
        return Run.under(
            self._settings,
            command="network",
            rows=sum(map(len, self._edges.values())),
            refused=len(self.refused),
            **provenance(self._settings, self._paths),
        )

    def _labels(self, topic: str) -> pl.DataFrame:
        edges, fit = self._edges[topic], self.fits[topic]
        spellings = pl.concat(
            edges.select(normal=end, account=f"written_{end}") for end in ("source", "target")
        ).unique("normal", keep="first", maintain_order=True)
        groups = pl.DataFrame(GROUPS, ["camp", "tier"], orient="row")
        fitted = groups[fit.groups].with_columns(pseudonym=fit.accounts)
        return (
            spellings.with_columns(pseudonym=pseudonyms(spellings["normal"], LOCAL_KEY))
            .join(fitted, on="pseudonym", maintain_order="left")
            .select(pl.lit(topic).alias("topic"), "account", "camp", "tier")
        )


def _by_topic(paths: Sequence[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        topic = Path(path.name.removesuffix(".gz")).stem
        if not named.setdefault(topic, path).samefile(path):
            raise InputError(f"{named[topic]} and {path} would both be the topic {topic!r}")
    return named
