"""A fixed sample of the chains that random_windows.py makes."""

import pytest
import random_windows


@pytest.mark.parametrize("scale", [1, 9])
def test_random_chains_of_views_and_writes(scale, device):
    seeds = range(100 * scale, 100 * scale + (120 if device == "cpu" else 4))
    assert [seed for seed in seeds if not random_windows.agrees(seed, device, scale)] == []
