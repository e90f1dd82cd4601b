import io

from riftwatch.engine.state import State
from riftwatch.schemas.settings import Settings


def read_state(stored, settings=None):
    return State.read(io.BytesIO(stored), settings or Settings())


def reloaded(monitor, **options):
    """A copy of the monitor's state that has been through its stored form."""
    return read_state(monitor.state(**options).to_bytes())
