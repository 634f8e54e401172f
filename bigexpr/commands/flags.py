"""The reasons to doubt one sample's call."""

import numpy as np
import pandas as pd

from bigexpr.model.calls import Caller, Calls

FLAGS = {
    "unlike-training": "further from every class than 99% of the training samples",
    "shallow": "under a fifth of the training samples' median depth",
    "genes-missing": "genes that the call depends on were missing",
    "other-unit": "another unit than in training",
    "uncertain": "the call is under three times as likely as the runner-up",
    "in-training": "this profile or this donor was in training",
}
_SHALLOW_SHARE = 0.2
_USUAL_DEPTH = 20_000_000  # stands in for the training depth where training had no counts
_SURE_ODDS = 3


def flag_samples(caller: Caller, calls: Calls, names: pd.Index) -> pd.DataFrame:
    """A true-or-false column for each of `FLAGS`."""
    model, unit, tmm = caller.model, caller.unit, caller.model.normalization
    depth = tmm.depth if tmm is not None and tmm.base_unit == "counts" else _USUAL_DEPTH
    runner_up, best = np.sort(calls.probabilities, axis=1)[:, -2:].T
    raised = {
        "unlike-training": calls.distances > model.profile.distance_limit,
        "shallow": (unit.base == "counts") & (calls.library_sizes < _SHALLOW_SHARE * depth),
        "genes-missing": (calls.missing_weight > 0) | caller.lacks_depth,
        "other-unit": unit.base != model.unit.base,
        "uncertain": best < _SURE_ODDS * runner_up,
        "in-training": calls.profile_is_known | model.fingerprints.know_donors(names),
    }
    return pd.DataFrame(raised)
