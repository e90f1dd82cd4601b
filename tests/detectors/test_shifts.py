import numpy as np
import pytest

from riftwatch.detectors.alerts.shift_scores import READY_VALUES, find_shift, has_levelled_off

WINDOW = 60


def windowed(daily):
    """The mean of the last sixty days, or of all so far, and the days behind it."""
    days = np.minimum(np.arange(1, len(daily) + 1), WINDOW)
    return np.convolve(daily, np.ones(WINDOW))[: len(daily)] / days, days


def found(values, days, least_change=0.0, false_per_day=1e-4):
    """By day, from 1."""
    shifts = {
        day: find_shift(values[:day], days[:day], WINDOW, least_change, false_per_day)
        for day in range(READY_VALUES, len(values) + 1)
    }
    return {day: shift for day, shift in shifts.items() if shift}


def noise(days, seed=0):
    return 0.5 + 0.02 * np.random.default_rng(seed).normal(size=days)


@pytest.mark.parametrize("days", [WINDOW, 150], ids=["filling", "full"])
def test_a_steady_measure_is_flagged_no_more_often_than_asked(days):
    flags = sum(len(found(*windowed(noise(days, seed)), false_per_day=0.01)) for seed in range(20))
    assert flags <= 0.01 * 20 * (days - READY_VALUES)


@pytest.mark.parametrize("start", [25, 90], ids=["filling", "full"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_lasting_change_is_found_within_a_week(start, direction):
    daily = noise(start + 10)
    daily[start:] += direction * 0.15
    day, shift = min(found(*windowed(daily)).items())
    assert start < day <= start + 7
    assert shift.direction == direction


def test_one_jump_at_a_refit_is_no_shift():
    values, days = windowed(noise(120))
    values[90:] += 0.2
    assert not found(values, days)


def test_a_drift_that_stops_when_the_window_is_full_is_no_shift():
    values, days = windowed(noise(100))
    assert not found(values - 0.1 * np.log(days), days)


def test_an_old_change_that_leaves_the_window_is_no_new_shift():
    daily = noise(110)
    daily[:8] += 0.3
    assert not [day for day in found(*windowed(daily)) if day > WINDOW]


def test_a_passing_change_is_no_new_shift_when_it_leaves_a_full_window():
    daily = noise(180)
    daily[70:84] += 0.15
    assert {shift.direction for shift in found(*windowed(daily)).values()} == {1}


def test_the_drift_of_the_filling_window_does_not_excuse_a_later_rise():
    daily = noise(90)
    daily[75:] += 0.08
    values, days = windowed(daily)
    first = min(found(values - 0.04 * np.log(days), days))
    assert 75 < first <= 89


def test_a_change_below_the_least_is_no_shift_however_certain():
    values, days = windowed(np.repeat([0.5, 0.55], [90, 10]))
    assert found(values, days)
    assert not found(values, days, least_change=0.02)


def test_a_shift_has_settled_after_a_flat_week():
    rise = np.minimum(np.arange(18), 10) / 100
    assert not has_levelled_off(rise[:-1], 1, 0.02)
    assert has_levelled_off(rise, 1, 0.02)


def test_a_jump_that_noise_happens_to_follow_is_no_shift():
    values, days = windowed(noise(40))
    values[30:] += 0.06 + 0.004 * np.arange(10)
    assert not found(values[:34], days[:34], least_change=0.02)


def test_moves_on_the_days_of_a_spike_are_no_shift():
    values, days = windowed(noise(33))
    values[30:] += [0.03, 0.06, 0.09]
    assert find_shift(values, days, WINDOW, 0.02, 1e-4)
    assert not find_shift(values, days, WINDOW, 0.02, 1e-4, excused=np.arange(33) >= 30)


def test_a_measure_that_grows_steadily_as_the_window_fills_is_no_shift():
    days = np.arange(1.0, 31)
    values = 0.002 * days + np.random.default_rng(0).normal(0, 2e-5, 30)
    assert find_shift(values, days, WINDOW, 0.01, 0.01)
    assert not find_shift(values, days, WINDOW, 0.01, 0.01, drifts=True)
