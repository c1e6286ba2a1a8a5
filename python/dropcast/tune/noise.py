"""Tells a real difference between two settings from the luck of their seeds.

Each seed gives one gap: its result with dropcast, less its result without. In a steady job the gaps
are alike, however much the seeds differ. In a chaotic one, such as reinforcement learning, any
rounding is as good as another seed, and the gaps scatter round zero.
"""

import itertools
import math
import statistics
from collections.abc import Sequence

# Student's t for 1, 2, ... degrees of freedom, which chance exceeds 1 time in 20, and 1 in 100.
_RARE = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)
_VERY_RARE = (63.66, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25)


def _reach(values: Sequence[float], table: Sequence[float]) -> float:
    if len(values) < 2:
        return math.inf
    return table[min(len(values) - 1, len(table)) - 1] * statistics.stdev(values)


def noise_of(gaps: Sequence[float], plain: Sequence[float], is_last_look: bool) -> float:
    """How far luck could take the mean gap. `plain` has the results without dropcast, by seed.

    Looking after each seed gives luck more chances, so only the last look takes the usual bar.
    """
    reach = _reach(gaps, _RARE if is_last_look else _VERY_RARE)
    # A spoilt job's gaps can scatter widely too, but all lie beyond what seeds do to a sound one.
    side = math.copysign(1, sum(gaps))
    beyond = sum(side * each > max(plain) - min(plain) > 0 for each in gaps)
    if beyond >= len(gaps) - len(gaps) // 5:
        reach = min(reach, math.sqrt(2) * _reach(plain, _VERY_RARE))
    return reach / math.sqrt(len(gaps))


def scatter_of(series: Sequence[float]) -> float:
    """The standard deviation of a curve's points round the curve itself."""
    steps = [after - before for before, after in itertools.pairwise(series)]
    return statistics.stdev(steps) / math.sqrt(2) if len(steps) > 1 else 0
