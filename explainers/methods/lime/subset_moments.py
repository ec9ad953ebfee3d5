"""Exact moments of two weighted sums, u and v, over the uniform subsets of each size.

Write exp(s u + r v) as the product over parts of (1 + z_i e_i), with e_i = exp(s u_i + r v_i) - 1.
The probability that m given parts are all kept depends only on the size. So the product's mean is
the sum over m of that probability times the m-th elementary symmetric polynomial of the e_i.
Each e_i is held as its power series in s and r.
"""

import math

import numpy as np

from explainers.core.arrays import Floats, Ints


def keep_probabilities(n_parts: int, most: int) -> Floats:
    """For each subset size and each m up to `most`, the probability of holding m given parts."""
    size, m = np.arange(n_parts + 1)[:, None], np.arange(most)
    steps = np.maximum(size - m, 0) / np.maximum(n_parts - m, 1)
    return np.column_stack([np.ones(n_parts + 1), steps.cumprod(axis=1)])


def expansions(directions: Floats, u_powers: Ints, v_powers: Ints) -> tuple[Floats, Floats]:
    """Coefficients, by m and by term, of the probabilities of keeping m parts.

    The first array gives the mean of each term u^p v^q. The second has a row for each part, and
    with those of keeping m + 1 gives the mean of that part's indicator times the term.
    """
    shape = int(u_powers.max()) + 1, int(v_powers.max()) + 1
    p, q = np.indices(shape).reshape(2, -1)
    factorials = np.array(
        [math.factorial(a) * math.factorial(b) for a, b in zip(p, q, strict=True)]
    )
    whole = directions[:, :1] ** p * directions[:, 1:] ** q / factorials
    one = (p + q == 0) * 1.0
    # Multiplying a series by a part's e_i is a linear map of its coefficients.
    sums_to = (p[:, None, None] + p[:, None] == p) & (q[:, None, None] + q[:, None] == q)
    times_own = np.tensordot(whole - one, sums_to * 1.0, 1)
    symmetric, of_others = [one], np.tile(one, (len(directions), 1))
    with_each = []
    for m in range(1, (u_powers + v_powers).max() + 2):
        with_own = np.einsum("ja,jab->jb", of_others, times_own)
        with_each.append(of_others + with_own)
        symmetric.append(with_own.sum(axis=0) / m)
        of_others = symmetric[-1] - with_own
    terms = np.ravel_multi_index((u_powers, v_powers), shape)
    overall = (np.array(symmetric[:-1]) * factorials)[:, terms]
    return overall, (np.stack(with_each, axis=1) * factorials)[..., terms]
