"""From the stored calls to a ranking, paired tests and a verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.commands.compare.trials import Trials
from bigexpr.commands.compare.winner import expected_of_winner
from bigexpr.errors import InputError, counted, suggest
from bigexpr.evaluate import significance
from bigexpr.outcomes.metrics import Estimate
from bigexpr.outcomes.outcome import LOWER_IS_BETTER, Outcome

TOP = 10
LEVEL = 0.05
_FEW_DRAWS = 20
_TEST_COLUMNS = (
    *("workflow", "best", "median", "best_median", "median_difference", "mean_difference"),
    *("wilcoxon_p", "corrected_t_p"),
)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Spreads, tests and the corrected estimate are all of `metric`.

    Attributes:
        ranking: best first: `workflow`, the outcome's measures (means over the draws),
            `sd`, `se` (corrected for overlap), `min`, `q1`, `median`, `q3`, `max`,
            `recall_<class>`, `selection`, `learner`.
        scores: `workflow`, `rep` (from 1), the measures, `recall_<class>`
            (NaN where the test has none of the class), `n_test`, and any `fold` or `study`.
        tests: the rest of the top ten against the best: `workflow`, `best`, `median`,
            `best_median`, `median_difference`, `mean_difference` (best minus this),
            `wilcoxon_p`, `corrected_t_p`, `holm_p`, `worse`.
        corrected: what to expect of the winner, allowing for its having been picked.
        chance: the score of a model that knows nothing.
    """

    trials: Trials
    metric: str
    ranking: pd.DataFrame
    scores: pd.DataFrame
    tests: pd.DataFrame
    corrected: Estimate
    chance: float
    verdict: str


def in_words(metric: str) -> str:
    special = {"auc": "AUC", "c_index": "C index", "r2": "R²", "mae": "absolute error"}
    return special.get(metric, metric.replace("_", " "))


def checked_metric(outcome: Outcome, metric: str | None) -> str:
    if metric is not None and metric not in outcome.measures:
        raise InputError(
            f"Cannot rank this outcome by {metric!r}. {suggest(metric, outcome.measures)}"
        )
    return metric or outcome.measures[0]


def rank(trials: Trials, metric: str | None = None) -> Comparison:
    metric, measures = checked_metric(trials.outcome, metric), _measures(trials)
    sign, scorable = -1 if metric in LOWER_IS_BETTER else 1, ~np.isnan(measures[metric]).any(axis=0)
    if not scorable.any():
        raise InputError(
            f"No draw's test samples can give {metric}. Rank by another, or use fewer --folds."
        )
    gains = sign * measures[metric][:, scorable]
    # Rounded, so that equal scores keep the grid's order whatever the order of their sums.
    order = np.argsort(-gains.mean(axis=1).round(12), kind="stable")
    measures = {name: values[order] for name, values in measures.items()}
    ranking = _ranking(trials, order, measures, measures[metric][:, scorable])
    tests = _tests(ranking["workflow"].tolist(), sign * gains[order], trials.draws.test_to_training)
    corrected = expected_of_winner(trials, metric, sign * gains)
    chance = float(np.nan_to_num(trials.outcome.chance(metric)))
    if len(trials.draws) < _FEW_DRAWS:
        more = " Raise --reps to settle it." * (trials.draws.method != "studies")
        journal.warn(f"With only {trials.draws}, the ranking is rough.{more}")
    verdict = _verdict(ranking, tests, metric, corrected, chance)
    if trials.covariates:
        verdict += (
            f" These scores include the covariates ({', '.join(trials.covariates)}); train says "
            "whether the genes add to them."
        )
    scores = _scores(trials, ranking["workflow"], measures)
    return Comparison(trials, metric, ranking, scores, tests, corrected, chance, verdict)


def _measures(trials: Trials) -> dict[str, np.ndarray]:
    """Each is (workflow, draw)."""
    found = []
    for rows, scores in trials.by_draw():
        outcome, studies = (
            trials.outcome.take(rows),
            np.unique(trials.studies[rows], return_inverse=True)[1],
        )
        found += [outcome.measure(own, studies) for own in scores.astype(float)]
    table = pd.DataFrame(found)
    return {name: table[name].to_numpy().reshape(len(trials.draws), -1).T for name in table}


def _scores(trials: Trials, names: pd.Series, measures: dict[str, np.ndarray]) -> pd.DataFrame:
    draws = np.tile(np.arange(len(trials.draws)), len(names))
    rep, fold = np.divmod(draws, trials.draws.folds)
    columns = {
        "workflow": np.repeat(names.to_numpy(), len(trials.draws)),
        "rep": rep + 1,
        **{name: values.ravel() for name, values in measures.items()},
        "n_test": trials.draws.tested.sum(axis=1)[draws],
    }
    if trials.draws.method == "studies":
        left_out = [", ".join(np.unique(trials.studies[tested])) for tested in trials.draws.tested]
        return pd.DataFrame(columns | {"study": np.array(left_out, dtype=object)[draws]})
    return pd.DataFrame(columns | ({"fold": fold + 1} if trials.draws.folds > 1 else {}))


def _ranking(
    trials: Trials, order: np.ndarray, measures: dict[str, np.ndarray], scores: np.ndarray
) -> pd.DataFrame:
    workflows = trials.workflows.iloc[order].reset_index(drop=True)
    means = {name: pd.DataFrame(values).mean(axis=1) for name, values in measures.items()}
    overlap = trials.draws.test_to_training
    quartiles = np.quantile(scores, np.linspace(0, 1, 5), axis=1)
    return pd.DataFrame(
        {
            "workflow": workflows["workflow"],
            **{name: means.pop(name) for name in trials.outcome.measures},
            "sd": pd.DataFrame(scores).std(axis=1),
            "se": [significance.corrected_error(row, overlap) for row in scores],
            **dict(zip(("min", "q1", "median", "q3", "max"), quartiles, strict=True)),
            **means,
            **workflows[["selection", "learner"]],
        }
    )


def _tests(names: list[str], scores: np.ndarray, overlap: float) -> pd.DataFrame:
    best, medians = scores[0], np.median(scores, axis=1)
    rows = [
        (
            *(name, names[0], median, medians[0], medians[0] - median, (best - other).mean()),
            significance.wilcoxon_p(best - other),
            significance.corrected_t_p(best - other, overlap),
        )
        for name, other, median in zip(names[1:TOP], scores[1:], medians[1:], strict=False)
    ]
    tests = pd.DataFrame(rows, columns=_TEST_COLUMNS)
    adjusted = significance.holm(tests["corrected_t_p"].to_numpy(float))
    return tests.assign(holm_p=adjusted, worse=adjusted < LEVEL)


def _verdict(
    ranking: pd.DataFrame, tests: pd.DataFrame, metric: str, corrected: Estimate, chance: float
) -> str:
    best, words = ranking.iloc[0], in_words(metric)
    score = f"a mean {words} of {best[metric]:.3f}"
    if len(ranking) == 1:
        sentences = [f"{best['workflow']} has {score}."]
    else:
        sentences = [
            f"The best of {len(ranking):,} workflows is {best['workflow']}, with {score}.",
            _equals(tests, untested=len(ranking) > TOP),
            f"A winner's score flatters it: corrected for the choice, expect {corrected}.",
        ]
    side, is_clear = "above", corrected.low > chance
    if metric in LOWER_IS_BETTER:
        side, is_clear = "below", corrected.high < chance
    if not is_clear:
        sentences.append(f"That is not clearly {side} {chance:.3f}, the {words} of guessing.")
    return " ".join(sentences)


def _equals(tests: pd.DataFrame, untested: bool) -> str:
    equals = tests.loc[~tests["worse"], "workflow"].tolist()
    rivals = "the runner-up" if len(tests) == 1 else f"the next {counted(len(tests), 'workflow')}"
    if not equals:
        return f"It is significantly better than {rivals}."
    if len(equals) < len(tests):
        return f"Of {rivals}, these cannot be told from it: {', '.join(equals)}."
    further = " (those further down were not tested)" if untested else ""
    return f"{rivals.capitalize()} cannot be told from it{further}."
