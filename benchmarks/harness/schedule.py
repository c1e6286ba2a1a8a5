"""Warms measurements up side by side, and then times them one at a time.

Warming up takes most of a run: starting CUDA, building a model and compiling. So as many teams warm
up as fit in the GPU's memory. A warm team sleeps and keeps little memory, which lets more start.
When no more can, the sleepers are timed, each with the whole machine to itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import wait

from harness.workers import Worker

CONTEXT_GIB = 1.0  # each process takes this much beyond what torch's allocator counts
TURN_SECONDS = 60
OUT_OF_MEMORY = re.compile(r"out ?of ?memory|ALLOC(ATION)?_FAILED", re.IGNORECASE)


@dataclass(eq=False)
class Team:
    """Workers that are timed in turns with each other, for one row."""

    row: str
    workers: list[Worker]
    warm_up_seconds: float

    def peak_gib(self) -> float:
        return sum(worker.gib + CONTEXT_GIB for worker in self.workers)

    def present_gib(self) -> float:
        alive = (worker for worker in self.workers if not worker.is_done)
        return sum((each.gib if each.is_busy else each.held_gib) + CONTEXT_GIB for each in alive)

    def ran_out_of_memory(self) -> bool:
        return any(OUT_OF_MEMORY.search(worker.failure or "") for worker in self.workers)

    def time(self) -> None:
        while alive := [worker for worker in self.workers if not worker.is_done]:
            for worker in alive:
                worker.take_turn(TURN_SECONDS)

    def stop(self) -> None:
        started = [worker for worker in self.workers if hasattr(worker, "process")]
        for worker in started:
            worker.kill()
        for worker in started:
            worker.stop()


def warm_up(waiting: list[Team], gib: float, jobs: int) -> list[Team]:
    """Takes from `waiting` the teams that fit, and returns them once all of them sleep."""
    started: list[Team] = []

    def busy() -> list[Worker]:
        return [worker for team in started for worker in team.workers if worker.is_busy]

    while True:
        for team in list(waiting):
            fits = sum(each.present_gib() for each in started) + team.peak_gib() <= gib
            if not started or (fits and len(busy()) < jobs):
                for worker in team.workers:
                    worker.start(team.warm_up_seconds)
                waiting.remove(team)
                started.append(team)
        if not busy():
            return started
        wait([worker.pipe for worker in busy()], timeout=1)
        for worker in busy():
            worker.collect()


def in_waves(teams: list[Team], gib: float, jobs: int) -> Iterator[Team]:
    waiting = list(teams)
    while waiting:
        # Each team's peak fitted beside those that started before it, so the last goes first.
        for team in reversed(warm_up(waiting, gib, jobs)):
            team.time()
            team.stop()
            yield team


def run(teams: list[Team], gib: float, jobs: int) -> Iterator[Team]:
    """Yields each team as it ends. One that ran out of memory comes again, from a run alone."""
    try:
        yield from in_waves(teams, gib, jobs)
        for team in filter(Team.ran_out_of_memory, teams):
            yield from in_waves([team], gib, jobs)
    finally:
        for team in teams:
            team.stop()
