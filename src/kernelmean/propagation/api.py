"""Kernel distribution propagation (Muandet, 2011)."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Seed
from kernelmean.embedding.distributions import Distributions
from kernelmean.kernels.base import Kernel
from kernelmean.propagation.graph.groups import row_ids
from kernelmean.propagation.graph.hypergraph import Hypergraph
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.solver import Convergence
from kernelmean.propagation.models.atoms import kept_per_node, outcome_coordinates
from kernelmean.propagation.models.kernel_rows import MOST_EXACT
from kernelmean.propagation.models.regression import NodeFeatures
from kernelmean.propagation.result import Propagation
from kernelmean.propagation.selection.evaluation import cross_validate, is_classes
from kernelmean.propagation.selection.fitting import Fit, Plan

MODELS = ("auto", "transductive", "operator", "smoothed", "incidence")


def propagate(
    graph: Hypergraph,
    labels: Distributions,
    *,
    features: Any = None,
    kernel: Kernel | None = None,
    gamma: float | None = None,
    prior: float | None = None,
    model: str = "auto",
    calibrate: bool = True,
    robust: bool = False,
    evaluate: bool = False,
    rng: Seed = None,
) -> Propagation:
    """A distribution for every node, from those of a few and the edges that nodes share.

    The transductive model minimises, over an embedding μₓ for each node,

        Σ_labelled ‖μ*ₓ − μₓ‖² + γ Σ_R β_R Σ_{x∈R} ‖μₓ − μ_R‖² + γτ Σ ‖μₓ − μ̄‖²,

    where μ_R is the mean over an edge R and μ̄ that of the labels μ*.

    Args:
        graph: The hypergraph.
        labels: The known distributions, whose index holds node ids.
        features: A dense or sparse row, or any item with a kernel, for each of `graph.nodes`.
        kernel: The kernel on the features. By default the one for their type, or the cosine if
            they are wide and mostly zero.
        gamma: γ. By default 1/d̄, d̄ being the mean degree of the nodes that are in an edge.
        prior: τ. By default 0.03·d̄. The operator model's ridge is γτ, or is chosen from the data.
        model: "transductive", "incidence", "operator" or "smoothed" (the last two need features).
            "auto" mixes several by their error on held-out labels.
        calibrate: Whether to undo the flatness of the plain solution, by one parameter fitted on
            held-out labels. Labelled nodes then keep their labels.
        robust: Whether to give less weight to labels that the others contradict (a Huber loss).
        evaluate: Whether also to measure the error on labels hidden in turn, in five more fits.
        rng: The seed for folds and landmarks.
    """
    _check_arguments(graph, labels, model, features, kernel)
    rows, proper = graph.positions(labels.index, "A label"), _proper(labels)
    laplacian, log, generator = Laplacian(graph), Convergence(), checks.generator(rng)
    plan = Plan(
        gamma=1 / laplacian.mean_degree if gamma is None else checks.positive(gamma, "gamma"),
        prior=None if prior is None else checks.positive(prior, "prior", or_zero=True),
        features=(
            None if features is None else NodeFeatures(features, kernel, laplacian, log, generator)
        ),
        points=outcome_coordinates(proper, generator),
        laplacian=laplacian,
        model=model,
        calibrate=bool(calibrate),
        robust=bool(robust),
        log=log,
        rng=generator,
    )
    fit = plan.fit(proper, rows)
    problem, nodes = fit.problem, np.arange(len(graph.nodes))
    histograms = fit.histograms(nodes, keep_labels=plan.calibrate)
    distributions = problem.atoms.distributions(histograms, graph.nodes, problem.mean)
    predictor = plan.predictor(fit)
    evaluation = cross_validate(plan, proper, rows) if evaluate else None
    return Propagation(
        distributions=distributions,
        reachable=problem.reach > 0,
        labelled=np.isin(nodes, rows),
        labels=labels,
        labelled_mean=proper.mixed(problem.weights[None] / problem.weights.sum()),
        label_weights=problem.weights,
        converged=not log.failures,
        settings=_settings(plan, fit) | ({"seed": int(rng)} if isinstance(rng, Integral) else {}),
        edge_count=len(graph.weights),
        notes=(*_warnings(plan, proper), *_notes(plan, fit, proper)),
        evaluation=evaluation,
        _predictor=predictor,
    )


def _check_arguments(graph: Any, labels: Any, model: str, features: Any, kernel: Any) -> None:
    if not isinstance(graph, Hypergraph):
        raise InputError(f"graph must be a Hypergraph; got a {type(graph).__name__}.")
    if not isinstance(labels, Distributions):
        raise InputError(
            f"labels must be a Distributions; got a {type(labels).__name__}. Make one with "
            "Distributions.from_classes, from_counts or from_samples, with node ids as its index."
        )
    if checks.one_of(model, "model", MODELS) in ("operator", "smoothed") and features is None:
        raise InputError(f"model={model!r} needs features=, with a row for each node.")
    if kernel is not None and features is None:
        raise InputError(
            "kernel is the kernel on features, and none were given. The kernel on outputs goes to "
            "Distributions.from_samples."
        )
    ids, nodes = row_ids(features), list(graph.nodes)
    if ids and ids not in (nodes, list(range(len(ids)))) and set(ids) == set(nodes):
        warn(
            "The index of features holds the node ids in another order than graph.nodes. Rows are "
            "taken by position; to match them by id, pass features.loc[list(graph.nodes)]."
        )


def _proper(labels: Distributions) -> Distributions:
    """The labels with rows of probabilities, in one matrix."""
    weights = sparse.csr_array(labels.weights)
    if weights.data.min(initial=0) < 0 or np.abs(weights.sum(axis=1) - 1).max() > 1e-9:
        warn("Some labels' weights are not probabilities, so they were projected onto the simplex.")
        weights = labels.probabilities()
    return Distributions.from_weights(weights, labels.support, labels.kernel, index=labels.index)


def _settings(plan: Plan, fit: Fit) -> dict[str, Any]:
    members = [member.settings() for member in fit.members]
    settings = {
        "model": plan.model,
        "gamma": plan.gamma,
        "prior": fit.problem.prior,
        "calibrate": plan.calibrate,
        "robust": plan.robust,
    }
    if plan.model == "auto":
        members.append({"model": "labelled mean", "weight": fit.mean_weight})
    else:
        settings |= {k: v for k, v in members[0].items() if k not in ("weight", "held_out_error")}
    if plan.model == "operator":
        settings["prior"] = members[0]["ridge"] / plan.gamma
    if plan.features is not None:
        settings["kernel"] = repr(plan.features.mapping.kernel)
        settings["feature_rank"] = plan.features.matrix.shape[1]
    return settings | {
        "output_kernel": repr(fit.problem.atoms.like.kernel),
        "atoms": {"kind": fit.problem.atoms.kind, "count": fit.problem.atoms.count},
        "solver_steps": plan.log.steps,
        "members": members,
        "left_out": fit.left_out,
    }


def _warnings(plan: Plan, labels: Distributions) -> list[str]:
    found = []
    if plan.log.failures:
        found.append(
            "The solver did not converge, so the distributions may be inaccurate. Raise prior, "
            "bring gamma nearer its default, or narrow the range of the edge weights."
        )
    if plan.robust and is_classes(labels, plan.points):
        found.append(
            "Each label is a single class. Robust weights do not find wrong classes, and they can "
            "suppress rare ones; they are meant for histograms and bags."
        )
    for message in found:
        warn(message)
    return found


def _notes(plan: Plan, fit: Fit, labels: Distributions) -> list[str]:
    notes, atoms, count = [], fit.problem.atoms, plan.laplacian.count
    if not len(plan.laplacian.weights):
        notes.append("No edge joins two nodes, so nothing can spread.")
    if unreachable := int((fit.problem.reach == 0).sum()):
        uses_features = any(not member.candidate.needs_path for member in fit.members)
        source = "the features" if uses_features else "the labelled mean"
        notes.append(
            f"No path leads to a label from {counted(unreachable, 'node')} of {count:,}; "
            f"the prediction there comes from {source}."
        )
    if fit.mean_weight > 0.9:
        notes.append(
            "Held-out labels showed little signal: predictions are near the labelled mean."
        )
    if atoms.kind == "groups":
        notes.append(f"To save memory, similar labels were pooled into {atoms.count:,} groups.")
    if kept := kept_per_node(count, atoms.count):
        notes.append(
            f"To save memory, each node keeps its {kept:,} likeliest outcomes; the others share "
            "the rest of its probability as they do in the labelled mean."
        )
    if plan.features is not None and not plan.features.mapping.exact:
        rank = plan.features.matrix.shape[1]
        notes.append(f"To save memory, the kernel on features was cut to {rank:,} dimensions.")
    if plan.points is not None and len(labels.support) > MOST_EXACT:
        notes.append("The outputs are many, so errors are measured on Nyström features of them.")
    return notes
