"""Each kind of result that is stored as JSON, and how it is shown."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct

from fitdoctor._report import layout
from fitdoctor.comparison.diagnoses import DiagnosisComparison
from fitdoctor.comparison.progress_report import progress_page, progress_summary
from fitdoctor.comparison.report import comparison_page
from fitdoctor.comparison.report import summary as comparison_summary
from fitdoctor.comparison.result import Comparison
from fitdoctor.diagnosis.page import diagnosis_page
from fitdoctor.diagnosis.result import Diagnosis
from fitdoctor.diagnosis.summary import print_summary
from fitdoctor.errors.page import errors_page
from fitdoctor.errors.result import ErrorAnalysis
from fitdoctor.errors.summary import summary as errors_summary
from fitdoctor.labeling.report import batch_page
from fitdoctor.labeling.report import summary as batch_summary
from fitdoctor.labeling.result import LabelBatch
from fitdoctor.logs import summary as logs
from fitdoctor.logs.page import curve_page, triage_page
from fitdoctor.logs.result import EpochAdvice, SizeAdvice, Triage
from fitdoctor.tuning.report import print_tuning, tuning_page
from fitdoctor.tuning.result import Tuning


class Kind(NamedTuple):
    print_summary: Callable[[Any], None]
    page: Callable[[Any], str]


def _print_advice(outline: Callable[[Any], logs.Outline]) -> Callable[[Any], None]:
    return lambda advice: layout.show(logs.summary(advice, outline(advice)))


KINDS: dict[type[Struct], Kind] = {
    Diagnosis: Kind(partial(print_summary, verbose=True), diagnosis_page),
    Tuning: Kind(partial(print_tuning, verbose=True), tuning_page),
    ErrorAnalysis: Kind(lambda analysis: layout.show(errors_summary(analysis)), errors_page),
    Comparison: Kind(lambda found: layout.show(comparison_summary(found)), comparison_page),
    DiagnosisComparison: Kind(lambda found: layout.show(progress_summary(found)), progress_page),
    LabelBatch: Kind(lambda batch: layout.show(batch_summary(batch)), batch_page),
    Triage: Kind(_print_advice(logs.triage_outline), triage_page),
    SizeAdvice: Kind(_print_advice(logs.size_outline), curve_page),
    EpochAdvice: Kind(_print_advice(logs.epoch_outline), curve_page),
}
