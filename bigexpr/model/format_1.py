"""The migration of a model's document from format 1 to format 2."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bigexpr.model.guards import USUAL_DEPTH
from bigexpr.steps.levelling import LEAST_STRETCH

Record = dict[str, Any]
# Format 1 did not keep its training samples' offsets. Arrays of one study differ by less than this
# many of a typical gene's deviations.
_TOLERANCE = 1.5
# Its `auto` was promised to work on its own genes. Only a short list scales a library too badly.
_ENOUGH_FOR_AUTO = 50
_FIRST_DISTANCE = {"across_studies": False, "variation_scale": 0.0} | dict.fromkeys(
    ["limit", "variation", "laboratory_offsets"]
)
_NO_TERMS = {"kind": "terms", "columns": [], "levels": [], "marks": []}


def migrated(node: Record, read_array: Callable[[Any], np.ndarray]) -> Record:
    old = _plain(node, read_array)
    inputs, profile, tmm = old["inputs"], old["profile"], old["normalization"]
    scaling = [{"kind": "tmm", "frozen": tmm | {"kind": "tmm-reference"}} if tmm else _level(old)]
    printed = [old["printed_tmm"]] if old["printed_tmm"] else []
    predictor, ranking = _predictor(old["classifier"])
    is_linear = predictor["kind"] == "linear"
    readout = {key: old[key] for key in ("label", "classes", "positive", "class_sizes")}
    return old | {
        "normalising": [] if printed else scaling,
        "watching": scaling if printed else [],
        "shaping": [
            *printed,
            {"kind": "keep", "genes": inputs["genes"]},
            inputs | {"kind": "fill"},
            *ranking,
        ],
        "covariates": _NO_TERMS | {"sources": np.empty(0, int), "fills": np.empty(0)},
        "predictor": predictor,
        "readout": readout
        | {"kind": "classes"}
        | dict.fromkeys(["threshold", "threshold_rule", "prevalence"]),
        "guards": {
            "kind": "guards",
            "profile": profile | _FIRST_DISTANCE,
            "fingerprints": old["fingerprints"],
            "scores": _score_profile(profile["confidence_percentiles"]) if is_linear else None,
            "held_out_percentiles": profile["confidence_percentiles"],
            "depth": tmm["depth"] if tmm and tmm["base_unit"] == "counts" else USUAL_DEPTH,
            "usual_missing": 0.0,
            "enough_genes": _ENOUGH_FOR_AUTO if old["recipe"] == "auto" and tmm else None,
        },
        "calibrations": [],
    }


def _plain(node: Any, read_array: Callable[[Any], np.ndarray]) -> Any:
    """With arrays read, and each record's fields beside its kind."""
    if isinstance(node, list):
        return [_plain(item, read_array) for item in node]
    if not isinstance(node, dict) or "table" in node:
        return node["table"] if isinstance(node, dict) else node
    if "array" in node:
        return read_array(node)
    return {"kind": node["kind"]} | {k: _plain(v, read_array) for k, v in node["fields"].items()}


def _level(old: Record) -> Record:
    inputs, class_means = old["inputs"], old["profile"]["class_means"]
    typical = float(np.median(inputs["deviations"]))
    deviations = np.full(class_means.shape[1], typical, np.float32)
    deviations[inputs["genes"]] = inputs["deviations"]
    means = np.average(class_means, axis=0, weights=old["class_sizes"]).astype(np.float32)
    # Where genes vary more within than between themselves, so does a sample's spread.
    share = np.mean(deviations**2) / (np.mean(deviations**2) + means.var())
    stretch = float(max(LEAST_STRETCH, np.exp(3 * share)))
    limits = {
        "tolerance": _TOLERANCE * typical,
        "least_spread": 1 / stretch,
        "most_spread": stretch,
    }
    return {"kind": "level", "means": means, "deviations": deviations} | limits


def _predictor(old: Record) -> tuple[Record, list[Record]]:
    """The predictor, and the steps that a classifier on ranks took itself."""
    if old["kind"] != "linear":
        return {"kind": "votes", "classifier": old}, []
    linear, among = (
        old | {"covariate_coefficients": np.empty((len(old["intercepts"]), 0))},
        old["ranked_among"],
    )
    if not len(among):
        return linear, []
    steps = [
        {"kind": "keep", "genes": among},
        {"kind": "rank", "usual_ranks": np.empty(0, np.float32)},
    ]
    return linear | {"genes": np.searchsorted(among, old["genes"])}, steps


def _score_profile(confidence: np.ndarray) -> Record:
    """For `calibrate`: each class's usual log odds, taking the other classes to share the rest."""
    k, own = len(confidence), confidence[:, 5:-5].clip(1e-9, 1 - 1e-9)
    leads = np.log(own / (1 - own) * (k - 1))
    centres = (np.eye(k) - 1 / k) * leads.mean(axis=1)[:, None]
    noise = max(float(leads.var(axis=1).mean()) / 2, 1e-6)
    wide = float(np.square(centres).sum() / (k * (k - 1))) + noise
    variances = {"noise": noise, "study_variance": wide, "class_variance": noise / 4}
    return {"kind": "score-profile", "centres": centres, "extremes": centres} | variances
