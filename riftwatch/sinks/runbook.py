"""The runbook, which Grafana shows so that a notification's link needs no other site."""

from importlib.resources import files

UID = "riftwatch-runbook"


def sections() -> dict[str, str]:
    """The Markdown under each heading. An alert's section is headed by its name."""
    text = files(__package__).joinpath("runbook.md").read_text(encoding="utf-8")
    parts = (part.split("\n", 1) for part in text.split("\n## ")[1:])
    return {heading: body.strip() for heading, body in parts}


def path(heading: str) -> str:
    """A section's address below Grafana's. A dashboard's panels are numbered from 1."""
    return f"d/{UID}?viewPanel={list(sections()).index(heading) + 1}"
