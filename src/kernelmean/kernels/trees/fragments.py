"""The compiled loops of the tree kernels.

A tree is a table with a row for each node, in preorder. Two nodes can match only if they have the
same KEY, and the key -1 matches nothing. DEGREE is the number of a node's children, and SIZE the
number of nodes in its subtree. RANK numbers the tree's nodes that share a key. SORTED lists all the
nodes by key, then by rank.
"""

import numpy as np

from kernelmean.core.compiled.jit import jit, stopped
from kernelmean.core.types import Array
from kernelmean.engine.items import RaggedArrays

KEY, DEGREE, SIZE, RANK, SORTED = range(5)


@jit
def common_fragments(
    a: RaggedArrays, b: RaggedArrays, decay: float, whole: bool, stop: int
) -> Array:
    """Sum the weights of the common fragments of each pair of trees.

    With `whole`, a fragment takes all of a node's children or none. Otherwise it takes any of them.
    """
    out, first = np.empty(len(a[1])), 0
    places = np.zeros((0, 2), np.int32)  # for each key of t: where it starts and stops in SORTED
    while first < len(out):
        last = first + 1
        while last < len(out) and b[1][last] == b[1][first]:
            last += 1
        t = b[0][b[1][first] : b[1][first] + b[2][first]]
        keys = t[t[-1, SORTED], KEY] + 2
        if keys > len(places):
            places = np.zeros((2 * keys, 2), np.int32)
        for place in range(len(t)):
            key = t[t[place, SORTED], KEY]
            if key >= 0:
                places[key, 0], places[key, 1] = place - t[t[place, SORTED], RANK], place + 1
        for pair in range(first, last):
            s = a[0][a[1][pair] : a[1][pair] + a[2][pair]]
            out[pair] = _pair(s, t, places, decay, whole, stop)
        for v in range(len(t)):
            places[t[v, KEY], 0] = places[t[v, KEY], 1] = 0
        first = last
    return out


@jit
def _pair(s: Array, t: Array, places: Array, decay: float, whole: bool, stop: int) -> float:
    """Compute the kernel for two trees, working from the leaves of s to its root.

    Each node of s gets a row, which stays on a stack until its parent is reached. For each node of
    t with the same key, the row holds the weight of the common fragments rooted at the two nodes.
    """
    stack, ways = np.empty(4 * len(t)), np.empty(len(t))
    tops = np.zeros(len(s) + 1, np.int64)  # where each row starts; a first child's is the last
    rows, total = 0, 0.0
    for u in range(len(s) - 1, -1, -1):
        if stopped(stop):
            break
        key, top, start, count = s[u, KEY], tops[rows], 0, 0
        if 0 <= key < len(places):
            start, count = places[key, 0], places[key, 1] - places[key, 0]
        if top + count > len(stack):
            stack = np.concatenate((stack, stack))
        for rank in range(count):
            v = t[start + rank, SORTED]
            if whole:
                stack[top + rank] = decay * _all_children(s, t, u, v, stack, tops, rows)
            else:
                stack[top + rank] = decay * _any_children(s, t, u, v, stack, tops, rows, ways, stop)
        rows -= s[u, DEGREE]
        for rank in range(count):
            total += stack[top + rank]
            stack[tops[rows] + rank] = stack[top + rank]
        tops[rows + 1] = tops[rows] + count
        rows += 1
    return total


@jit
def _all_children(
    s: Array, t: Array, u: int, v: int, stack: Array, tops: Array, rows: int
) -> float:
    weight, child, other = 1.0, u + 1, v + 1
    for i in range(s[u, DEGREE]):
        if s[child, KEY] >= 0 and s[child, KEY] == t[other, KEY]:
            weight *= 1 + stack[tops[rows - 1 - i] + t[other, RANK]]
        child += s[child, SIZE]
        other += t[other, SIZE]
    return weight


@jit
def _any_children(
    s: Array, t: Array, u: int, v: int, stack: Array, tops: Array, rows: int, ways: Array, stop: int
) -> float:
    """ways[j] is the weight of matching u's children so far among the first j of v's."""
    for j in range(t[v, DEGREE] + 1):
        ways[j] = 1.0
    child = u + 1
    for i in range(s[u, DEGREE]):
        if stopped(stop):
            break
        other, corner, gained = v + 1, 1.0, 0.0
        for j in range(1, t[v, DEGREE] + 1):
            if s[child, KEY] == t[other, KEY]:
                gained += corner * stack[tops[rows - 1 - i] + t[other, RANK]]
            corner = ways[j]
            ways[j] += gained
            other += t[other, SIZE]
        child += s[child, SIZE]
    return ways[t[v, DEGREE]]
