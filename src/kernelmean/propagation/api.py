"""Kernel distribution propagation (Muandet, 2011)."""

from dataclasses import asdict, replace
from numbers import Integral

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Data, Seed
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.ids import pandas_index
from kernelmean.embedding.outcomes import numbers
from kernelmean.embedding.weight_rows import is_proper
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.generic import Delta
from kernelmean.propagation.graph.hypergraph import Hypergraph
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.limits import require_few_classes
from kernelmean.propagation.models.atoms import is_classes, kept_per_node, outcome_coordinates
from kernelmean.propagation.models.feature_vectors import MOST_EXACT, fit_features
from kernelmean.propagation.models.with_features import FeatureModels
from kernelmean.propagation.result import Propagation
from kernelmean.propagation.selection.evaluation import Evaluation
from kernelmean.propagation.selection.fitting import Fitter
from kernelmean.propagation.selection.mixture import Mixture
from kernelmean.propagation.uncertainty.attribution import Attribution
from kernelmean.propagation.uncertainty.fitted import Fitted

MODELS = ("auto", "transductive", "operator", "smoothed", "incidence")


def propagate(
    graph: Hypergraph,
    labels: Distributions,
    *,
    features: Data = None,
    kernel: Kernel | None = None,
    gamma: float | None = None,
    prior: float | None = None,
    model: str = "auto",
    calibrate: bool = True,
    robust: bool = False,
    evaluate: bool = False,
    rng: Seed = None,
) -> Propagation:
    """Predict a distribution for every node of a hypergraph, from those of a few labelled nodes.

    The transductive model finds the embeddings μₓ of the nodes that minimise

        Σ_labelled ‖μ*ₓ − μₓ‖² + γ Σ_R β_R Σ_{x∈R} ‖μₓ − μ_R‖² + γτ Σ ‖μₓ − μ̄‖²,

    where μ*ₓ is a label, μ̄ is the mean label, and μ_R is the mean over an edge R of weight β_R.

    Args:
        graph: The hypergraph.
        labels: The known distributions. Their index holds the ids of their nodes.
        features: A dense or sparse row, or any item with a kernel, for each of `graph.nodes`.
        kernel: The kernel on the features. By default the one for their type, or the cosine if
            they are wide and mostly zero.
        gamma: The weight γ of smoothness along the edges. By default 1/d̄, where d̄ is the mean
            degree of the nodes that are in an edge.
        prior: The pull τ towards the mean label. By default 0.03·d̄. If it is given, the operator
            model's ridge is γτ.
        model: "transductive", "incidence", "operator" or "smoothed" (the last two need features).
            "auto" mixes several of them by their error on held-out labels.
        calibrate: Whether to weigh each label by the data behind it, and to fit the sharpness of
            the predictions to held-out labels. Labelled nodes then keep their labels.
        robust: Whether to give less weight to labels that the others contradict (a Huber loss).
        evaluate: Whether also to measure the error by five-fold cross-validation, which hides
            labels in the way that the unlabelled nodes lack them.
        rng: A seed or a NumPy generator, for folds and landmarks.

    Returns:
        The distributions of all the nodes, and a record of how they were found.

    Examples:
        >>> graph = km.Hypergraph([["emma", "sanditon"], ["dune", "messiah"]])
        >>> labels = km.Distributions.from_classes({"emma": "romance", "dune": "fantasy"})
        >>> km.propagate(graph, labels, rng=0).distributions.select(["sanditon"]).mode().tolist()
        ['romance']
    """
    _check_arguments(graph, labels, model, features, kernel)
    rows, proper = graph.positions(labels.index, "A label"), _proper(labels)
    laplacian, generator = Laplacian(graph), checks.generator(rng)
    gamma = 1 / laplacian.mean_degree if gamma is None else checks.positive(gamma, "gamma")
    prior = None if prior is None else checks.positive(prior, "prior", or_zero=True)
    vectors = (
        None if features is None else fit_features(features, kernel, len(graph.nodes), generator)
    )
    points = outcome_coordinates(proper, generator)
    fitter = Fitter(
        gamma=gamma,
        prior=prior,
        features=None if vectors is None else FeatureModels(*vectors, laplacian),
        points=points,
        classes=is_classes(proper, points),
        laplacian=laplacian,
        model=model,
        calibrate=bool(calibrate),
        robust=bool(robust),
        rng=generator,
    )
    mixture = fitter.fit(proper, rows)
    known, nodes = mixture.graph, np.arange(len(graph.nodes))
    histograms = mixture.histograms(nodes, keep_labels=fitter.calibrate)
    distributions = known.atoms.distributions(histograms, graph.nodes, known.mean)
    predictor = fitter.predictor(mixture)
    attribution = Attribution(fitter, mixture, distributions)
    fitted = Fitted(
        graph, proper, fitter, attribution, mixture.hiding, seed=int(generator.integers(2**63))
    )
    is_numeric = numbers(proper.support) is not None
    evaluation = Evaluation.of(fitted.outer_folds, is_numeric=is_numeric) if evaluate else None
    return Propagation(
        distributions=distributions,
        reachable=known.reach > 0,
        labelled=fitted.labelled.copy(),
        labels=labels,
        labelled_mean=proper.mixed(known.weights[None] / known.weights.sum()),
        label_weights=known.credences,
        converged=laplacian.converged,
        settings=_settings(fitter, mixture)
        | ({"seed": int(rng)} if isinstance(rng, Integral) else {}),
        edge_count=len(graph.weights),
        notes=(*_warnings(fitter), *_notes(fitter, mixture, proper)),
        evaluation=evaluation,
        _predictor=predictor,
        _fit=fitted,
    )


def _check_arguments(
    graph: object, labels: object, model: str, features: Data, kernel: object
) -> None:
    if not isinstance(graph, Hypergraph):
        raise InputError(f"graph must be a Hypergraph; got a {type(graph).__name__}.")
    if not isinstance(labels, Distributions):
        raise InputError(
            f"labels must be a Distributions; got a {type(labels).__name__}. Make one with "
            "Distributions.from_classes, from_counts or from_samples, with node ids as its index."
        )
    if isinstance(labels.kernel, Delta):
        require_few_classes(len(labels.support), len(graph.nodes), graph.incidence.nnz)
    if checks.one_of(model, "model", MODELS) in ("operator", "smoothed") and features is None:
        raise InputError(f"model={model!r} needs features=, with a row for each node.")
    if kernel is not None and features is None:
        raise InputError(
            "kernel is the kernel on features, and none were given. The kernel on outputs goes to "
            "Distributions.from_samples."
        )
    index = pandas_index(features)
    ids, nodes = [] if index is None else list(index), list(graph.nodes)
    if ids and ids not in (nodes, list(range(len(ids)))) and set(ids) == set(nodes):
        warn(
            "The index of features holds the node ids in another order than graph.nodes. Rows are "
            "taken by position; to match them by id, pass features.loc[list(graph.nodes)]."
        )


def _proper(labels: Distributions) -> Distributions:
    """The labels as probability distributions, held in one sparse matrix."""
    weights = sparse.csr_array(labels.weights)
    if not is_proper(weights):
        warn("Some labels' weights are not probabilities, so they were projected onto the simplex.")
        weights = labels.probabilities()
    proper = Distributions.from_weights(weights, labels.support, labels.kernel, index=labels.index)
    return replace(proper, _sizes=labels._sizes)


def _settings(fitter: Fitter, mixture: Mixture) -> dict[str, object]:
    members: list[dict[str, object]] = []
    for member in mixture.members:
        members.append({**member.settings, "weight": member.weight, "held_out_error": member.error})
        if method := member.readout.method:
            members[-1][method.__name__] = member.readout.strength
    settings: dict[str, object] = {
        "model": fitter.model,
        "gamma": fitter.gamma,
        "prior": mixture.graph.prior,
        "calibrate": fitter.calibrate,
        "robust": fitter.robust,
    }
    if fitter.model == "auto":
        members.append({"model": "labelled mean", "weight": mixture.mean_weight})
    else:
        settings |= {k: v for k, v in members[0].items() if k not in ("weight", "held_out_error")}
    if fitter.model == "operator":
        settings["prior"] = float(mixture.members[0].settings["ridge"]) / fitter.gamma
    if mixture.tempering:
        settings["tempering"] = asdict(mixture.tempering)
    if fitter.features is not None:
        settings["kernel"] = repr(fitter.features.mapping.kernel)
        settings["feature_rank"] = fitter.features.matrix.shape[1]
    return settings | {
        "output_kernel": repr(mixture.graph.atoms.like.kernel),
        "atoms": {"kind": mixture.graph.atoms.kind, "count": mixture.graph.atoms.count},
        "solver_steps": fitter.laplacian.solver_steps,
        "members": members,
        "left_out": mixture.left_out,
    }


def _warnings(fitter: Fitter) -> list[str]:
    found = []
    if not fitter.laplacian.converged:
        found.append(
            "The solver did not converge, so the distributions may be inaccurate. Raise prior, "
            "bring gamma nearer its default, or narrow the range of the edge weights."
        )
    if fitter.robust and fitter.classes:
        found.append(
            "Each label is a single class. Robust weights do not find wrong classes, and they can "
            "suppress rare ones; they are meant for histograms and bags."
        )
    for message in found:
        warn(message)
    return found


def _notes(fitter: Fitter, mixture: Mixture, labels: Distributions) -> list[str]:
    notes, atoms, count = [], mixture.graph.atoms, fitter.laplacian.count
    if not len(fitter.laplacian.weights):
        notes.append("No edge joins two nodes, so nothing can spread.")
    if unreachable := int((mixture.graph.reach == 0).sum()):
        uses_features = any(not member.needs_path for member in mixture.members)
        source = "the features" if uses_features else "the labelled mean"
        notes.append(
            f"No path leads to a label from {counted(unreachable, 'node')} of {count:,}; "
            f"the prediction there comes from {source}."
        )
    if mixture.hiding and mixture.hiding.bias == "optimistic":
        notes.append(
            "The unlabelled nodes are further from the labels than the labels are from each other, "
            "so the predictions may be overconfident."
        )
    if mixture.mean_weight > 0.9:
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
    if fitter.features is not None and not fitter.features.mapping.exact:
        rank = fitter.features.matrix.shape[1]
        notes.append(f"To save memory, the kernel on features was cut to {rank:,} dimensions.")
    if fitter.points is not None and len(labels.support) > MOST_EXACT:
        notes.append("The outputs are many, so errors are measured on Nyström features of them.")
    return notes
