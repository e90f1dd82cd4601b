"""The adaptive E-I index and its components (Salloum, Chen and Kivelä, equations 1 to 3)."""

from dataclasses import dataclass

from riftwatch.schemas.arrays import Int64s


@dataclass(frozen=True)
class Spectrum:
    """Each pair is (camp A, camp B). The six values in the pairs and the bridge sum to 1."""

    aei: float
    bridge: float
    elite_cohesion: tuple[float, float]
    mass_amplification: tuple[float, float]
    mass_cohesion: tuple[float, float]


def aei_spectrum(links: Int64s, sizes: Int64s) -> Spectrum | None:
    """AEI = (i_A + i_B - 2 e_AB) / (i_A + i_B + 2 e_AB), for link densities i inside and e across.

    `sizes` has the four groups A elite, A mass, B elite and B mass. `links` is symmetric, with the
    links between two groups in both of their cells and those inside a group once on the diagonal.
    None where a camp has no pair of accounts, or there is no link.
    """
    n_a, n_b = int(sizes[:2].sum()), int(sizes[2:].sum())
    if min(n_a, n_b) < 2 or not links.any():
        return None
    pairs_a, pairs_b = n_a * (n_a - 1) / 2, n_b * (n_b - 1) / 2
    inside = [
        (int(links[row, column]) / pairs_a, int(links[row + 2, column + 2]) / pairs_b)
        for row, column in ((0, 0), (0, 1), (1, 1))
    ]
    across = 2 * int(links[:2, 2:].sum()) / (n_a * n_b)
    alpha = sum(a + b for a, b in inside) + across
    bridge = across / alpha
    return Spectrum(1 - 2 * bridge, bridge, *((a / alpha, b / alpha) for a, b in inside))
