"""The sentences that `compare` and `tune` share about a finding."""

import math

from _dropcast_trial.orders import CALL, PASS

from dropcast.tune import results
from dropcast.tune.experiment import Experiment, Finding


def figures_of(finding: Finding, experiment: Experiment) -> str:
    """How the result stands beside the plain job's."""
    judge, gap, show = experiment.judge, finding.gap, experiment.standard.budget.show
    if finding.fault:
        return finding.fault
    if lag := finding.deciding_lag:
        return f"the loss moves {lag.size:.0%} less than {judge.baseline}'s"
    if not math.isfinite(finding.difference):
        return f"{judge.subject} is nothing like {judge.baseline}'s"
    way = "better than" if gap.size < 0 else "from"
    words = f"{judge.subject} is {show(abs(finding.difference))} {way} {judge.baseline}'s"
    if (seeds := len(finding.trials)) > 1:
        words += f" in the mean of {seeds} seeds"
    if gap.is_within_noise:
        source = "the seeds" if judge.has_number else "two runs without dropcast"
        words += f", which is within the noise of {source} (±{show(gap.noise)})"
    return words


def cannot_tell(finding: Finding, experiment: Experiment) -> str | None:
    """Why a pass says nothing of whether the job still learns."""
    judge = experiment.judge
    if not finding.passes or not judge.is_by_loss or results.has_moved(judge.plain):
        return None
    return (
        f"{judge.baseline}'s loss moved too little in {len(judge.plain.steps)} steps to tell "
        "whether the job still learns. Try more --steps, or a --metric"
    )


def caveats(finding: Finding, experiment: Experiment) -> list[str]:
    judge, standard, cast, found = experiment.judge, experiment.standard, finding.trials[0], []
    if judge.own_precision:
        found.append(f"The job {judge.own_precision}, so the baseline runs in 16 bits too.")
    if not cast.code and not cast.starts_like(
        judge.plain, CALL if CALL in judge.plain.starts else PASS
    ):
        found.append(
            "The runs started from different weights, which adds noise. Give the job a fixed seed."
        )
    if not judge.has_number or finding.fault:
        return found
    if any(each.is_within_noise for each in finding.gaps):
        found.append("A smaller harm could hide in the seeds' noise. More --seeds narrow it.")
    if finding.gap.is_miss and experiment.ignores_seeds:
        found.append(
            "Another seed did not change the job, so its noise is not known. It can take its seed "
            "from DROPCAST_SEED."
        )
    if finding.gap.is_miss and not standard.better:
        way = "higher" if finding.difference > 0 else "lower"
        if not judge.is_by_loss or way == "lower":
            found.append(
                f"The result that missed was the {way} one. If that is good, add --better {way}."
            )
    return found
