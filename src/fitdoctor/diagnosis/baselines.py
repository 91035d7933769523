"""With time, the rules that need no model: the last value, and the same season before."""

from dataclasses import dataclass
from functools import partial

from fitdoctor._core.formatting import figure, with_interval
from fitdoctor._core.margins import MATTERS
from fitdoctor._core.measurements import Failure
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.results import Code, Finding
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor._evaluation.gains import relative_gain
from fitdoctor._learners import attempt
from fitdoctor.checks import Checked
from fitdoctor.features import Past

CONSTANT = "the constant prediction"


@dataclass(frozen=True)
class Baselines:
    by_name: dict[str, Evaluation]

    @classmethod
    def of(cls, experiment: Experiment, constant: Evaluation) -> "Baselines":
        evaluator, by_name = experiment.evaluator, {CONSTANT: constant}
        past = None if evaluator.metric.needs_model else Past.of(evaluator.split, evaluator.folds[0], evaluator.classes)
        forecasts = past.naive_forecasts(experiment.data.given.roles.column("series")) if past else {}
        for name, outputs in forecasts.items():
            # A deviance is undefined for a last value of 0, and that rule is then no baseline.
            if not isinstance(scored := attempt(partial(evaluator.scored, outputs, constant)), Failure):
                by_name[name] = scored
        return cls(by_name)

    @property
    def best(self) -> tuple[str, Evaluation]:
        return min(self.by_name.items(), key=lambda pair: pair[1].error)

    def beats(self, model: Evaluation) -> bool:
        """Whether a naive forecast surely does better, by a margin that matters."""
        name, naive = self.best
        return name != CONSTANT and (gain := relative_gain(naive, model)).value >= MATTERS and gain.low > 0

    def checked(self, user_model: Evaluation, lowest: float, metric: str) -> Checked:
        """`lowest` is the best dev error reached, by a baseline too."""
        (name, naive), findings = self.best, []
        if name != CONSTANT and naive.error < user_model.error:
            advice = "Use that rule until a model does better: none that was tried does."
            if lowest < naive.error:
                advice = f"The best remedy reaches {figure(lowest)}."
            message = (
                f"Predicting {name} gives a dev {metric_label(metric)} of {with_interval(naive.dev.estimate)}, against "
                f"{figure(user_model.error)} for your model. {advice}"
            )
            findings.append(Finding(Code.BEATEN_BY_NAIVE.value, message))
        return Checked(findings, {Code.BEATEN_BY_NAIVE} if len(self.by_name) > 1 else set())
