import pickle
import re

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

from bigexpr import InputError, journal
from bigexpr.evaluate.evaluate import NOTHING_TO_LEARN, Entrants, evaluate
from bigexpr.evaluate.splits import Split
from bigexpr.learners.auto import Auto
from bigexpr.learners.classic import selection, svm
from bigexpr.learners.classic.forest import Forest
from bigexpr.learners.classic.neighbours import Knn
from bigexpr.learners.classic.svm import Svm
from bigexpr.learners.classic.workflow import parse_workflow
from bigexpr.learners.penalised import Path
from bigexpr.recipes import grid as grids
from bigexpr.recipes.catalogue import Settings
from tests import cohorts

SMALL = [
    f"{genes}+{learner}"
    for genes in ("anova", "anova+forest10", "anova+clusters10x5")
    for learner in ("svm-cost100-gamma0.01", "knn-k3-robust", "rf-trees9-mtry3", "rf-trees20-mtry3")
]


def cohort_of(n_samples=60, n_classes=3, signal=1.0, seed=0):
    random = np.random.default_rng(seed)
    codes = np.arange(n_samples) % n_classes
    features = random.normal(size=(n_samples, 300))
    features[:, :60] += signal * random.normal(size=(n_classes, 60))[codes]
    return cohorts.of_features(features.astype(np.float32), codes)


def resolve_grid(grid):
    return grids.resolve_grid(grid, Settings(low_variance=0))


def try_draw(copies, cohort, grid, seed=0):
    recipes = resolve_grid(grid)
    entrants = Entrants.as_in_their_study(recipes, cohort)
    return next(evaluate(entrants, [Split(copies, copies == 0, seed)], 0))


def bootstrap(n_samples=60):
    return np.bincount(np.random.default_rng(1).integers(60, size=60), minlength=n_samples)


def test_the_classic_grid_is_54_workflows_with_names_that_are_safe_in_a_shell():
    workflows = resolve_grid("classic")
    assert len({each.learner for each in workflows}) == len(workflows) == 54
    assert all(re.fullmatch(r"[a-z0-9+.-]+", each.name) for each in workflows)
    best = parse_workflow("anova+forest30+svm-cost100-gamma0.01")
    assert best in [each.learner for each in workflows]
    assert (best.selection, best.classifier) == (selection.Selection(0.01, top=30), Svm(100, 0.01))


def test_a_toml_file_describes_a_grid(tmp_path):
    file = tmp_path / "grid.toml"
    file.write_text(
        'workflows = ["lasso"]\r\n[[grid]]\r\nlearner = "svm"\r\ncost = 10.0\r\n'
        'gamma = [1e-5, 0.5]\r\n[[grid]]\r\nselection = "anova0.05+clusters20x9"\r\n'
        'learner = "knn"\r\nk = 1\r\nscaling = "standardized"\r\n',
        encoding="utf-8-sig",
        newline="",
    )
    assert [each.name for each in resolve_grid([file, "lasso"])] == [
        "lasso",
        "anova+svm-cost10-gamma0.00001",
        "anova+svm-cost10-gamma0.5",
        "anova0.05+clusters20x9+knn-k1-standardised",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no workflow"),
        ("a = [", "is not TOML"),
        ('workflow = ["auto"]', "Did you mean 'workflows'"),
        ('workflows = ["laso"]', "'laso' is no recipe"),
        ("grid = 3", "number 1: give one learner"),
        ('[[grid]]\nlearner = "svm"\ncost = 1', "also needs 'gamma'"),
        ('[[grid]]\nlearner = "svm"\ncost = 1\ngama = 1', "Did you mean 'gamma'"),
        ('[[grid]]\nlearner = "svm"\ncost = 0\ngamma = 1', "svm-cost0-gamma1' is no"),
        ('[[grid]]\nlearner = "rf"\ntrees = 1.5\nmtry = 1', "rf-trees1.5-mtry1' is no"),
        (f'[[grid]]\nlearner = "rf"\ntrees = {[1] * 200}\nmtry = {[1] * 200}', "over 10,000"),
    ],
    ids=range(10),
)
def test_a_bad_grid_file_is_explained(tmp_path, text, message):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve_grid(tmp_path / "grid.toml")


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("clasic", "Did you mean 'classic'"),
        ("anova2+knn-k3-robust", "A workflow is anova"),
        ("absent.toml", "does not exist"),
        (GaussianNB(), "Give an estimator a name"),
        ({"mine": "svm"}, "needs a scikit-learn classifier"),
        ({"mine": ("forest", GaussianNB())}, "no selection 'forest'"),
        (["auto", {"auto": GaussianNB()}], "Two workflows are named"),
    ],
)
def test_a_bad_grid_is_explained(grid, message):
    with pytest.raises(InputError, match=message):
        resolve_grid(grid)


def test_sharing_work_changes_no_call():
    cohort, copies = cohort_of(200, signal=0.3), (np.arange(200) < 130).astype(int)
    together = try_draw(copies, cohort, SMALL, seed=5).scores
    assert len({scores.argmax(axis=1).tobytes() for scores in together}) == len(SMALL)
    for name, scores in zip(SMALL, together, strict=True):
        alone = parse_workflow(name).fit(cohort.take(np.arange(130)), seed=5).predictor
        np.testing.assert_allclose(scores, alone.scores(cohort.features[130:], None), atol=1e-9)


def test_noise_in_the_samples_left_out_changes_nothing_that_is_fitted(monkeypatch):
    fitted = []

    def recorded(fit):
        def record(*arguments, **settings):
            model = fit(*arguments, **settings)
            fitted.append(pickle.dumps(model))
            return model

        return record

    for learner in (Svm, Knn, Forest, Auto, Path):
        monkeypatch.setattr(learner, "fit", recorded(learner.fit))
    cohort, copies, grid = cohort_of(), bootstrap(), [*SMALL, "default"]
    features, codes = cohort.features.copy(), cohort.outcome.codes.copy()
    features[copies == 0] = np.random.default_rng(2).normal(3, 9, ((copies == 0).sum(), 300))
    codes[copies == 0] = 0
    noisy = cohorts.of_features(features, codes)
    before, after = (try_draw(copies, each, grid) for each in (cohort, noisy))
    assert len(fitted) > 2 * len(before.scores)
    assert fitted[: len(fitted) // 2] == fitted[len(fitted) // 2 :]
    np.testing.assert_array_equal(before.chosen, after.chosen)
    assert (before.scores != after.scores).any(axis=(1, 2)).all()


@pytest.mark.parametrize("drawn", [[0, 2], [0, 3, 6, 2], [0, 2, 3, 5, 6, 8], [0, 3]])
def test_every_workflow_copes_with_a_draw_that_lacks_a_class(drawn):
    cohort, copies = cohort_of(signal=3), np.bincount(drawn, minlength=60) * 2
    tried = try_draw(copies, cohort, [*SMALL, "default"])
    assert set(tried.scores.argmax(axis=2).ravel()) == set(cohort.outcome.codes[drawn])
    assert (tried.rules == NOTHING_TO_LEARN).all() == (drawn == [0, 3])


@pytest.mark.parametrize(
    ("p", "n_genes", "rule"),
    [("0.000000001", 30, selection.NONE_PASSED), ("0.03", None, selection.TOO_FEW_PASSED)],
)
def test_too_few_genes_have_a_rule(p, n_genes, rule):
    cohort = cohort_of(signal=0)
    cohort.features[:, :100] = 0.1
    for way in ("forest30", "clusters30x3"):
        with journal.recording() as told:
            model = parse_workflow(f"anova{p}+{way}+knn-k3-robust").fit(cohort, 0).predictor
        used = np.flatnonzero(model.gene_weights(300))
        assert told.warnings == [f"{rule}."]
        assert used.min() >= 100
        assert len(used) == n_genes or (n_genes is None and len(used) < 30)


class Spy(GaussianNB):
    def fit(self, X, y):
        assert len(np.unique(X, axis=0)) == len(X)
        return super().fit(X, y)


def test_any_estimator_is_seeded_and_its_own_folds_get_no_copies():
    cohort, copies = cohort_of(signal=0.4), bootstrap()
    search = GridSearchCV(Spy(), {"var_smoothing": [1e-9]}, cv=2, error_score="raise")
    grid = {"trees": ExtraTreesClassifier(1), "search": ("anova+forest10", search)}
    first, again = (try_draw(copies, cohort, grid) for _ in range(2))
    np.testing.assert_array_equal(first.scores, again.scores)
    split_on, selected = first.chosen.sum(axis=1)
    assert 0 < split_on < len(cohort)
    assert selected == 10


def test_an_svm_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(svm, "MOST_STEPS", 3)
    with pytest.raises(InputError, match="did not converge"):
        parse_workflow("anova+svm-cost100-gamma0.01").fit(cohort_of(), 0)
