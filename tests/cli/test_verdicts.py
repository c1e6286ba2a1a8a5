"""How `compare` and `tune` judge a job, on simulated runs whose truth is known."""

import math
import random
import re

import pytest
from dropcast.tune import comparison
from dropcast.tune.experiment import Experiment, Standard
from dropcast.tune.results import Budget
from dropcast.tune.speed import Speed, Timing
from dropcast.tune.trial import Trial

METRIC = re.compile(r"result (\S+)")


def trial_of(result, seconds=(1.0,)):
    """From a loss curve, or from a number that the job prints."""
    trial = Trial("run", seconds=1, report={"lowered_calls": 1})
    if not isinstance(result, list):
        trial.printed = f"result {result}"
    for step, loss in enumerate(result if isinstance(result, list) else ()):
        time = seconds[step % len(seconds)]
        trial.take({"kind": "update", "loss": loss, "seconds": time, "memory": "host", "peak": 1})
    return trial


class Simulation:
    """Stands in for the runner. `job` takes a `seed` or ignores it, and whether dropcast is on."""

    def __init__(self, job):
        self.job, self.runs, self.takes_seed = job, 0, job.__code__.co_varnames[0] == "seed"

    def run(self, label, settings, seed=0, is_cast=True):
        self.runs += 1
        trial = trial_of(self.job(seed, is_cast))
        trial.printed += f" of seed {seed}" * self.takes_seed
        return trial

    def run_plain(self, label, seed=0):
        return self.run(label, {}, seed, is_cast=False)


def judge(job, metric=METRIC, better=None, seeds=None):
    standard = Standard(metric, Budget.parse("2%"), better, seeds, checks_learning=True)
    experiment = Experiment(Simulation(job), standard)
    finding = experiment.measure("with dropcast", {})
    return finding.passes, comparison.describe(finding, experiment), experiment.runner.runs


def share_that_pass(result_of, metric=METRIC):
    """`result_of` gets a generator for each seed, one for each run, and whether dropcast is on."""

    def passes(number):
        def job(seed, is_cast):
            generators = (random.Random(f"{number} {seed} {each}") for each in ("", is_cast))
            return result_of(*generators, is_cast)

        return judge(job, metric)[0]

    return sum(map(passes, range(300))) / 300


@pytest.mark.parametrize(
    "result_of",
    [
        lambda _, run, is_cast: run.gauss(200, 40),
        lambda _, run, is_cast: min(500, run.gauss(560, 80)),
        lambda _, run, is_cast: run.lognormvariate(0, 0.7),
    ],
    ids=["reward", "capped reward", "skewed"],
)
def test_the_luck_of_seeds_is_rarely_taken_for_harm(result_of):
    assert share_that_pass(result_of) > 0.92


@pytest.mark.parametrize(
    "result_of",
    [
        lambda seed, run, is_cast: seed.gauss(10, 2) * (1 + is_cast * run.gauss(0.05, 0.01)),
        lambda _, run, is_cast: run.gauss(20, 5) if is_cast else run.gauss(200, 40),
        lambda _, run, is_cast: run.lognormvariate(4, 1) if is_cast else run.lognormvariate(0, 0.3),
    ],
    ids=["steady, under the seeds' spread", "collapses", "scatters"],
)
def test_real_harm_is_not_taken_for_luck(result_of):
    assert share_that_pass(result_of) < 0.03


def curve(batches, masks, fall, scatter=0.0):
    """Its batches are those of the seed, and its dropout masks those of the run."""
    noise = (batches.gauss(0, scatter) + masks.gauss(0, scatter / 3) for _ in range(50))
    return [4.6 - fall * step / 50 + each for step, each in enumerate(noise)]


@pytest.mark.parametrize(("fall", "scatter"), [(0.03, 0), (0.1, 0.005), (2, 0.1)])
def test_a_loss_is_judged_against_how_far_it_moves(fall, scatter):
    def learning(share):
        return lambda seed, run, is_cast: curve(
            seed, run, fall * (share if is_cast else 1), scatter
        )

    assert share_that_pass(learning(0.98), metric=None) > 0.95
    assert share_that_pass(learning(0.5), metric=None) == 0


@pytest.mark.parametrize(("fall", "scatter"), [(0, 0), (0.001, 0), (0.01, 0.2)])
def test_a_loss_that_hardly_moves_gets_no_verdict(fall, scatter):
    def job(seed, is_cast):
        return curve(random.Random(seed), random.Random(1), 0 if is_cast else fall, scatter)

    _, said, _ = judge(job, metric=None)
    assert "moved too little in 50 steps" in said and "follows" not in said and "tune" not in said


@pytest.mark.parametrize(
    ("cast", "told"),
    [
        ([9, 5, 3, 1.01, 1.01, 1.01], "and the loss follows fp32's (+1.00% over the later half)"),
        ([9, 5, 3, 1.1, 1.1, 1.1], "but the loss is 10% from fp32's"),
        ([9, math.inf, 3, 1, 1, 1], "but the loss is inf at step 2"),
    ],
)
def test_the_words_for_a_loss(cast, told):
    assert told in judge(lambda _, is_cast: cast if is_cast else [9, 5, 3, 1, 1, 1], metric=None)[1]


@pytest.mark.parametrize(
    ("better", "passes", "told"),
    [
        ("higher", True, "10% better than fp32's"),
        ("lower", False, "10% from fp32's in the mean of 3 seeds"),
        (None, False, "add --better higher"),
    ],
)
def test_a_better_result_is_no_miss(better, passes, told):
    found, said, _ = judge(lambda seed, is_cast: (100 + seed) * (1 + is_cast / 10), better=better)
    assert found == passes and told in said


def test_more_seeds_run_only_after_a_miss_or_on_request():
    assert judge(lambda seed, _: 1 + seed)[2] == 2
    assert judge(lambda seed, _: 1 + seed, seeds=4)[2] == 8
    assert judge(lambda seed, is_cast: 1 + seed + is_cast, seeds=1)[::2] == (False, 2)
    passes, said, runs = judge(lambda _, is_cast: 1 + is_cast)
    assert (passes, runs) == (False, 3) and "DROPCAST_SEED" in said


def test_a_seed_that_fails_without_dropcast_too_is_left_out():
    passes, said, _ = judge(lambda seed, is_cast: math.nan if seed == 1 else 9 + seed + is_cast)
    assert not passes and "seed 3" in said and "seed 1" not in said


@pytest.mark.parametrize(
    ("seconds", "told"),
    [
        ((0.5,), "is 2.00× faster (2.00× to 2.00× the speed)"),
        ((1.2, 1.25, 1.3), "is 1.25× slower (0.77× to 0.83× the speed)"),
        ((0.5, 0.8, 1.25), "may be 1.25× faster (0.80× to 2.00× the speed)"),
        ((1.01,), "is about as fast"),
    ],
)
def test_a_speed_comes_with_its_spread(seconds, told):
    plain, cast = (Timing.of([trial_of([1.0] * 60, each)]) for each in ((1,), seconds))
    assert str(Speed(plain, cast)).startswith(told)


def test_one_timing_of_a_whole_job_is_no_proof():
    slow = Trial("run", seconds=2)
    assert str(Speed(Timing.of([trial_of(1)]), Timing.of([slow]))) == (
        "may be 2.00× slower (timed only once)"
    )
