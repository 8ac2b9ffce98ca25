"""All that a monitor knows, and the steps that use it. `Monitor` and the command call these."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

from kernelmean.comparison.records import Finding
from kernelmean.core import checks, phrases
from kernelmean.core.errors import InputError, collected_notes, listing, warn, withheld
from kernelmean.core.progress import progress
from kernelmean.core.types import Data, Seed
from kernelmean.io.options import ReadOptions
from kernelmean.kernels.base import Kernel
from kernelmean.monitoring.inputs.batches import Batch, batches_of
from kernelmean.monitoring.inputs.layout import Layout
from kernelmean.monitoring.inputs.notes import FirstNotes
from kernelmean.monitoring.inputs.opening import opened
from kernelmean.monitoring.inputs.watch import Watch
from kernelmean.monitoring.results import Check, Scan
from kernelmean.monitoring.scoring.blame import check_of
from kernelmean.monitoring.scoring.reference import Reference
from kernelmean.monitoring.scoring.schema import Schema, usual_forms
from kernelmean.monitoring.summaries.summary import Summary

FEWEST_BATCHES, MOST_BATCHES = 5, 1_000


@dataclass(frozen=True, eq=False)
class State:
    """The settings, what is watched, and the summaries of the reference batches, oldest first."""

    alpha: float
    contamination: float
    watch: Watch
    batches: tuple[Summary, ...]

    def __post_init__(self) -> None:
        if (count := len(self.filled)) < FEWEST_BATCHES:
            enough = max(FEWEST_BATCHES, round(1 / self.alpha) - 1)
            raise InputError(
                f"A monitor needs at least {FEWEST_BATCHES} reference batches with rows to see how "
                f"batches vary, and {enough:,} to promise its level; got {count}. Give more or "
                "shorter batches. To compare two data sets, use compare."
            )

    @classmethod
    def learned(
        cls,
        data: Data,
        layout: Layout,
        options: ReadOptions,
        *,
        alpha: float,
        contamination: float,
        kernel: Kernel | None,
        rng: Seed,
    ) -> State:
        """Summarise the batches one at a time. The `layout` holds only the user's choices."""
        alpha = checks.fraction(alpha, "alpha", below=0.5)
        contamination = checks.fraction(contamination, "contamination", below=0.5, or_zero=True)
        given = batches_of(data, layout.time, layout.every, layout.wanted(strict=True), options)
        watch, batches = opened(iter(given), layout, kernel, options, checks.generator(rng))
        summaries, notes = list[Summary](), FirstNotes()
        with _progress("Learning", given) as advance:
            for count, batch in enumerate(batches, 1):
                with withheld() as messages:
                    summary, watch = watch.summarised(batch, options)
                notes.issue(messages, batch.name)
                summaries = _latest([*summaries, summary])
                if count == MOST_BATCHES + 1:
                    warn(f"A monitor keeps only its last {MOST_BATCHES:,} reference batches.")
                advance()
        state = cls(alpha, contamination, watch, tuple(summaries))
        state._warn_of_reference()
        return state

    @cached_property
    def filled(self) -> Sequence[Summary]:
        """The reference batches that have rows."""
        return [batch for batch in self.batches if batch.rows]

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.watch, self.filled, self.alpha, self.contamination)

    @cached_property
    def schema(self) -> Schema:
        return Schema.of(self.filled)

    @property
    def level(self) -> float:
        return self.reference.thresholds.level

    def warn_if_latest_is_a_copy(self) -> None:
        """Point out a batch that came twice. One that matches several may just be very plain."""
        *earlier, latest = (replace(own, name="", accepted=False) for own in self.batches)
        if latest.rows and earlier.count(latest) == 1:
            warn(
                "The batch has exactly the figures of the reference batch "
                f"{self.batches[earlier.index(latest)].name!r}. It may be the same data again."
            )

    def checked(
        self, batch: Batch, options: ReadOptions, notes: FirstNotes | None = None
    ) -> tuple[Check, State]:
        """Check a batch. Also return the state in which it has joined the reference."""
        with withheld() as messages:
            summary, watch = self.watch.summarised(batch, options)
        (notes or FirstNotes()).issue(messages, batch.name)
        check = replace(self._judged(summary), notes=tuple(dict.fromkeys(messages)))
        batches = _latest([*self.batches, replace(summary, accepted=check.alarm)])
        return check, replace(self, watch=watch, batches=tuple(batches))

    def scanned(
        self, data: Data, time: str | None, every: str | float | None, options: ReadOptions
    ) -> Scan:
        """Check many batches. One table is cut as the reference was, unless the user says how."""
        layout, first, found = self.watch.layout, FirstNotes(), []
        time, every = layout.cut_of(data, time, every)
        with collected_notes() as notes:
            batches = batches_of(data, time, every, layout.wanted(), layout.options(options))
            with _progress("Checking", batches) as advance:
                for batch in batches:
                    found.append(self.checked(batch, options, first)[0])
                    advance()
        if not found:
            raise InputError("There are no batches to scan. Check the list of batches.")
        return Scan(checks=tuple(found), notes=tuple(notes))

    def own_scan(self, notes: Sequence[str]) -> Scan:
        """The reference batches, checked as later ones would be."""
        own = "These are the reference batches themselves, so later batches will score higher."
        return Scan(checks=tuple(map(self._judged, self.batches)), notes=(own, *notes))

    def _judged(self, summary: Summary) -> Check:
        if summary.rows:
            changes = list(self._changes(summary))
            if changed := {name for finding in changes for name in finding.columns}:
                summary = summary.with_lone_gaps_only_in(changed)
            check = check_of(summary, self.reference.scored(summary), changes)
        elif True in usual_forms((not own.rows, own) for own in self.batches):
            check = check_of(summary, [], [])
        else:
            check = check_of(summary, [], [Finding("rows", (), "The batch is empty.", 1.0)])
        return replace(check, reference=len(self.filled), level=self.level)

    def _changes(self, summary: Summary) -> Iterator[Finding]:
        """The findings about the schema. Items have none, as their columns are computed."""
        return iter(()) if self.watch.landmarks else self.schema.findings(summary)

    def _warn_of_reference(self) -> None:
        if empty := [batch.name for batch in self.batches if not batch.rows]:
            warn(f"Some reference batches have no rows: {listing(empty, 5)}.")
        scores = zip(self.filled, self.reference.own_scores, strict=True)
        if odd := [own.name for own, score in scores if score > 1 or any(self._changes(own))]:
            warn(
                f"Some reference batches are unlike the others: {listing(odd, 5)}. A batch like "
                "them raises an alarm, unless you accept one with update (check --accept)."
            )
        if self.level > self.alpha:
            warn(
                f"With these {len(self.filled):,} reference batches, up to "
                f"{phrases.percent(self.level)} of ordinary batches may raise an alarm, and not "
                f"{phrases.percent(self.alpha)}. More batches lower that."
            )


def _progress(doing: str, batches: Iterable[Batch]) -> AbstractContextManager[Callable[..., None]]:
    return (
        progress(doing, len(batches)) if isinstance(batches, Sized) else nullcontext(lambda: None)
    )


def _latest(batches: list[Summary]) -> list[Summary]:
    """Drop the oldest batch if there are too many, but not one of the last few that have rows."""
    if len(batches) <= MOST_BATCHES:
        return batches
    spared = [own for own in batches if own.rows][-FEWEST_BATCHES:]
    oldest = next(own for own in batches if not any(own is kept for kept in spared))
    return [own for own in batches if own is not oldest]
