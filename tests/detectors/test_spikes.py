import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from riftwatch.detectors.alerts import spike_scores as scores
from riftwatch.detectors.alerts.spike_extent import follow, onset, peak
from riftwatch.detectors.alerts.spike_model import usual_counts
from riftwatch.detectors.alerts.spike_threshold import Tail, shared_shape


def running(first, total, share):
    """One comparison's running sums."""
    return np.pad(np.cumsum([first, total, total * share], axis=1), ((0, 0), (1, 0)))


def plain_score(first, total, share, overdispersion, wander, freedom):
    if total == 0 or first == total * share:
        return 0
    deviance = 2 * (
        stats.binom.logpmf(first, total, first / total) - stats.binom.logpmf(first, total, share)
    )
    change = math.log((first + share) / (total - first + 1 - share) * (1 - share) / share)
    t = (overdispersion / deviance + wander / change**2) ** -0.5
    return math.copysign(stats.norm.isf(stats.t.sf(t, freedom)), change)


@pytest.mark.parametrize("mean", [2, 200])
def test_scores_match_a_plain_computation(mean):
    rng = np.random.default_rng(mean)
    total = rng.poisson(mean, 60)
    first = rng.binomial(total, np.where(np.arange(60) > 40, 0.7, 0.37))
    # The witness is as usual, and the flow is above what the clock says.
    shares = [0.37, 0.37, 1e-3, 1.0, 1.0]
    sums = np.stack([running(first, total, share) for share in shares])
    noise = np.tile([1.5, 0.01, 40.0], (5, len(scores.WIDTHS), 1))
    found, _ = scores.best_scores(sums, noise, 1.0, 0.0, 1.5)
    plain = np.array(
        [
            max(
                plain_score(
                    first[end - w : end].sum(), total[end - w : end].sum(), 0.37, *noise[0, 0]
                )
                for w in scores.WIDTHS[end >= scores.WIDTHS]
            )
            for end in range(3, 61)
        ]
    )
    assert (plain > 2).sum() > 5
    assert np.maximum(found[2:], 1.5) == pytest.approx(np.maximum(plain, 1.5), rel=0.005)


@pytest.mark.parametrize(("clump", "wander"), [(1, 0.2), (4, 0.1)])
def test_planted_noise_is_recovered(clump, wander):
    rng = np.random.default_rng(0)
    halves = 20_000  # of an hour
    total = np.repeat(rng.choice([4, 100], halves), 6)
    share = np.repeat(1 / (1 + np.exp(wander * rng.normal(size=halves))), 6)
    sums = running(clump * rng.binomial(total, share), clump * total, 0.5)
    overdispersion, variance, _ = scores.measure_noise(sums[None])[0, 0]
    assert overdispersion == pytest.approx(clump, rel=0.2)
    assert math.sqrt(variance) == pytest.approx(wander, rel=0.15)


def test_wander_that_thin_short_windows_cannot_show_is_taken_from_longer_ones():
    rng = np.random.default_rng(0)
    total = (np.arange(96_000) % 6 == 0).astype(int)
    share = np.repeat(rng.choice([0.2, 0.8], 1000), 96)
    noise = scores.measure_noise(running(rng.binomial(total, share), total, 0.5)[None])
    assert noise[0, 0, scores.WANDER] > 0.5


def test_one_campaign_left_in_the_history_barely_adds_to_the_noise():
    rng = np.random.default_rng(0)
    total = rng.poisson(4, 21 * 288)
    first = rng.binomial(total, np.repeat(rng.normal(0.3, 0.05, 21 * 6), 48))
    added = 15 * (np.arange(len(total)) // 36 == 99)
    calm, planted = (
        scores.measure_noise(running(first + extra, total + extra, 0.3)[None])[0, :, scores.WANDER]
        for extra in (0, added)
    )
    assert planted[scores.FOUR_HOURS] < 2 * calm[scores.FOUR_HOURS]


def test_usual_counts_follow_the_rhythm_and_ignore_an_episode():
    rhythm = 20 * (1 - 0.5 * np.cos(np.arange(288) / 288 * 2 * np.pi))
    counts = np.tile(rhythm, (3, 14))
    usable = np.ones(14 * 288, bool)
    counts[0, 3800:3900] *= 2
    usable[3800:3900] = False
    assert usual_counts(counts, usable)[0, -288:] == pytest.approx(rhythm, rel=0.1)


def tail_of(rng, shape):
    """Three weeks with a peak every eight hours."""
    history = np.zeros(21 * 288)
    history[::96] = np.sqrt(2 * (2 + stats.genpareto.rvs(shape, size=63, random_state=rng)))
    return Tail.of(history, 21)


@pytest.mark.parametrize(("shape", "most"), [(0, 1.5), (0.3, 5)])
def test_the_threshold_is_passed_about_as_often_as_asked(shape, most):
    rng = np.random.default_rng(0)
    rates = []
    for _ in range(20):
        tails = [tail_of(rng, shape) for _ in range(10)]
        thresholds = np.array([tail.threshold(shared_shape(tails), 0.05) for tail in tails])
        rates += [21 * stats.genpareto.sf(thresholds**2 / 2 - 2, shape)]
    assert 0.3 < np.mean(rates) / 0.05 < most


def test_a_history_without_peaks_has_a_threshold_all_the_same():
    tail = Tail.of(np.zeros(7 * 288), 7)
    assert 3 < tail.threshold(shared_shape([tail]), 0.02) < 5


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from([0.0, 0.7, 3.1])), max_size=400))
def test_following_a_spike_matches_a_plain_loop(buckets):
    end, over, surplus, best, due = 0, None, 0.0, 0.0, [0.0]
    for passed, (observed, expected) in enumerate(buckets, 1):
        surplus += observed - 1.4 * expected
        due.append(due[-1] + expected)
        if surplus > best:
            end, best = passed, surplus
        if (passed - end >= 24 and due[-1] - due[end] >= 20) or passed - end >= 288:
            over = passed
            break
    assert follow(*np.array(buckets).reshape(-1, 2).T, 1.4) == (end, over)


def test_the_extent_of_a_clear_spike_is_exact():
    expected = np.full(100, 10.0)
    observed = expected.copy()
    observed[40:70], observed[50] = 30, 45
    assert onset(observed[:43], expected[:43], 6) == 40
    assert follow(observed[43:], expected[43:], 1.4) == (27, 51)
    assert peak(observed[40:70], expected[40:70]) == 10
