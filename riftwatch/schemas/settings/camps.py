"""The [camps] table."""

from typing import Annotated

from riftwatch.schemas.settings.section import Section, about


class CampSettings(Section, frozen=True):
    """How each topic's graph is split into camps, and each camp into elite and mass."""

    enabled: Annotated[
        bool, about("Set to false to compute only counts and party modularity, which is quicker.")
    ] = True
    layer: Annotated[str, about("The layer whose events mean agreement.")] = "repost"
    min_share: Annotated[
        float, about("The smaller camp must hold at least this share of a topic's accounts.")
    ] = 0.02
    patience: Annotated[
        str, about("How long a very different split must stay better before it is adopted.")
    ] = "3d"
    refit_every: Annotated[str, about("How often a live worker refits the camps.")] = "10m"

    def __post_init__(self) -> None:
        self.require("layer", bool(self.layer.strip()), "a layer's name")
        self.require("min_share", 0 <= self.min_share <= 0.5, "between 0 and 0.5")
        self.require_durations("patience", "refit_every")
