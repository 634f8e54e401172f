"""What the path fits: each family's loss, where its path ends, and its held-out deviance."""

from abc import ABC, abstractmethod

import numpy as np

from bigexpr.learners.path.loss_kernels import LOWEST_LOG, Codes, Response, RiskSets, Values
from bigexpr.learners.path.solver_kernels import loss_of

LEAST_PROBABILITY = 1e-5  # as in cv.glmnet, so that one confident mistake cannot decide λ
LEAST_FOLD_SIZE = 3  # with smaller folds, the standard error is taken over samples
# A path ends early by the rules, and with the defaults, of glmnet.control.
MIN_LAMBDAS = 5
MAX_EXPLAINED = 0.999
MIN_EXPLAINED_GAIN = 1e-5


class Family(ABC):
    """The samples' outcomes, with a loss. Weights are (fit, sample), and scores (fit, k, sample).

    The solver's scores are the user's less `origin` and over `unit`.
    """

    name: str
    n_samples: int
    n_scores = 1
    keeps_minimum = False  # rather than the largest λ within a standard error of it
    origin, unit = 0.0, 1.0

    @abstractmethod
    def response(self, padding: int) -> Response:
        """As the kernels take it, with that many more samples."""

    @abstractmethod
    def intercepts(self, weights: np.ndarray) -> np.ndarray:
        """(fit, k) the best without genes. Each fit's weights add up to 1."""

    def lack(self, weights: np.ndarray) -> str:
        """Why there is nothing to learn under these (sample,) weights, or ''."""
        return ""

    def ridge_factors(self, weights: np.ndarray) -> np.ndarray:
        """(fit,) what the squared part of the penalty is multiplied by."""
        return np.ones(len(weights))

    def level(self, scores: np.ndarray, weights: np.ndarray) -> None:  # noqa: B027
        """Fix in place any shift of the scores that the loss cannot see."""

    def has_ended(self, explained: np.ndarray) -> np.ndarray:
        """(fit,) from the (λ, fit) shares of deviance explained, of `MIN_LAMBDAS` steps or more."""
        gain = explained[-1] - explained[-2]
        return (explained[-1] > MAX_EXPLAINED) | (gain < MIN_EXPLAINED_GAIN)

    @abstractmethod
    def held_out(
        self, scores: np.ndarray, training: np.ndarray, testing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The deviances of the parts over which a standard error is taken, and their weights."""


class Independent(Family):
    """A family whose loss is a sum over samples."""

    @abstractmethod
    def deviances(self, scores: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Of these samples, from their (sample, k) scores."""

    def held_out(
        self, scores: np.ndarray, training: np.ndarray, testing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        splits, samples = np.nonzero(testing)
        weights = testing[splits, samples]
        deviances = weights * self.deviances(scores[splits, :, samples], samples)
        if len(testing) > 1 and len(samples) >= LEAST_FOLD_SIZE * len(testing):
            return np.bincount(splits, deviances), np.bincount(splits, weights)
        return deviances, weights


class Logistic(Independent):
    """Binomial, with the log odds of class 1 as its score; or multinomial, with one a class."""

    def __init__(self, codes: np.ndarray, n_classes: int = 2) -> None:
        self._codes = np.asarray(codes, np.int64)
        self._n_classes = max(n_classes, int(self._codes.max()) + 1)
        self.n_samples = len(self._codes)
        self.name = f"{'logistic' if self._n_classes == 2 else 'multinomial'} regression"
        self.n_scores = 1 if self._n_classes == 2 else self._n_classes

    def response(self, padding: int) -> Response:
        return Codes(np.pad(self._codes - (self.n_scores == 1), (0, padding)))

    def intercepts(self, weights: np.ndarray) -> np.ndarray:
        shares = np.array([np.bincount(self._codes, fit, self._n_classes) for fit in weights])
        logs = np.log(np.maximum(shares, np.exp(LOWEST_LOG)))
        return np.diff(logs) if self.n_scores == 1 else logs

    def lack(self, weights: np.ndarray) -> str:
        varies = np.ptp(self._codes[weights > 0])
        return "" if varies else "The samples are all of one class. Give at least two classes."

    def deviances(self, scores: np.ndarray, samples: np.ndarray) -> np.ndarray:
        if self.n_scores == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        right = odds[np.arange(len(samples)), self._codes[samples]] / odds.sum(axis=1)
        return -2 * np.log(right.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


class Gaussian(Independent):
    """Least squares. The deviance is the squared error."""

    name = "linear regression"

    def __init__(self, values: np.ndarray) -> None:
        values = np.asarray(values, np.float64)
        self.n_samples = len(values)
        self.origin = float(np.median(values))
        self.unit = float(np.std(values - self.origin)) or 1.0
        self._values = (values - self.origin) / self.unit

    def response(self, padding: int) -> Response:
        return Values(np.pad(self._values, (0, padding)))

    def intercepts(self, weights: np.ndarray) -> np.ndarray:
        return (weights * self._values).sum(axis=1, keepdims=True)

    def ridge_factors(self, weights: np.ndarray) -> np.ndarray:
        """glmnet standardises the values in each fit, so their unit does not change the mixing."""
        variances = (weights * (self._values - self.intercepts(weights)) ** 2).sum(axis=1)
        return 1 / np.sqrt(np.where(variances > 0, variances, 1))

    def has_ended(self, explained: np.ndarray) -> np.ndarray:
        gain = explained[-1] - explained[-2]
        return (explained[-1] > MAX_EXPLAINED) | (gain <= MIN_EXPLAINED_GAIN * explained[-1])

    def deviances(self, scores: np.ndarray, samples: np.ndarray) -> np.ndarray:
        return (self.unit * (self._values[samples] - scores[:, 0])) ** 2


class Cox(Family):
    """Proportional hazards with Breslow's ties, and a baseline for each stratum.

    A sample censored at the time of an event is still at risk then. Each fit's scores have a mean
    of 0 over its training samples.
    """

    keeps_minimum = True

    def __init__(
        self, times: np.ndarray, events: np.ndarray, strata: np.ndarray | None = None
    ) -> None:
        self.n_samples = len(times)
        self._times, self._events = np.asarray(times, np.float64), np.asarray(events, bool)
        named = np.zeros(len(times)) if strata is None else strata
        self._strata = np.unique(named, return_inverse=True)[1]
        self._risk_sets = self.response(0)
        baselines = ", a baseline hazard for each study" if self._strata.any() else ""
        self.name = f"Cox regression (Breslow's ties{baselines})"

    def response(self, padding: int) -> RiskSets:
        times, events, strata = (
            np.pad(part, (0, padding)) for part in (self._times, self._events, self._strata)
        )
        order = np.lexsort([-times, strata])
        opens = np.diff(strata[order], prepend=-1) != 0
        closes = np.append(opens[1:] | (np.diff(times[order]) != 0), True)
        return RiskSets(order, events[order], opens, closes)

    def intercepts(self, weights: np.ndarray) -> np.ndarray:
        return np.zeros((len(weights), 1))

    def lack(self, weights: np.ndarray) -> str:
        seen = self._events[weights > 0].any()
        return "" if seen else "Every sample is censored. Give some events, as 1 or True."

    def level(self, scores: np.ndarray, weights: np.ndarray) -> None:
        scores -= np.einsum("fks,fs->fk", scores, weights)[:, :, None]

    def has_ended(self, explained: np.ndarray) -> np.ndarray:
        gain = explained[-1] - explained[-MIN_LAMBDAS]
        return (explained[-1] > 0.99) | (gain <= 100 * MIN_EXPLAINED_GAIN * explained[-1])

    def held_out(
        self, scores: np.ndarray, training: np.ndarray, testing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the held-out samples add to the training samples' deviance, for each event.

        By themselves they would make risk sets too small (Verweij and van Houwelingen, 1993).
        """
        added = [
            loss_of(self._risk_sets, trained + tested, own) - loss_of(self._risk_sets, trained, own)
            for own, trained, tested in zip(scores.copy(), training, testing, strict=True)
        ]
        return 2 * np.array(added), (testing * self._events).sum(axis=1)
