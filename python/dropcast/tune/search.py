"""Picks few of the ranked candidates that together pass a costly test."""

import bisect
import functools
import re
from collections.abc import Callable

Choice = tuple[str, ...]
_GROWTH = 4  # of the first guesses


def fewest(ranked: Choice, passes: Callable[[Choice], bool]) -> Choice | None:
    """None if even all of them fail. None of them is known to. The tests grow with log(n).

    The shortest start of the list that passes must hold its last member. That one is kept, and the
    search goes on among those before it.
    """
    test = functools.cache(lambda chosen: passes(tuple(each for each in ranked if each in chosen)))
    most_tests = 4 * len(ranked).bit_length() + 2
    needed: list[str] = []

    def passes_with(count: int) -> bool:
        return bool(test(frozenset([*needed, *ranked[:count]])))

    failing, passing = 0, 1
    while not passes_with(passing):
        if passing >= len(ranked):
            return None
        failing, passing = passing, min(passing * _GROWTH, len(ranked))
    while True:
        passing = bisect.bisect_left(range(passing), True, lo=failing + 1, key=passes_with)
        needed.append(ranked[passing - 1])
        failing, passing = 0, passing - 1
        if passes_with(0):
            return tuple(reversed(needed))
        if test.cache_info().misses + passing.bit_length() >= most_tests:
            return (*ranked[:passing], *reversed(needed))


def _pattern_for(rule: str) -> str:
    return re.sub(r"(?<=\.)\d+(?=\.)", "*", rule) if rule.startswith("module:") else rule


def merged(chosen: Choice, ranked: Choice) -> dict[str, list[str]]:
    """Each rule with the chosen ones that it stands for. A pattern must cover no others."""
    groups: dict[str, list[str]] = {}
    for rule in chosen:
        pattern = _pattern_for(rule)
        matches = re.compile(re.escape(pattern).replace(r"\*", ".*")).fullmatch
        covered = set(filter(matches, ranked))
        is_whole = len(covered) > 1 and covered <= set(chosen)
        groups.setdefault(pattern if is_whole else rule, []).append(rule)
    return groups
