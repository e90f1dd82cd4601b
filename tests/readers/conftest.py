import polars as pl
import pytest

from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning import Cleaned, Cleaner
from riftwatch.streams.readers import EventFiles, exports, json_events, source
from riftwatch.streams.readers.edges import EdgeFiles
from riftwatch.streams.readers.exports import posts

NOW = 1_800_000_000


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")

    def write(content, name="events.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@pytest.fixture(scope="session")
def load():
    """Read and clean a whole file, optionally in blocks so small that they end anywhere."""

    def load(path, roster=None, block_bytes=source.BLOCK_BYTES, **settings):
        cleaner = Cleaner(settings := Settings(**settings))
        with pytest.MonkeyPatch.context() as patch:
            for module in (source, json_events, posts):
                patch.setattr(module, "BLOCK_BYTES", block_bytes)
            patch.setattr(source, "SMALL_BLOCK_BYTES", block_bytes)
            patch.setattr(exports, "_BYTES_AT_ONCE", block_bytes)
            files = EventFiles([path], settings, roster or Roster())
            frames = [chunk.frame for chunk in files.chunks(path)]
        nothing = pl.DataFrame(schema={"place": pl.Int64})
        parts = [cleaner.clean(frame, NOW) for frame in frames or [nothing]]
        return Cleaned(*map(pl.concat, zip(*parts, strict=True)))

    return load


@pytest.fixture(scope="session")
def read_edges():
    return lambda path, **settings: EdgeFiles([path], Settings(**settings), Roster()).edges(path)[
        :2
    ]


@pytest.fixture(scope="session")
def load_all():
    """The events of several files that are read in one run, each with its file's name."""

    def load_all(paths, roster=None, **settings):
        cleaner = Cleaner(settings := Settings(**settings))
        files = EventFiles(paths, settings, roster or Roster())
        return pl.concat(
            cleaner.clean(chunk.frame, NOW).events.with_columns(file=pl.lit(path.name))
            for path in paths
            for chunk in files.chunks(path)
        )

    return load_all
