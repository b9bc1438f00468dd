"""One HyperBF module's squared error, its gradient, and the two ways to minimise it.

f(x) = sum over centres of c exp(-|W(x - t)|²) + a.x + b      equations 11 and 12
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from robosight.models.maths.arrays import Floats

_ITERATIONS = 80
_RANDOM_STEPS = 3000


class Module(NamedTuple):
    """The parameters of one module. With a leading axis on each, those of many."""

    centres: Floats
    """(k, d)."""
    coefficients: Floats
    """(k,)."""
    metric: Floats
    """W, (d, d), or its diagonal as (1, d)."""
    linear: Floats
    """a then b, (d + 1,), or (0,) for none."""

    def flat(self) -> Floats:
        """Give all the parameters as one vector."""
        return np.concatenate([part.ravel() for part in self])

    def shaped(self, flat: Floats) -> "Module":
        """Undo `flat`, for a module of this one's shape."""
        parts, start = [], 0
        for part in self:
            parts.append(flat[start : start + part.size].reshape(part.shape))
            start += part.size
        return Module(*parts)


class Inputs(NamedTuple):
    """Rows made ready for the trace-preserving metric of equation 10."""

    values: Floats
    """(n, d), with 0 for what is missing."""
    gains: Floats | None
    """(n, d): 0 for a missing feature, and the root of d / visible for the others. None if none is missing."""

    @classmethod
    def of(cls, x: Floats) -> "Inputs":
        """Take rows with NaN for what is missing."""
        seen = ~np.isnan(x)
        if seen.all():
            return cls(x, None)
        gains = seen * np.sqrt(x.shape[1] / np.maximum(seen.sum(axis=1, keepdims=True), 1))
        return cls(np.nan_to_num(x), gains)


def forward(module: Module, inputs: Inputs) -> tuple[Floats, Floats, Floats, Floats]:
    """Give f, (..., n), and on the way to it x - t and W(x - t), (..., k, n, d), and the Gaussians, (..., k, n)."""
    apart = inputs.values - module.centres[..., None, :]
    if inputs.gains is not None:
        apart *= inputs.gains
    metric = module.metric[..., None, :, :]
    mapped = apart * metric if metric.shape[-2] == 1 else apart @ metric.swapaxes(-1, -2)
    gaussians = np.exp(-np.einsum("...d,...d->...", mapped, mapped))
    outputs = np.einsum("...k,...kn->...n", module.coefficients, gaussians)
    if module.linear.shape[-1]:
        outputs += module.linear[..., :-1] @ inputs.values.T + module.linear[..., -1:]
    return outputs, apart, mapped, gaussians


@dataclass(frozen=True)
class Objective:
    """The weighted squared error on the examples, plus `ridge` times the squared distance from the start."""

    start: Module
    inputs: Inputs
    targets: Floats
    shares: Floats
    """(n,): each example's weight."""
    ridge: float

    def error(self, flat: Floats) -> float:
        """Give the objective at the parameters `flat`."""
        residuals = forward(self.start.shaped(flat), self.inputs)[0] - self.targets
        return float(self.shares @ residuals**2 + self.ridge * np.sum((flat - self.start.flat()) ** 2))

    def error_and_gradient(self, flat: Floats) -> tuple[float, Floats]:
        """Give the objective and its derivative by each parameter."""
        module, moved = self.start.shaped(flat), flat - self.start.flat()
        outputs, apart, mapped, gaussians = forward(module, self.inputs)
        residuals = outputs - self.targets
        by_output = 2 * self.shares * residuals
        by_mapped = (-2 * module.coefficients[:, None] * gaussians * by_output)[..., None] * mapped
        if len(module.metric) == 1:
            by_metric, by_apart = np.einsum("knd,knd->d", by_mapped, apart), by_mapped * module.metric
        else:
            by_metric, by_apart = np.tensordot(by_mapped, apart, ((0, 1), (0, 1))), by_mapped @ module.metric
        if self.inputs.gains is not None:
            by_apart *= self.inputs.gains
        by_linear = np.append(by_output @ self.inputs.values, by_output.sum())[: len(module.linear)]
        gradient = Module(-by_apart.sum(axis=1), gaussians @ by_output, by_metric, by_linear).flat()
        return float(self.shares @ residuals**2 + self.ridge * moved @ moved), gradient + 2 * self.ridge * moved


def by_gradient(objective: Objective) -> Module:
    """Minimise with L-BFGS."""
    start = objective.start
    found = scipy.optimize.minimize(
        objective.error_and_gradient,
        start.flat(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _ITERATIONS, "ftol": 1e-6},
    )
    return start.shaped(found.x)


def by_random_search(objective: Objective) -> Module:
    """Minimise as the paper did, without gradients."""
    return objective.start.shaped(random_minimum(objective.error, objective.start.flat(), _RANDOM_STEPS))


def random_minimum(error: Callable[[Floats], float], start: Floats, steps: int) -> Floats:
    """Add noise to a few parameters at a time, and keep it if it helps.

    The noise doubles after a success and halves after a failure. When it has died away it starts large again,
    which is how the search leaves a poor minimum. The paper names its method without describing it.
    """
    random = np.random.default_rng(0)
    best, lowest, noise = start, error(start), 1.0
    for _ in range(steps):
        step = np.zeros_like(best)
        few = random.integers(len(best), size=max(2, round(np.sqrt(len(best)))))
        step[few] = noise * random.uniform(-1, 1, len(few))
        for trial in (best + step, best - step):
            if (found := error(trial)) < lowest:
                best, lowest, noise = trial, found, noise * 2
                break
        else:
            noise = noise / 2 if noise > 1e-3 else 1.0
    return best
