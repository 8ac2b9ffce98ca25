"""Turns the scores of a batch's measures into its findings and a ranking of its columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from kernelmean.comparison.records import Finding
from kernelmean.monitoring.results import HIGHEST_SCORE, Check, ColumnCheck
from kernelmean.monitoring.scoring.reference import Scored
from kernelmean.monitoring.summaries.summary import Summary


def check_of(batch: Summary, scored: Sequence[Scored], certain: Sequence[Finding]) -> Check:
    """Combine the scored measures with findings that are `certain`, such as an absent column."""
    scores: dict[str, float] = defaultdict(float)
    found: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in certain:
        scores |= dict.fromkeys(finding.columns, float("inf"))
        for name in finding.columns or [None]:
            found[name].append(finding)
    for own in _best_of_each_topic(scored):
        if len(names := own.measure.columns) < 2 and own.finding:
            found[names[0] if names else None].append(own.finding)
        if len(names) == 1:
            scores[names[0]] = max(scores[names[0]], own.score)
    pairs = [own for own in scored if len(own.measure.columns) == 2]
    involved = _blame_pairs(pairs, scores, found)
    ranked = sorted(scores, key=lambda name: (-scores[name], -involved[name]))
    columns = tuple(
        ColumnCheck(
            name,
            min(scores[name], HIGHEST_SCORE),
            unusual=bool(found[name]),
            summary=found[name][0].message if found[name] else "",
        )
        for name in ranked
    )
    findings = tuple(dict.fromkeys(own for name in (None, *ranked) for own in found[name]))
    score = HIGHEST_SCORE if certain else max((own.score for own in scored), default=0.0)
    return Check(
        name=batch.name,
        rows=batch.rows,
        alarm=bool(findings),
        score=min(score, HIGHEST_SCORE),
        findings=findings,
        columns=columns,
    )


def _best_of_each_topic(scored: Sequence[Scored]) -> Iterable[Scored]:
    """The highest score among the measures of one column that would say much the same."""
    best: dict[object, Scored] = {}
    for own in scored:
        key = own.measure.columns, own.measure.topic
        best[key] = max(best.get(key, own), own, key=lambda each: each.score)
    return best.values()


def _blame_pairs(
    pairs: Sequence[Scored], scores: dict[str, float], found: dict[str | None, list[Finding]]
) -> dict[str, float]:
    """Add the relations to the `scores` and the findings. Return each column's part in them.

    A column that is unusual by itself explains its relations. One shuffled column changes all of
    its relations, so the column with the largest part in them is blamed first, together with its
    most affected partner, and its other relations are then explained too.
    """
    involved: dict[str, float] = defaultdict(float)
    left = [own for own in pairs if not any(found[name] for name in own.measure.columns)]
    left = [own for own in left if own.score > 0]
    for own in left:
        for name in own.measure.columns:
            involved[name] += own.score**2
    while unusual := [own for own in left if own.finding]:
        culprit = max((n for own in unusual for n in own.measure.columns), key=involved.__getitem__)
        worst = max(
            (own for own in unusual if culprit in own.measure.columns), key=lambda s: s.score
        )
        for name in worst.measure.columns:
            scores[name] = max(scores[name], worst.score)
            found[name].extend(filter(None, [worst.finding]))
        left = [own for own in left if culprit not in own.measure.columns]
    for own in left:
        for name in own.measure.columns:
            scores[name] = max(scores[name], own.score)
    return involved
