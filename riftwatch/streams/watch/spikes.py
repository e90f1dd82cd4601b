"""Opens, follows and closes spikes, in order of event time."""

from msgspec.structs import replace

from riftwatch.detectors.spikes.buckets import BUCKET
from riftwatch.detectors.spikes.extent import follow
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.streams.watch.day import Day, Stream
from riftwatch.streams.watch.echoes import is_echo
from riftwatch.streams.watch.episode import Episode, moment
from riftwatch.streams.watch.evidence import spike_alert
from riftwatch.streams.watch.labels import Members


def judge(day: Day, episodes: list[Episode], members: Members, after: int, until: int) -> bool:
    """Bring the episodes from bucket `after` to `until`, within the day.

    Returns whether any was raised or closed. Every step depends only on the buckets before it, so
    the outcome is the same however the day is cut into calls.
    """
    changed = False
    for episode in episodes:
        if episode.closed is None and (episode.topic, episode.camp) not in day.models:
            _close(episode, after + 1)
            changed = True
    judged = dict.fromkeys(day.models, after)
    turns = {stream: _next_turn(day, episodes, stream, after, until) for stream in day.models}
    while due := [(turn[0], s[0] == ALL_TOPICS, s, turn[1]) for s, turn in turns.items() if turn]:
        now, _, stream, episode = min(due, key=lambda turn: turn[:3])
        # A turn changes what the topic's other camp expects, so both are first brought up to it.
        for each in episodes:
            if each.closed is None and each.topic == stream[0]:
                _extend(each, day, members, now)
        if episode.alert:
            episode.burst_score = day.burst_score(stream, episode.start, episode.end)
            _close(episode, now)
        else:
            _raise(episode, day, episodes, members)
        changed = True
        for other in turns:
            if other[0] == stream[0]:
                judged[other] = max(judged[other], now - (other > stream))
                turns[other] = _next_turn(day, episodes, other, judged[other], until)
    for episode in episodes:
        if episode.closed is None:
            _extend(episode, day, members, until)
    return changed


def _next_turn(
    day: Day, episodes: list[Episode], stream: Stream, after: int, until: int
) -> tuple[int, Episode] | None:
    """When the stream's open episode closes, or else when a new one can be raised."""
    in_topic = [episode for episode in episodes if episode.topic == stream[0]]
    own = [episode for episode in in_topic if episode.camp == stream[1]]
    if own and own[-1].closed is None:
        _, over = _follow(own[-1], day, until)
        return None if over is None or after == until else (max(over, after + 1), own[-1])
    # What led up to the last episode, and the other camp's episodes, are no evidence for a new one.
    spans = [(each.start, each.end) for each in in_topic if each.closed is not None]
    usable = day.usable(spans + [(0, each.end) for each in own[-1:]])
    spike = day.models[stream].first_spike(
        day.counts(stream), usable, day.thresholds[stream], after - day.origin, until - day.origin
    )
    if not spike:
        return None
    start, end = spike.start + day.origin, spike.end + day.origin
    return end, Episode(*stream, start, end, raised=end)


def _raise(spike: Episode, day: Day, episodes: list[Episode], members: Members) -> None:
    if is_echo(spike, day, episodes):
        spike.closed = spike.end
    else:
        spike.alert = spike_alert(spike, day, members)
    episodes.append(spike)


def _follow(episode: Episode, day: Day, until: int) -> tuple[int, int | None]:
    """The episode's end as seen at `until`, and the bucket at which it closes, if it does."""
    stream, until = (episode.topic, episode.camp), min(until, episode.deadline)
    span = (stream, episode.end, until)
    gained, over = follow(day.observed(*span), day.expected(*span), day.models[stream].raised_ratio)
    if over is None:
        return episode.end + gained, until if until == episode.deadline else None
    return episode.end + gained, episode.end + over


def _extend(episode: Episode, day: Day, members: Members, until: int) -> None:
    end, _ = _follow(episode, day, until)
    if end > episode.end:
        episode.end = end
        episode.alert = spike_alert(episode, day, members)


def _close(episode: Episode, now: int) -> None:
    assert episode.alert
    episode.closed = now
    episode.alert = replace(episode.alert, ended=moment(episode.end * BUCKET))
