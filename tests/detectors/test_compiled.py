import numpy as np

from riftwatch.detectors.compiled import kernel


@kernel
def scaled(value, factor):
    return value * factor


@kernel
def five_times(values):
    return scaled(values[0], 2) + scaled(values[0], 3)


def test_a_kernel_is_compiled_once_for_all_the_constants_that_it_is_given():
    five_times._cache.disable()  # From the cache, `scaled` would not be compiled at all.
    assert five_times(np.array([7])) == 35
    assert len(scaled.signatures) == 1
