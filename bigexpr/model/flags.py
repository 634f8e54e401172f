"""The reasons to doubt one sample's call."""

import numpy as np
import pandas as pd

from bigexpr.model.calls import Caller, Calls

FLAGS = {
    "unlike-training": "further from the training samples than 99% of them",
    "shallow": "under a fifth of the training samples' median depth",
    "genes-missing": "genes with over 5% of the model's weight were missing",
    "other-unit": "another unit than in training",
    "covariate-missing": "a covariate was empty, or of a kind that training lacked",
    "uncertain": "the odds are within a factor of three of another call",
    "in-training": "this profile or this donor was in training or calibration",
}
_SHALLOW_SHARE = 0.2
_HARMLESS_WEIGHT = 0.05


def flag_samples(
    caller: Caller, calls: Calls, names: pd.Index, lacks_covariate: np.ndarray
) -> pd.DataFrame:
    """A true-or-false column for each of `FLAGS`."""
    model, unit, guards = caller.model, caller.unit, caller.guards
    shallow = calls.library_sizes < _SHALLOW_SHARE * guards.depth
    raised = {
        "unlike-training": calls.distances > guards.profile.distance_limit,
        "shallow": (unit.base == "counts") & shallow,
        "genes-missing": calls.missing_weight > guards.usual_missing + _HARMLESS_WEIGHT,
        "other-unit": unit.base != model.unit.base and not model.crosses_platforms,
        "covariate-missing": lacks_covariate,
        "uncertain": model.readout.uncertain(calls.scores),
        "in-training": calls.profile_is_known | guards.fingerprints.know_donors(names),
    }
    return pd.DataFrame(raised)
