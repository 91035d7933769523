"""The findings of some checks, and which of the checks applied."""

from collections.abc import Set
from dataclasses import dataclass

from fitdoctor._core.results import Code, Finding


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    applied: Set[Code]

    def __add__(self, other: "Checked") -> "Checked":
        return Checked(self.findings + other.findings, self.applied | other.applied)

    @property
    def in_order(self) -> tuple[Finding, ...]:
        """Gravest first."""
        return tuple(sorted(self.findings, key=lambda finding: list(Code).index(Code(finding.code))))

    @property
    def passed(self) -> tuple[str, ...]:
        failed = {finding.code for finding in self.findings}
        return tuple(code.value for code in Code if code in self.applied and code not in failed)
