"""Topics from keywords."""

from collections.abc import Mapping, Sequence

import polars as pl


class TopicMatcher:
    def __init__(self, topics: Mapping[str, Sequence[str]]) -> None:
        self._topics = {
            word.lower(): topic for topic, keywords in topics.items() for word in keywords
        }

    def topics_of(self, texts: pl.Series) -> pl.Series:
        """Each text's topic; null where it matches none, or several."""
        if not self._topics:
            return pl.Series("topic", dtype=pl.String).extend_constant(None, len(texts))
        found = (
            texts.cast(pl.String)
            .str.to_lowercase()
            .str.extract_many(list(self._topics), overlapping=True)
            .list.eval(pl.element().replace_strict(self._topics))
            .list.unique()
        )
        only = pl.when(pl.first().list.len() == 1).then(pl.first().list.first())
        return found.to_frame().select(topic=only).to_series()
