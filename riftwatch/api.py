"""What `import riftwatch` offers."""

from riftwatch.engine.analyses import to_networkx
from riftwatch.schemas.alerts import Alert
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.roster import Member, Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.tables import AlertSettings, AnalysisSettings, CampSettings
from riftwatch.schemas.settings.text import load_settings
from riftwatch.schemas.silence import Silence
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.sinks.folder import metrics_table
from riftwatch.sinks.graphml import write_graphml
from riftwatch.streams.frames import FrameMonitor
from riftwatch.streams.replay import Replay
from riftwatch.streams.simulator import Scenario, simulate

Monitor = FrameMonitor

__all__ = [
    "Alert",
    "AlertSettings",
    "AnalysisSettings",
    "CampSettings",
    "InputError",
    "Member",
    "Monitor",
    "Replay",
    "Roster",
    "Scenario",
    "Settings",
    "Silence",
    "Snapshot",
    "load_settings",
    "metrics_table",
    "simulate",
    "to_networkx",
    "write_graphml",
]
