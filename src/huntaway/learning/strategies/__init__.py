"""Orders in which to show the pool. Each is a `Strategy`, in a module of its own."""

from huntaway.learning.strategies import (
    active_herding,
    coverage,
    diversity,
    entropy,
    herding,
    random,
    stochastic_entropy,
    uncertainty_diversity,
)
from huntaway.learning.strategies.situation import Strategy

STRATEGIES: dict[str, Strategy] = {
    "thrifty": coverage.thrifty,
    "max-herding": coverage.max_herding,
    "uncertainty-herding": coverage.uncertainty_herding,
    "herding": herding.order,
    "active-herding": active_herding.order,
    "entropy": entropy.order,
    "stochastic-entropy": stochastic_entropy.order,
    "diversity": diversity.order,
    "uncertainty-diversity": uncertainty_diversity.order,
    "random": random.order,
}
DEFAULT_STRATEGY = "thrifty"
