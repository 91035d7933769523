"""Where an error analysis goes."""

from functools import partial

from fitdoctor.cli.outputs import Outputs, _write
from fitdoctor.core.error_analysis import ErrorRecord
from fitdoctor.report import error_files, error_page, error_summary, layout


class ErrorOutputs(Outputs):
    def deliver_errors(self, found: ErrorRecord) -> None:
        try:
            self._tell(error_files.to_json(found), partial(layout.show, error_summary.summary(found)))
        finally:  # a closed pipe, or one file that fails, must not cost the others
            if self.report:
                _write(self.report, error_page.page(found).encode())
