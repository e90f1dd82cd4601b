"""Party modularity (Garcia et al. 2015, appendix B.1)."""

from riftwatch.schemas.arrays import Int64s


def party_modularity(weights: Int64s) -> float | None:
    """Directed, weighted modularity, from the weight that each party sends to each.

    Q = (1/m) sum_ij (A_ij - k_i^out k_j^in / m) delta(c_i, c_j), which by party is
    Q = (m trace(W) - sum_c out_c in_c) / m^2. Undefined without links.

    >>> import numpy as np
    >>> party_modularity(np.array([[3, 1], [1, 3]]))
    0.25
    """
    total = int(weights.sum())
    if total == 0:
        return None
    sent, received = weights.sum(axis=1).tolist(), weights.sum(axis=0).tolist()
    # Python's integers keep this exact until the one division.
    expected: int = sum(out * into for out, into in zip(sent, received, strict=True))
    return (total * int(weights.trace()) - expected) / total**2
