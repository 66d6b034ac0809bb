"""Recurrent layers and their cells, step by step. PyTorch has a fused kernel for each device."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from ._dispatch import Function, composes

States = Sequence[Tensor]


def _lstm(of_input: Tensor, of_hidden: Tensor, states: States) -> States:
    entering, forgetting, candidate, leaving = (of_input + of_hidden).chunk(4, 1)
    cell = forgetting.sigmoid() * states[1] + entering.sigmoid() * candidate.tanh()
    return leaving.sigmoid() * cell.tanh(), cell


def _gru(of_input: Tensor, of_hidden: Tensor, states: States) -> States:
    width = states[0].shape[1]
    (gates, new), (hidden_gates, hidden_new) = (
        it.split([2 * width, width], 1) for it in (of_input, of_hidden)
    )
    reset, update = (gates + hidden_gates).sigmoid().chunk(2, 1)
    new = (new + reset * hidden_new).tanh()
    return [(states[0] - new) * update + new]


_STEPS: dict[str, Function] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda of_input, of_hidden, _: [(of_input + of_hidden).tanh()],
    "rnn_relu": lambda of_input, of_hidden, _: [(of_input + of_hidden).relu()],
}


def _listed(states: Tensor | States) -> States:
    return [states] if isinstance(states, Tensor) else states


def _cell(
    step: Function,
    _below: Function,
    x: Tensor,
    start: Tensor | States,
    input_weight: Tensor,
    hidden_weight: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> Any:
    states, shape = _listed(start), (x.shape[0], hidden_weight.shape[1])
    if any(it.shape != shape for it in states):
        sizes = [list(it.shape) for it in states]
        raise RuntimeError(f"Expected hidden states of size {list(shape)}, but got {sizes}")
    of_hidden = linear(states[0], hidden_weight, hidden_bias)
    states = step(linear(x, input_weight, input_bias), of_hidden, states)
    return states[0] if isinstance(start, Tensor) else states


def _sweep(
    step: Function, x: Tensor, sizes: list[int], states: States, weights: States, order: int
) -> tuple[Tensor, States]:
    """One layer in one direction. Its weights are two matrices, any biases, and any projection."""
    input_bias, hidden_bias = weights[2:4] if len(weights) > 3 else (None, None)
    outputs = []
    for of_input in linear(x, weights[0], input_bias).split(sizes)[::order]:
        # The sequences are sorted by length, so those that have this step come first.
        count = of_input.shape[0]
        is_whole = count == states[0].shape[0]
        active = states if is_whole else [it[:count] for it in states]
        new = list(step(of_input, linear(active[0], weights[1], hidden_bias), active))
        if len(weights) % 2:
            new[0] = linear(new[0], weights[-1])
        outputs.append(new[0])
        states = new if is_whole else [torch.cat([it, old[count:]]) for it, old in zip(new, states)]
    return torch.cat(outputs[::order]), states


def _layers(
    step: Function,
    x: Tensor,
    sizes: list[int],
    start: Tensor | States,
    weights: States,
    _has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    is_bidirectional: bool,
) -> tuple[Tensor, ...]:
    """x has the rows of one step after another, and `sizes` says how many each step has."""
    orders = (1, -1) if is_bidirectional else (1,)
    each = len(weights) // (layers * len(orders))
    ends: list[States] = []
    for layer in range(layers):
        x = torch.dropout(x, dropout, train) if layer else x
        outputs = []
        for order in orders:
            i = len(ends)
            states, own = [it[i] for it in _listed(start)], weights[i * each : (i + 1) * each]
            y, end = _sweep(step, x, sizes, states, own, order)
            outputs.append(y)
            ends.append(end)
        x = torch.cat(outputs, 1)
    return x, *(torch.stack(it) for it in zip(*ends))


def _of_packed(
    step: Function, _below: Function, x: Tensor, sizes: Tensor, *others: Any
) -> tuple[Tensor, ...]:
    return _layers(step, x, sizes.tolist(), *others)


def _of_padded(step: Function, _below: Function, x: Tensor, *others: Any) -> tuple[Tensor, ...]:
    *rest, is_batch_first = others
    x = x.transpose(0, 1) if is_batch_first else x
    length, samples, _ = x.shape
    if not length:
        raise RuntimeError("Expected sequence length to be larger than 0 in RNN")
    y, *ends = _layers(step, x.flatten(0, 1), [samples] * length, *rest)
    y = y.unflatten(0, (length, samples))
    return y.transpose(0, 1) if is_batch_first else y, *ends


for _name, _step in _STEPS.items():
    composes(f"{_name}_cell")(functools.partial(_cell, _step))
    composes(f"{_name}.data")(functools.partial(_of_packed, _step))
    composes(f"{_name}.input")(functools.partial(_of_padded, _step))
