"""What `Propagation.explain` returns."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass

from kernelmean.core.phrases import number
from kernelmean.embedding.outcomes import json_id


@dataclass(frozen=True)
class LabelWeight:
    """A labelled node, and its share of the weight in a prediction."""

    node: Hashable
    weight: float


@dataclass(frozen=True)
class EdgeWeight:
    """One of a node's edges, and its part in the node's prediction.

    Attributes:
        name: The edge's name, such as "author: Austen", or else its position in the hypergraph.
        weight: Its share of the pull away from the labelled mean. It is negative if the edge pulls
            against the prediction.
        others: The number of other nodes in the edge.
        labelled: The number of those that have a label.
    """

    name: Hashable
    weight: float
    others: int
    labelled: int


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a node got its distribution.

    Attributes:
        node: The node's id.
        evidence: The effective number of labels behind its prediction.
        labels: The labelled nodes that weigh most in it, the heaviest first.
        edges: The node's edges that matter most, the strongest first.
        own_share: The share of the distribution that is the node's own label.
        edge_share: The share that comes from models that use only the edges.
        joint_share: The share that comes from models that use both the edges and the features.
        feature_share: The share that comes from the features alone.
        mean_share: The rest, which is the labelled mean.
    """

    node: Hashable
    evidence: float
    labels: tuple[LabelWeight, ...]
    edges: tuple[EdgeWeight, ...]
    own_share: float
    edge_share: float
    joint_share: float
    feature_share: float
    mean_share: float

    def to_dict(self) -> dict[str, object]:
        """Return the fields in a form that JSON can hold. Other ids than numbers become text."""

        def plain(pairs: list[tuple[str, object]]) -> dict[str, object]:
            ids = {name: json_id(own) for name, own in pairs if name in ("node", "name")}
            return {name: list(own) if type(own) is tuple else own for name, own in pairs} | ids

        return {"type": "explanation", **asdict(self, dict_factory=plain)}

    def summary(self) -> str:
        """Return a sentence on where the distribution comes from, and one on its evidence."""
        shares = {
            "its own label": self.own_share,
            "its groups": self.edge_share,
            "its features and groups together": self.joint_share,
            "its features": self.feature_share,
            "the labelled mean": self.mean_share,
        }
        sources = " and ".join(f"{s:.0%} from {name}" for name, s in shares.items() if s >= 0.005)
        return (
            f"The distribution of {self.node} comes {sources}. "
            f"The effective number of labels behind it is {number(self.evidence, 2)}."
        )

    def __repr__(self) -> str:
        edges = [
            f"  {f'edge {edge.name}' if isinstance(edge.name, int) else edge.name} "
            f"({edge.labelled:,} of {edge.others:,} others labelled): {edge.weight:.0%}"
            for edge in self.edges
        ]
        labels = [f"  {label.node}: {label.weight:.1%}" for label in self.labels]
        sections = {"Groups that matter most:": edges, "Labels that weigh most:": labels}
        lines = [line for title, own in sections.items() if own for line in (title, *own)]
        return "\n".join([self.summary(), *lines])
