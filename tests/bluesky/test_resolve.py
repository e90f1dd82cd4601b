import csv

import pytest

from riftwatch import Settings
from riftwatch.streams.bluesky import handles
from riftwatch.streams.readers.roster import read_roster
from tests.bluesky.feed import did
from tests.servers.jetstream import Jetstream


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(handles, "_RETRY_SECONDS", (0, 0))
    with Jetstream() as server:
        server.handles = {f"{name}.example": did(name) for name in ("ann", "bo", "cy")}
        yield server


@pytest.fixture
def resolve(riftwatch, server, tmp_path):
    def run(*rows, out="dids.csv"):
        roster = tmp_path / "handles.csv"
        roster.write_text("\n".join(["account,party,name", *rows, ""]), encoding="utf-8")
        options = "--out", tmp_path / out, "--resolver", server.resolver
        return riftwatch("collect", "resolve", roster, *options)

    return run


def rows_of(folder):
    with (folder / "dids.csv").open(encoding="utf-8-sig", newline="") as file:
        return [tuple(row.values()) for row in csv.DictReader(file)]


def test_handles_links_and_dids_become_a_roster_that_keeps_each_handle(resolve, server, tmp_path):
    result = resolve(
        " @Ann.Example ,Vihreät,",
        "https://bsky.app/profile/bo.example?ref=1,Red,Bo Ström",
        f"{did('di')},,Di",
    )
    assert result.exit_code == 0
    roster = read_roster(tmp_path / "dids.csv", Settings())
    assert [(member.account, member.party, member.name) for member in roster.members] == [
        (did("ann"), "Vihreät", "ann.example"),
        (did("bo"), "Red", "Bo Ström (bo.example)"),
        (did("di"), None, "Di"),
    ]
    assert len(server.requests) == 2


def test_accounts_that_are_not_found_are_listed_and_the_rest_is_written(resolve, server, tmp_path):
    result = resolve("ann.example,Red,", "gone.example,Red,", "bo,Red,")
    assert result.exit_code == 1
    assert f"'gone.example': {handles.UNKNOWN}" in result.output
    assert f"'bo': {handles.NOT_A_HANDLE}" in result.output
    assert rows_of(tmp_path) == [(did("ann"), "Red", "ann.example")]


def test_names_and_parties_cannot_run_as_formulas(resolve, tmp_path):
    resolve("ann.example,+Europa,=1+1")
    assert rows_of(tmp_path) == [(did("ann"), "'+Europa", "'=1+1 (ann.example)")]


def test_one_account_by_two_names_is_merged_unless_its_parties_differ(resolve, tmp_path):
    assert resolve("ann.example,,", f"{did('ann')},Red,").exit_code == 0
    assert rows_of(tmp_path) == [(did("ann"), "Red", "ann.example")]
    assert "under two parties" in resolve("ann.example,Blue,", f"{did('ann')},Red,").output


def test_a_busy_service_is_asked_again(resolve, server):
    server.refusals = [429, 503]
    assert resolve("ann.example,Red,").exit_code == 0


@pytest.mark.parametrize(
    ("refusals", "message"),
    [([500] * 9, "keeps failing (HTTP 500)"), ([404], "check `bluesky.resolver`")],
)
def test_a_failing_service_is_not_taken_for_a_missing_account(
    resolve, server, tmp_path, refusals, message
):
    server.refusals = refusals
    result = resolve("ann.example,Red,", "bo.example,Red,", "cy.example,Red,")
    assert message in result.output
    assert not (tmp_path / "dids.csv").exists()


def test_the_roster_itself_is_never_overwritten(resolve, tmp_path):
    assert "the roster itself" in resolve("ann.example,Red,", out="handles.csv").output
    assert "ann.example,Red" in (tmp_path / "handles.csv").read_text(encoding="utf-8")
