"""What Ctrl-C leaves of a diagnosis or a tuning."""

from msgspec.structs import replace

from fitdoctor.core.errors import Interrupted
from fitdoctor.core.figures import counted, figure, metric_label
from fitdoctor.core.results import Verdict
from fitdoctor.doctor.results import Diagnosis
from fitdoctor.measure.runner import Runner
from fitdoctor.remedies.contest import Contest


def unless_interrupted(runner: Runner, found: Diagnosis, cut_short: bool) -> Diagnosis:
    """An interruption must stop the caller's program too, so the diagnosis then travels in the exception."""
    if not runner.interrupted:
        return found
    if cut_short and found.verdict == Verdict.INCONCLUSIVE:
        reason = "The run was interrupted before every remedy was tried."
    else:
        reason = f"{found.reason} The run was interrupted, so this rests on the {counted(runner.fits, 'fit')} so far."
    raise Interrupted(runner.account, replace(found, reason=reason))


def tell_steps_if_interrupted(contest: Contest) -> None:
    def farewell() -> Interrupted:
        study, steps = contest.study, tuple(contest.steps)
        label = metric_label(study.metric.name)
        told = [
            f"{step.title}{f' ({step.detail})' * bool(step.detail)}, dev {label} {figure(step.dev.value)}"
            for step in steps
        ]
        finished = f"Finished steps: {'; '.join(told)}." if told else "No step was finished."
        return Interrupted(f"{study.runner.account} {finished}", steps)

    contest.study.runner.farewell = farewell
