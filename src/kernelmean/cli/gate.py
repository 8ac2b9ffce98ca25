"""--check and --fail-on, which turn a comparison into an exit status."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from kernelmean.cli.console import say
from kernelmean.cli.options import names
from kernelmean.comparison.api import SMALLEST_ALPHA
from kernelmean.comparison.records import FindingKind
from kernelmean.comparison.result import Comparison
from kernelmean.core.errors import InputError, listing, warn

if TYPE_CHECKING:
    from kernelmean.comparison.many.result import ManyComparison


@dataclass(frozen=True)
class Gate:
    """What makes the command fail. It never passes on data that could not be judged."""

    check: bool
    kinds: set[str]
    least_effect: float

    @classmethod
    def of(
        cls,
        check: bool,
        fail_on: str | None,
        min_effect: float | None,
        alpha: float,
        margin: float | None,
    ) -> Gate:
        kinds = _finding_kinds(fail_on)
        if kinds and alpha < SMALLEST_ALPHA:
            raise InputError(
                f"--fail-on needs an --alpha of {SMALLEST_ALPHA} or more; got {alpha}."
            )
        if min_effect is not None and "values" not in kinds:
            if not check:
                warn("--min-effect changes nothing without --check or --fail-on values.")
            elif margin is not None:
                warn("--min-effect changes nothing here, because --margin decides --check.")
        if not 0 <= (least_effect := min_effect or 0) <= 1:
            raise InputError(f"--min-effect must be from 0 to 1, as effects are; got {min_effect}.")
        return cls(check, kinds, least_effect)

    def fails(self, result: Comparison | ManyComparison) -> bool:
        if not isinstance(result, Comparison):
            return self.check and self._some_contrast_differs(result)
        return self._has_finding(result) or (self.check and self._differs(result))

    def _has_finding(self, result: Comparison) -> bool:
        failed = [
            finding.kind
            for finding in result.findings
            if finding.kind in self.kinds
            and (finding.kind != "values" or (finding.effect or 0) >= self.least_effect)
        ]
        if failed:
            say(f"Failed on findings of these kinds: {', '.join(dict.fromkeys(failed))}.", err=True)
        elif result.too_small and self.kinds & {"missing", "levels", "values"}:
            flag = "--check" if self.check else "--fail-on"
            raise InputError(f"{flag} cannot pass or fail: the samples are too small to tell.")
        return bool(failed)

    def _differs(self, result: Comparison) -> bool:
        if result.equivalent is not None:
            return not result.equivalent
        if result.too_small:
            raise InputError("--check cannot pass or fail: the samples are too small to tell.")
        if result.verdict == "different" and result.effect >= self.least_effect:
            return True
        for finding in result.findings:
            if finding.kind == "schema" and finding.effect:
                raise InputError(
                    f"--check cannot pass: {finding.message} Give it one type with --types, or "
                    "leave it out with --ignore."
                )
        return False

    def _some_contrast_differs(self, result: ManyComparison) -> bool:
        different = (own for own in result.contrasts if own.verdict == "different")
        if any(own.effect >= self.least_effect for own in different):
            return True
        if result.untested or any(own.too_small for own in result.contrasts):
            raise InputError(
                "--check cannot pass or fail: some samples are too small to tell. Leave them out "
                "with --levels."
            )
        for own in result.contrasts:
            if own.obstacle:
                first, second = own.names
                raise InputError(
                    f"--check cannot pass or fail: {first!r} and {second!r} could not be compared. "
                    f"{own.obstacle}"
                )
        if result.uncompared:
            raise InputError(
                f"--check cannot pass: {listing(result.uncompared)} could not be compared. Give "
                "each column one type with --types, or leave it out with --ignore."
            )
        return False


def _finding_kinds(text: str | None) -> set[str]:
    known, given = get_args(FindingKind), {name.lower() for name in names(text) or () if name}
    if text is not None and not (given and given <= {*known, "all"}):
        raise InputError(f"--fail-on takes 'all' or some of {listing(known)}; got {text!r}.")
    return given | (set(known) - {"shared"} if "all" in given else set())
