"""Rival token sequences as one tree, which a transformer reads in a single pass."""

from dataclasses import dataclass, field

import numpy as np

from cesura.runtime.arrays import Bools

ROOT = -1


@dataclass
class TokenTree:
    """Nodes follow their parents. A *question* asks for the probability of a token after a node."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    questions: list[tuple[int, int, int]] = field(default_factory=list)  # who asks, node, token

    def __len__(self) -> int:
        return len(self.tokens)

    def extend(self, node: int, tokens: list[int]) -> int:
        """Add a chain below `node`, and return its last node."""
        for token in tokens:
            self.tokens.append(token)
            self.parents.append(node)
            self.depths.append(0 if node == ROOT else self.depths[node] + 1)
            node = len(self.tokens) - 1
        return node

    def add_turn(self, node: int, rivals: dict[int, list[int]]) -> int:
        """Add rivals below `node`, with each common prefix once. Return the end of the first."""
        children: dict[tuple[int, int], int] = {}
        ends: list[int] = []
        for asker, tokens in rivals.items():
            here = node
            for place, token in enumerate(tokens, 1):
                self.questions.append((asker, here, token))
                if place == len(tokens) and ends:  # Only the first rival is followed by anything.
                    break
                if (here, token) not in children:
                    children[here, token] = self.extend(here, [token])
                here = children[here, token]
            ends.append(here)
        return ends[0]

    def ancestors(self) -> Bools:
        """Shape (nodes, nodes): each row marks a node and all above it."""
        seen = np.eye(len(self), dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent != ROOT:
                seen[node] |= seen[parent]
        return seen
