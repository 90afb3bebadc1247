"""A tournament tree: which of n scores is lowest (the leftmost, on a tie), in O(log n) a change.

Node 1 is the root, node i plays off 2i against 2i + 1, and nodes n to 2n - 1 are the leaves.
Scores are kept as their bit patterns, which sort as non-negative floats do and compare faster.
"""

from typing import NamedTuple, Self

import numpy as np

from pandas_chimerge._support.arrays import Array
from pandas_chimerge._support.compiler import inlined


class Tournament(NamedTuple):
    keys: Array  # the lowest score under each node
    winners: Array  # and whose it is
    size: int
    first_leaf: int

    @classmethod
    def empty(cls, size: int) -> Self:
        keys, winners = np.empty(2 * size, np.int64), np.empty(2 * size, np.int32)
        return cls(keys, winners, size, 1 << (size - 1).bit_length())


@inlined
def lowest_score(tree: Tournament) -> float:
    return float(np.int64(tree.keys[1]).view(np.float64))


@inlined
def lowest_entry(tree: Tournament) -> int:
    return int(tree.winners[1])


@inlined
def set_score(tree: Tournament, entry: int, score: float) -> None:
    """Change a score. The tree is out of date until `replay` or `play_all`."""
    leaf = _leaf(tree, entry)
    tree.keys[leaf] = np.float64(score).view(np.int64)
    tree.winners[leaf] = entry


@inlined
def play_all(tree: Tournament) -> None:
    for node in range(tree.size - 1, 0, -1):
        _play(tree, node)


@inlined
def replay(tree: Tournament, left: int, middle: int, right: int) -> None:
    """Bring the tree up to date after changes to entries left <= middle <= right."""
    left, middle, right = _leaf(tree, left), _leaf(tree, middle), _leaf(tree, right)
    while left != right:
        left, middle, right = max(left >> 1, 1), max(middle >> 1, 1), max(right >> 1, 1)
        _play(tree, left)
        _play(tree, middle)
        _play(tree, right)

    # One path is left. Masks pick each winner, as a branch here is mispredicted half the time.
    node, key, winner = left, tree.keys[left], int(tree.winners[left])
    while node > 1:
        rival = node ^ 1
        rival_wins = (tree.keys[rival] - (node & 1) - key) >> 63
        key ^= (key ^ tree.keys[rival]) & rival_wins
        winner ^= (winner ^ tree.winners[rival]) & rival_wins
        node >>= 1
        tree.keys[node], tree.winners[node] = key, winner


@inlined
def _leaf(tree: Tournament, entry: int) -> int:
    """Entries start on the deepest level and wrap to the one above, so they read left to right."""
    leaf = tree.first_leaf + entry
    return leaf if leaf < 2 * tree.size else leaf - tree.size


@inlined
def _play(tree: Tournament, node: int) -> None:
    child = 2 * node + int(tree.keys[2 * node + 1] < tree.keys[2 * node])
    tree.keys[node], tree.winners[node] = tree.keys[child], tree.winners[child]
