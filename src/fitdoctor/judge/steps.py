"""Why tuning took a step."""

from collections.abc import Sequence

from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import percent
from fitdoctor.core.measurements import Result, Topic
from fitdoctor.core.tuning import Step
from fitdoctor.judge.gains import corrected_share

CAUSES = {"bias": "The model had too much bias. ", "variance": "The model had too much variance. "}


def step_to(topic: Topic, detail: str, best: Result, rivals: Sequence[Result], before: Result) -> Step:
    gain = corrected_share(best, rivals, before)
    if gain.low > 0:
        reason = f"{CAUSES.get(topic.cures or '', '')}This gains {_shares(gain)}."
    else:
        reason = f"The lowest dev error was taken, but may be luck. On new rows, expect a gain of {_shares(gain)}."
    return Step(kind=topic.kind, title=topic.title, detail=detail, reason=reason, dev=best.dev.estimate, gain=gain)


def _shares(gain: Estimate) -> str:
    return f"{percent(gain.value, 1)} ({percent(gain.low, 1)} to {percent(gain.high, 1)})"
