"""Model format 2: every kind of record, its keys, and what each key may hold.

A key's type is `text`, `int`, `float` or `bool`; an array's element type and number of dimensions,
as in `f32/1`; `genes`; or a family of records. `[type]` is a list, and `?` allows null. Where the
class calls a key something else, the entry reads `attribute:type`. Changing a key or a type makes a
new format. The classes are free to move, and to rename their attributes.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    family: str
    path: str
    keys: dict[str, str]


def _kind(family: str, path: str, **keys: str) -> Kind:
    return Kind(family, f"bigexpr.{path}", keys)


KINDS = {
    "model": _kind(
        "model", "model.frozen.FrozenModel",
        recipe="text", method="text", unit="unit", genes="genes", quantile="float",
        min_expression="float", normalising="[step]", watching="[step]", shaping="[step]",
        covariates="terms:terms", predictor="predictor", readout="readout", guards="guards",
        calibrations="[text]",
    ),
    "unit": _kind("unit", "store.unit.Unit", name="text", pseudocount="float"),
    "keep": _kind("step", "steps.keeping.Kept", genes="int/1"),
    "tmm": _kind("step", "steps.scaling.TmmScaled", frozen="normalization:tmm-reference"),
    "tmm-reference": _kind(
        "tmm-reference", "steps.normalization.Normalization",
        reference="f32/1", centre="float", depth="float", base_unit="text",
    ),
    "printed-tmm": _kind("step", "steps.printed_tmm.PrintedScaled", reference="f32/1"),
    "panel-scale": _kind("step", "steps.panel_scaling.PanelScaled", usual_cpm="usual:f32/1"),
    "level": _kind(
        "step", "steps.levelling.Levelled",
        means="f32/1", deviations="f32/1", tolerance="float", least_spread="float",
        most_spread="float",
    ),
    "rebase": _kind("step", "steps.levelling.Rebased", stretch="float", offsets="f32/1"),
    "rank": _kind("step", "steps.ranking.Ranked", usual_ranks="usual:f32/1"),
    "fill": _kind(
        "step", "steps.filling.Filled",
        class_means="group_means:f32/2", means="f32/1", deviations="f32/1",
    ),
    "terms": _kind(
        "terms", "cohort.covariates.Terms",
        columns="[text]", levels="[[text]]", sources="int/1", marks="[text]", fills="float/1",
    ),
    "linear": _kind(
        "predictor", "learners.learner.Linear",
        genes="int/1", coefficients="float/2", intercepts="float/1", deviations="float/1",
        covariate_coefficients="float/2",
    ),
    "votes": _kind("predictor", "learners.classic.classifier.Votes", classifier="classifier"),
    "on-genes": _kind(
        "classifier", "learners.classic.ensemble.OnGenes", genes="int/1", classifier="classifier"
    ),
    "ensemble": _kind(
        "classifier", "learners.classic.ensemble.Ensemble", members="[classifier]", n_classes="int"
    ),
    "support-vectors": _kind(
        "classifier", "learners.classic.svm.SupportVectors",
        vectors="samples", gamma="float", pairs="int/2", coefficients="float/2",
        intercepts="float/1", n_classes="int",
    ),
    "neighbours": _kind(
        "classifier", "learners.classic.neighbours.Voters",
        samples="samples", owners="int/1", ballots="float/2", k="int",
    ),
    "scaled-samples": _kind(
        "samples", "learners.classic.scaling.ScaledSamples",
        centre="float/1", spread="float/1", points="float/2", norms="float/1",
    ),
    "trees": _kind(
        "classifier", "learners.classic.forest.Trees",
        starts="int/1", genes="int/1", thresholds="float/1", lefts="int/1", calls="int/1",
        n_classes="int",
    ),
    "classes": _kind(
        "readout", "outcomes.class_readout.ClassReadout",
        label="column:text", classes="names:[text]", positive="text?", class_sizes="sizes:[int]",
        threshold="float?", threshold_rule="rule:text?", prevalence="float?",
    ),
    "measurement": _kind(
        "readout", "outcomes.value_readout.ValueReadout",
        value="column:text", margin="float", mean="float", lowest="float", highest="float",
    ),
    "survival": _kind(
        "readout", "outcomes.risk_readout.RiskReadout",
        time="time_column:text", event="event_column:text", n_patients="int", n_events="int",
        risk_cut="cut:float", horizon="float?", log_baseline="float", is_refitted="bool",
        event_values="[text]", censored_values="[text]",
    ),
    "guards": _kind(
        "guards", "model.guards.Guards",
        profile="profile", fingerprints="fingerprints", scores="score-profile?",
        held_out_percentiles="held_out:float/2", depth="float", usual_missing="float",
        enough_genes="int?",
    ),
    "profile": _kind(
        "profile", "model.profile.Profile",
        class_means="f32/2", distance_percentiles="float/1", limit="float?", across_studies="bool",
        variation="variation?", variation_scale="float", laboratory_offsets="offsets:f32/1?",
    ),
    "variation": _kind(
        "variation", "model.variation.Variation",
        genes="int/1", weights="float/1", centres="float/2", factors="float/2", penalties="float/1",
    ),
    "fingerprints": _kind(
        "fingerprints", "model.fingerprints.Fingerprints",
        gene_sets="int/2", profiles="int/1", donors="int/1",
    ),
    "score-profile": _kind(
        "score-profile", "learners.shift.ScoreProfile",
        centres="float/2", extremes="float/2", noise="float", study_variance="float",
        class_variance="float",
    ),
}  # fmt: skip
