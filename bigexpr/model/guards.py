"""What a model keeps of its training samples, to tell when a new one gives cause for doubt."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.shift import ScoreProfile
from bigexpr.model.fingerprints import Fingerprints
from bigexpr.model.profile import Profile
from bigexpr.stats.softmax import softmax

PERCENTILES = np.linspace(0, 1, 101)
USUAL_DEPTH = 20_000_000.0  # stands in for the training depth where training had no counts


@dataclass(frozen=True, eq=False)
class Guards:
    """`calibrate` makes these the guards of another laboratory.

    Attributes:
        scores: where the held-out scores lay; None for shares of a vote.
        held_out: (class, 101) percentiles of the held-out probability of a sample's own class.
            Without classes, one row, of the score.
        depth: the median library size.
        usual_missing: the share of the predictor's weight on genes that the laboratory lacks.
        enough_genes: so many of the model's genes suffice to scale a sample, whichever they are.
    """

    profile: Profile
    fingerprints: Fingerprints
    scores: ScoreProfile | None
    held_out: np.ndarray
    depth: float = USUAL_DEPTH
    usual_missing: float = 0.0
    enough_genes: int | None = None

    @classmethod
    def fit(cls, levels: Cohort, held_out: np.ndarray, is_linear: bool, depth: float) -> Guards:
        """`held_out` is the training samples' own (sample, k) scores."""
        groups = levels.outcome.groups
        profile, fingerprints = Profile.fit(levels.matrix, groups, levels.studies, levels.donors)
        own = softmax(held_out) if held_out.shape[1] > 1 else held_out
        percentiles = [np.quantile(own[groups == g, g], PERCENTILES) for g in range(own.shape[1])]
        scores = ScoreProfile.of(held_out, levels.outcome, levels.studies) if is_linear else None
        return cls(profile, fingerprints, scores, np.array(percentiles), depth)
