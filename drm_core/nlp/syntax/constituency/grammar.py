"""A grammar whose symbols have latent states, and the steps that change its probabilities."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.jit import kernel

NO_SYMBOL = 0  # the missing child of a unary or lexical rule; it has one state
FLOOR = 1e-12  # of a probability, so that float32 products stay clear of slow subnormals


class Grammar(NamedTuple):
    rules: Array  # int32 [rules, 3]: the symbols of the parent and its children
    states: Array  # state count by symbol
    probabilities: Ragged  # float32; for each rule [parent, left, right states], flattened

    @property
    def first_states(self) -> Array:
        """The offset of each symbol in an array over all states."""
        return np.cumsum(self.states) - self.states

    def iterate_tensors(self) -> Iterator[tuple[Array, Array]]:
        for rule, values in zip(self.rules, self.probabilities.rows(), strict=True):
            yield rule, values.reshape(self.states[rule])

    def replace_tensors(self, states: Array, tensors: list[Array]) -> Grammar:
        flat = [tensor.astype(np.float32).ravel() for tensor in tensors]
        return Grammar(self.rules, states, Ragged.stack(flat))


def split_states(grammar: Grammar, is_splittable: Array, rng: np.random.Generator) -> Grammar:
    """Split each state of the splittable symbols in two, with noise to break the symmetry."""
    factors, tensors = np.where(is_splittable, 2, 1), []
    for rule, tensor in grammar.iterate_tensors():
        for axis, factor in enumerate(factors[rule]):
            tensor = tensor.repeat(factor, axis)
        tensors.append(tensor * rng.uniform(0.95, 1.05, tensor.shape) / factors[rule[1:]].prod())
    return grammar.replace_tensors(grammar.states * factors, tensors)


def merge_states(grammar: Grammar, joins_previous: Array, fractions: Array) -> Grammar:
    """Merge states. Both arrays are by state; `fractions` are weights within a merged state."""
    bounds = grammar.first_states[1:]
    group_starts = [np.flatnonzero(~joins) for joins in np.split(joins_previous, bounds)]
    weights, tensors = np.split(fractions, bounds), []
    for rule, tensor in grammar.iterate_tensors():
        tensor = tensor * weights[rule[0]][:, None, None]
        for axis, symbol in enumerate(rule):
            tensor = np.add.reduceat(tensor, group_starts[symbol], axis)
        tensors.append(tensor)
    return grammar.replace_tensors(np.array(list(map(len, group_starts))), tensors)


@kernel
def maximise_likelihood(
    grammar: Grammar, first_states: Array, gradient: Array, smoothing: Array
) -> None:
    """Run the M step in place, interpolating by `smoothing` with the mean over parent states."""
    rules, states, (values, starts) = grammar
    totals = np.full(first_states[-1] + states[-1], 1e-30)
    for rule in range(len(rules)):
        parent = rules[rule, 0]
        block = values[starts[rule] : starts[rule + 1]].reshape(states[parent], -1)
        factors = gradient[starts[rule] : starts[rule + 1]].reshape(block.shape)
        for state in range(len(block)):
            total = 0.0
            for column in range(block.shape[1]):
                block[state, column] *= factors[state, column]
                total += block[state, column]
            totals[first_states[parent] + state] += total
    for rule in range(len(rules)):
        parent = rules[rule, 0]
        block = values[starts[rule] : starts[rule + 1]].reshape(states[parent], -1)
        mean = np.zeros(block.shape[1], np.float32)
        for state in range(len(block)):
            scale = np.float32(1 / totals[first_states[parent] + state])
            for column in range(len(mean)):
                block[state, column] *= scale
                mean[column] += block[state, column]
        own_weight, mean_weight = (
            np.float32(1 - smoothing[rule]),
            np.float32(smoothing[rule] / len(block)),
        )
        for state in range(len(block)):
            for column in range(len(mean)):
                smoothed = own_weight * block[state, column] + mean_weight * mean[column]
                block[state, column] = max(smoothed, np.float32(FLOOR))
