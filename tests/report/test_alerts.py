import pytest

from riftwatch.schemas.catalogue.alerts import SHIFT_READY, SPIKE_READY
from riftwatch.schemas.catalogue.polarization import CAMPS
from riftwatch.schemas.times import DAY, HOUR
from riftwatch.sinks.folder import read_alerts
from tests.report import elections
from tests.report.folders import START, spike, write_folder


def watched_folder(path, *, judged="AB", shifts=1, days=2, **rest):
    day = [CAMPS.sample(2, "tax"), SHIFT_READY.sample(shifts, "tax", "", "")]
    day += [SPIKE_READY.sample(1, "tax", camp) for camp in "AB"]
    flow = [
        (hour, "tax", camp, 50, 50.0 if camp in judged else None)
        for hour in range(1, 24 * days + 1)
        for camp in "AB"
    ]
    return write_folder(path, [day] * days, flow=flow, **rest)


@pytest.mark.parametrize(
    ("judged", "shifts", "headline", "detail"),
    [
        ("AB", 1, "No open alerts", "Watched: 2 of 2 camps."),
        ("A", 1, "No open alerts, but not everything is watched", "Not ready: tax (camp B)."),
        ("AB", 0, "No open alerts, but not everything is watched", "nothing is watched"),
        # Both camps became ready at the last midnight, and so were never judged.
        ("", 0, "Not ready to raise alerts", "nothing is watched"),
    ],
)
def test_silence_is_calm_only_where_it_was_watched(
    report, tmp_path, judged, shifts, headline, detail
):
    page = report(watched_folder(tmp_path, judged=judged, shifts=shifts))
    assert page.inner_text("#status h2") == headline
    assert detail in page.inner_text("#status")


def test_open_alerts_come_first_and_each_alert_is_shown_once(eventful, eventful_page):
    page = eventful_page
    assert page.inner_text("#status h2") == "2 open alerts"
    assert page.locator("main .card .tag").all_inner_texts()[:3] == ["Open", "Open", "Ended"]
    shown = sorted(page.locator(".card .id").all_inner_texts())
    assert shown == sorted(f"Alert {alert.id}." for alert in read_alerts(eventful))
    assert page.locator(".card:not(:has(.chart))").count() == 0


def test_a_spike_tells_its_evidence_in_words(eventful, eventful_page):
    spikes = {each.topic: each for each in read_alerts(eventful) if each.evidence}
    for where, topic, finding, not_found in (
        ("#past", elections.TOPICS[0], "accounts are new", "A few accounts did"),
        ("#open", elections.TOPICS[1], "A few accounts did", "accounts are new"),
    ):
        alert, text = spikes[topic], eventful_page.inner_text(f"{where} .spike")
        assert f"got {alert.observed:,.0f} reposts" in text
        assert f"about {alert.expected:,.0f} were expected" in text
        assert finding in text
        assert not_found not in text
        assert alert.evidence.amplified_accounts[0].name in text
        assert alert.evidence.amplified_posts[0].post in text


@pytest.mark.parametrize(("hours_seen", "state"), [(0, "Open"), (1, "Open"), (3, "Ended")])
def test_a_spike_has_ended_only_if_calm_hours_were_seen(report, tmp_path, hours_seen, state):
    last_event = START + DAY + (12 + hours_seen) * HOUR - 1
    page = report(watched_folder(tmp_path, alerts=[spike(34)], last_event=last_event))
    assert page.inner_text(".card .tag") == state
    hours = page.locator(".card .wide title").all_text_contents()
    assert hours[-1].startswith(f"Hour from 2 Oct 2025, {11 + hours_seen}:00 UTC")


def test_a_spike_in_one_camp_says_that_its_evidence_is_weaker(report, tmp_path):
    page = report(watched_folder(tmp_path, alerts=[spike(5, one_camp=True), spike(20)]))
    assert ["Weaker" in text for text in page.locator(".card").all_inner_texts()] == [False, True]


def test_times_are_in_the_missions_zone_and_a_repeated_hour_is_drawn_twice(report, tmp_path):
    # Helsinki's clocks went back at 01:00 UTC on 26 October 2025.
    alerts = [spike(25 * 24)]
    page = report(watched_folder(tmp_path, days=27, alerts=alerts, time_zone="Europe/Helsinki"))
    times = page.locator(".card dd").all_inner_texts()
    assert (times[0], times[3]) == ("26 Oct 2025, 03:00 EEST", "26 Oct 2025, 04:00 EET")
    first, second = (
        page.locator(".card .wide path", has_text=f"26 Oct 2025, 03:00 {zone}").bounding_box()
        for zone in ("EEST", "EET")
    )
    assert first["x"] + first["width"] < second["x"]


def test_many_past_alerts_are_listed_without_a_chart_each(report, tmp_path):
    page = report(watched_folder(tmp_path, days=5, alerts=[spike(3 * n) for n in range(30)]))
    assert page.locator("#past .card").count() == 12
    assert all(f"spike-{3 * n}" in page.inner_text("#past") for n in range(30))


def test_an_outage_is_named_but_the_hours_after_the_last_event_are_not(eventful_page):
    silent = "12 Feb 2025, 17:45 +0545 to 12 Feb 2025, 21:45 +0545"
    assert (
        eventful_page.inner_text("#silences") == f"Silent: {silent}. No spike could be seen then."
    )
