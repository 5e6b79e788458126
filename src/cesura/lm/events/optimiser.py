"""The tagger's optimiser: Muon (Jordan and others, 2024) for the inner matrices, and Adam for the rest."""

import jax
import jax.numpy as jnp
import optax

from cesura.runtime.arrays import Array, Weights

_ADAM_RATE, _MUON_RATE, _DECAY = 4e-3, 7e-3, 0.08
_ADAM_SIZE = 0.2  # the usual root mean square of Adam's steps
_ROUNDS, _QUINTIC = 4, (3.4445, -4.775, 2.0315)


def tagger_optimiser(steps: int) -> optax.GradientTransformation:
    def rate(peak: float) -> optax.Schedule:
        return optax.linear_onecycle_schedule(steps, peak, pct_start=0.05, pct_final=0.99, div_factor=20)

    def roles(weights: Weights) -> dict[str, str]:
        return {
            n: "bias" if n.endswith("bias") else "outer" if n in ("table", "out") else "inner"
            for n in weights
        }

    muon = optax.chain(
        optax.trace(0.9, nesterov=True),
        optax.stateless_with_tree_map(lambda step, _: _evened(step)),
        optax.add_decayed_weights(_DECAY),
        optax.scale_by_learning_rate(rate(_MUON_RATE)),
    )
    outer, bias = (optax.adamw(rate(_ADAM_RATE), b2=0.99, weight_decay=decay) for decay in (_DECAY, 0.0))
    return optax.multi_transform({"inner": muon, "outer": outer, "bias": bias}, roles)


def _evened(step: Array) -> Array:
    """With its singular values brought close together, by Newton-Schulz iteration."""
    if step.shape[0] > step.shape[1]:
        return _evened(step.T).T

    def improve(_: int, x: Array) -> Array:
        square = x @ x.T
        return _QUINTIC[0] * x + (_QUINTIC[1] * square + _QUINTIC[2] * square @ square) @ x

    even = jax.lax.fori_loop(0, _ROUNDS, improve, step / (jnp.linalg.norm(step) + 1e-9))
    return even * _ADAM_SIZE * step.shape[1] ** 0.5
