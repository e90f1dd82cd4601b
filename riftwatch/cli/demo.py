"""`riftwatch demo`."""

import time
from contextlib import closing, suppress
from pathlib import Path

import click

ELECTION = "demo"


@click.command("demo")
@click.option(
    "--out",
    default="riftwatch-demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
@click.option("--port", default=9464, show_default=True, help="Of /metrics; 0 picks a free one.")
@click.option("--exit", "then_exit", is_flag=True, help="End at once, and serve no longer.")
def command(out: Path, port: int, then_exit: bool) -> None:
    """Run an invented election, with no broker and no data of your own."""
    from riftwatch.cli.replaying import replay_into
    from riftwatch.schemas.settings import Settings
    from riftwatch.schemas.settings.servers import ServerSettings
    from riftwatch.schemas.settings.tables import ReportSettings
    from riftwatch.schemas.snapshot import Snapshot
    from riftwatch.sinks.folder import REPORT
    from riftwatch.sinks.prometheus import serve_metrics
    from riftwatch.sinks.report import write_report
    from riftwatch.streams.simulator import Scenario, simulate

    latest: dict[str, Snapshot] = {}
    with closing(serve_metrics(ServerSettings(port=port), latest.copy)) as server:
        election = simulate(Scenario())
        calendar = ReportSettings(calendar={"Polling day": election.polling_day})
        click.echo(f"Replaying an invented election, with polling day on {election.polling_day}.")
        click.echo(f"Metrics: {server.url}\n")
        replay_into(
            out,
            [election.events],
            Settings(election=ELECTION, window="21d", report=calendar),
            election.roster,
            on_snapshot=lambda snapshot: latest.update({ELECTION: snapshot}),
        )
        write_report(out, out / REPORT, Settings())
        click.echo(f"\nOpen the report: {(out / REPORT).resolve().as_uri()}")
        if not then_exit:
            with suppress(KeyboardInterrupt):
                click.echo(f"\nStill serving {server.url}; press Ctrl-C to stop.")
                # Not a lock: under polars' signal handler, Ctrl-C cannot interrupt a wait on one.
                while True:
                    time.sleep(60)
