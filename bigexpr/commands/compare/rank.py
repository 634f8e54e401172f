"""From the stored calls to a ranking, paired tests and a verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.commands.compare.trials import Trials
from bigexpr.errors import InputError, counted, suggest
from bigexpr.evaluate import significance
from bigexpr.outcomes.metrics import Estimate

METRICS = ("accuracy", "balanced_accuracy")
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
        ranking: best first: `workflow`, `accuracy`, `balanced_accuracy` (means over the draws),
            `sd`, `se` (corrected for overlap), `min`, `q1`, `median`, `q3`, `max`,
            `recall_<class>`, `selection`, `learner`.
        scores: `workflow`, `rep` (from 1), `accuracy`, `balanced_accuracy`, `recall_<class>`
            (NaN where the test has none of the class), `n_test`, and for k-fold `fold`.
        tests: the rest of the top ten against the best: `workflow`, `best`, `median`,
            `best_median`, `median_difference`, `mean_difference` (best minus this),
            `wilcoxon_p`, `corrected_t_p`, `holm_p`, `worse`.
        corrected: what to expect of the winner, allowing for its having been picked.
        chance: the score of always calling the commonest class.
    """

    trials: Trials
    metric: str
    ranking: pd.DataFrame
    scores: pd.DataFrame
    tests: pd.DataFrame
    corrected: Estimate
    chance: float
    verdict: str


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise InputError(f"Cannot rank by {metric!r}. {suggest(metric, METRICS)}")


def rank(trials: Trials, metric: str = "accuracy") -> Comparison:
    check_metric(metric)
    correct = trials.calls == trials.codes
    measures = _measures(trials, correct)
    # Rounded, so that equal scores keep the grid's order whatever the order of their sums.
    order = np.argsort(-measures[metric].mean(axis=1).round(12), kind="stable")
    measures = {name: values[order] for name, values in measures.items()}
    ranking = _ranking(trials, order, measures, metric)
    tests = _tests(ranking["workflow"].tolist(), measures[metric], trials.draws.test_to_training)
    corrected = _corrected(trials, correct, metric)
    sizes = np.bincount(trials.codes)
    chance = float(sizes.max() / sizes.sum() if metric == "accuracy" else 1 / len(sizes))
    if len(trials.draws) < _FEW_DRAWS:
        journal.warn(f"With only {trials.draws}, the ranking is rough. Raise --reps to settle it.")
    verdict = _verdict(ranking, tests, metric, corrected, chance)
    scores = _scores(trials, ranking["workflow"], measures)
    return Comparison(trials, metric, ranking, scores, tests, corrected, chance, verdict)


def _measures(trials: Trials, correct: np.ndarray) -> dict[str, np.ndarray]:
    """Each is (workflow, draw)."""
    members = [trials.codes == code for code in range(len(trials.classes))]
    right = np.array([correct[..., member].sum(axis=2) for member in members])
    tested = np.array([trials.draws.tested[:, member].sum(axis=1) for member in members])
    recalls = right / np.where(tested, tested, np.nan)[:, None]
    return {
        "accuracy": right.sum(axis=0) / tested.sum(axis=0),
        "balanced_accuracy": np.nanmean(recalls, axis=0),
        **{f"recall_{name}": recall for name, recall in zip(trials.classes, recalls, strict=True)},
    }


def _scores(trials: Trials, names: pd.Series, measures: dict[str, np.ndarray]) -> pd.DataFrame:
    draws = np.tile(np.arange(len(trials.draws)), len(names))
    rep, fold = np.divmod(draws, trials.draws.folds)
    columns = {
        "workflow": np.repeat(names.to_numpy(), len(trials.draws)),
        "rep": rep + 1,
        **{name: values.ravel() for name, values in measures.items()},
        "n_test": trials.draws.tested.sum(axis=1)[draws],
    }
    return pd.DataFrame(columns | ({"fold": fold + 1} if trials.draws.folds > 1 else {}))


def _ranking(
    trials: Trials, order: np.ndarray, measures: dict[str, np.ndarray], metric: str
) -> pd.DataFrame:
    workflows = trials.workflows.iloc[order].reset_index(drop=True)
    means = {name: pd.DataFrame(values).mean(axis=1) for name, values in measures.items()}
    scores, overlap = measures[metric], trials.draws.test_to_training
    quartiles = np.quantile(scores, np.linspace(0, 1, 5), axis=1)
    return pd.DataFrame(
        {
            "workflow": workflows["workflow"],
            **{name: means.pop(name) for name in METRICS},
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


def _corrected(trials: Trials, correct: np.ndarray, metric: str) -> Estimate:
    strata = trials.codes * (metric == "balanced_accuracy")
    tested = trials.draws.tested
    peers = (tested @ np.eye(strata.max() + 1)[strata])[:, strata]
    weights = tested / np.maximum(peers, 1)
    earned = np.array([(weights * hits).sum(axis=0) for hits in correct])
    offered = weights.sum(axis=0)
    return significance.selection_corrected(earned, offered, strata, trials.donors, trials.seed)


def _verdict(
    ranking: pd.DataFrame, tests: pd.DataFrame, metric: str, corrected: Estimate, chance: float
) -> str:
    best, words = ranking.iloc[0], metric.replace("_", " ")
    score = f"a mean {words} of {best[metric]:.3f}"
    if len(ranking) == 1:
        sentences = [f"{best['workflow']} has {score}."]
    else:
        sentences = [
            f"The best of {len(ranking):,} workflows is {best['workflow']}, with {score}.",
            _equals(tests, untested=len(ranking) > TOP),
            f"A winner's score flatters it: corrected for the choice, expect {corrected}.",
        ]
    if not corrected.low > chance:
        sentences.append(
            f"That is not clearly above {chance:.3f}, the {words} of always calling one class."
        )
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
