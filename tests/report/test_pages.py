"""Every command's page, for every kind of outcome, in a real browser."""

import html
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import bigexpr
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.report.charts.colours import CLASS_COLOURS
from tests.report.browser import CHROMIUM, chromium

SCRIPT, TEX = "<script>alert(1)</script>", r"$\frac$"
COMMANDS = ("explore", "train", "predict", "compare")
COHORTS = ("two", "many", "value", "survival")
LONG = "A very long name for a column, which no figure has room for "
PAGES = [f"{command}-{cohort}" for cohort in COHORTS for command in COMMANDS]


def two_classes():
    matrix = simulate_matrix(110, 600, signal=3, n_repeated=0)
    sheet = matrix.samples.rename(index={matrix.samples.index[0]: SCRIPT})
    sheet["label"] = np.where(sheet["label"] == "tumor", TEX, 'a & "b"\x07')
    values = matrix.values.copy()
    values[:, 0] = np.random.default_rng(0).permutation(values[:, 0])  # an outlier, to be named
    genes = matrix.genes.assign(symbol="<b>$" + matrix.genes["symbol"] + "$")
    return replace(matrix, values=values, samples=sheet, genes=genes)


def many_classes():
    matrix = simulate_matrix(150, 400, n_repeated=0)
    codes = np.arange(150) % 12
    lift = 3 * (np.arange(400)[:, None] % 40 == codes) * (matrix.values > 0)
    names = [f"Pheochromocytoma and Paraganglioma of the Adrenal Medulla {code}" for code in codes]
    values = (matrix.values + lift).astype(np.float32)
    return replace(matrix, values=values, samples=matrix.samples.assign(label=names))


def clinic():
    matrix = simulate_matrix(120, 150, signal=2, n_repeated=0, clinical=True, n_studies=3)
    names = {"purity": LONG + SCRIPT, "time": LONG + TEX}
    sheet = matrix.samples.assign(study=LONG + matrix.samples["study"]).rename(columns=names)
    return replace(matrix, samples=sheet)


@pytest.fixture(scope="module")
def results():
    workflows = ["anova+knn-k3-unscaled", "anova+knn-k5-unscaled"]
    label, survival = {"label": "label"}, {"time": LONG + TEX, "event": "event"}
    cases = {
        "two": (two_classes(), label, {"recipe": "lasso", "threshold": 0.3, "prevalence": 0.05}),
        "many": (many_classes(), label, {}),
        "value": (clinic(), {"value": LONG + SCRIPT}, {"study": "none", "folds": 2}),
        "survival": (clinic(), survival, {"horizon": 24, "covariates": ["age"]}),
    }
    found = {}
    for name, (matrix, outcome, options) in cases.items():
        trained = bigexpr.train(matrix, **outcome, **{"folds": 0} | options)
        new = matrix.take_samples(np.arange(5)) if name == "two" else matrix
        by, how = None, {"grid": workflows, "reps": 3}
        if outcome is not label:
            by, how = "study", {"grid": ["auto", "ridge"], "resampling": "studies"}
            how["rank_by"] = "mae" if name == "value" else None
        found |= {
            f"explore-{name}": bigexpr.explore(matrix, **outcome),
            f"train-{name}": trained,
            f"predict-{name}": trained.model.predict(new, **outcome, by=by, report=True),
            f"compare-{name}": bigexpr.compare(matrix, **outcome, **how),
        }
    return found


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    root = tmp_path_factory.mktemp("reports")
    for name, result in results.items():
        result.save(root / name)
    return root


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def test_the_browser_notices_what_is_wrong(browser, tmp_path):
    page = tmp_path / "faulty.html"
    texts = '<text y="20">one</text><text y="22">two</text>'
    page.write_text(f'<img src="absent.png"><svg>{texts}</svg><script>oops()</script>')
    visit = browser.visit(page)
    assert visit.requests == [(tmp_path / "absent.png").as_uri()]
    assert "oops" in str(visit.errors)
    assert len(visit.collisions) == 1


@pytest.mark.parametrize("name", PAGES)
def test_page_loads_offline_and_no_labels_meet(name, browser, folder, results):
    visit = browser.visit(folder / name / "report.html")
    assert (visit.requests, visit.errors, visit.collisions) == ([], [], [])
    assert visit.text.strip().endswith("with seed 0.")
    for warning in results[name].warnings:
        assert visit.text.index(warning) < visit.text.index("Methods")


@pytest.mark.parametrize("command", COMMANDS)
def test_names_appear_as_typed(command, browser, folder):
    visit = browser.visit(folder / f"{command}-two" / "report.html")
    assert TEX in visit.figure_texts
    assert browser.evaluate("document.querySelectorAll('script, td b, p b').length") == 0
    if command in ("explore", "predict"):
        assert SCRIPT in visit.figure_texts


@pytest.mark.parametrize("name", PAGES)
def test_each_figure_is_a_well_formed_file_with_its_numbers(name, folder, results):
    for figure, table in results[name].figure_tables.items():
        ElementTree.parse(folder / name / "figures" / f"{figure}.svg")
        lines = (folder / name / "figures" / f"{figure}.tsv").read_text().splitlines()
        assert len(lines) == len(table) + 1 > 1


def test_a_class_keeps_its_colour_across_commands(results):
    shown = ["embedding_by_label", "signature", "reasons", "recall_by_class"]
    for command, name in zip(COMMANDS, shown, strict=True):
        legend = results[f"{command}-two"].figures[name].axes[-1]
        names = [text.get_text() for text in legend.texts][-2:]
        swatch = legend.collections[names.index(TEX)]
        assert matplotlib.colors.to_hex(swatch.get_facecolor()[0]) == CLASS_COLOURS[0]


def test_matplotlib_figures_hold_the_data_whatever_the_users_settings(results):
    result = results["train-two"]
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        before = dict(matplotlib.rcParams)
        figure = result.figures["cross_validation"]
        assert dict(matplotlib.rcParams) == before
    drawn = figure.axes[0].collections[-1].get_offsets()
    np.testing.assert_allclose(drawn[:, 1], result.figure_tables["cross_validation"]["deviance"])
    figure.draw_without_rendering()
    result.figures["test_scores"].draw_without_rendering()
    for name in ("kaplan_meier", "studies"):
        results["train-survival"].figures[name].draw_without_rendering()


def text_of(result):
    return html.unescape(result.to_html())


def test_the_headline_leads_and_the_test_is_beside_it(results):
    for name, key, figure in (
        ("survival", "studies", "c_index"),
        ("value", "cross_validation", "r2"),
    ):
        result = results[f"train-{name}"]
        opening = text_of(result).partition('class="answer"')[2].partition("</p>")[0]
        assert f"is {result.metrics[key][figure]:.3f}".replace("-", "−") in opening
        beside = result.figure_tables["estimates"].set_index(["check", "figure"])["value"]
        assert beside["Test", figure] == result.metrics[figure]
    assert {"covariates", "calibration", "test_kaplan_meier"} <= set(
        results["train-survival"].figures
    )
    assert {"predicted", "studies"} <= set(results["predict-value"].figures)


def test_each_row_of_the_roc_is_what_its_threshold_gives(results):
    result = results["train-two"]
    calls, positive = result.predictions, result.metrics["positive"]
    for row in result.figure_tables["roc"].itertuples():
        rates = (calls[f"p_{positive}"] >= row.threshold).groupby(calls["label"] == positive).mean()
        assert rates.tolist() == pytest.approx([row.false_positive_rate, row.true_positive_rate])
    assert f"AUC {result.metrics['auc']:.3f}" in text_of(result)
    assert "threshold 0.3<" in text_of(result)
    assert "PPV at a prevalence of 5%" in text_of(result)


def test_compare_says_what_was_fitted_once_and_that_an_error_is_no_share(results):
    assert "fitted once on all samples" in text_of(results["compare-two"])
    page = text_of(results["compare-value"])
    assert "fitted once" not in page
    assert "tested on each study" in page
    assert "%</b>" not in page


def test_a_gene_has_the_colour_of_the_class_in_which_it_is_high():
    random, is_case = np.random.default_rng(0), np.arange(200) % 2
    values, shared = random.normal(8, 0.2, (200, 12)), random.normal(0, 2, 200)
    # The second is high in cases too, but serves to take the shared noise out of the first.
    values[:, :2] += shared[:, None] + is_case[:, None] * [3, 1]
    values[:, 2:] += np.arange(10) * 10
    table = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
    sheet = pd.DataFrame({"sample": table.index, "relapse": is_case})
    genes = pd.DataFrame({"gene": table.columns, "symbol": ["ESR1"] * 2 + list("ABCDEFGHIJ")})
    reading = {"samples": sheet, "genes": genes, "unit": "normalized"}
    trained = bigexpr.train(table.T, "relapse", recipe="lasso", folds=0, **reading)
    row = trained.coefficients["gene"].tolist().index("g1")
    assert trained.coefficients["coefficient"][row] < 0
    drawn = trained.figures["signature"].axes[0]
    assert matplotlib.colors.to_hex(drawn.collections[0].get_facecolor()[row]) == CLASS_COLOURS[1]
    assert drawn.get_yticklabels()[row].get_text() == "ESR1 (g1)"
    assert "Telling relapse = 1 from relapse = 0" in text_of(trained)


def test_an_estimator_that_names_no_genes_gets_no_signature():
    trained = bigexpr.train(two_classes(), "label", estimator=KNeighborsClassifier(), folds=0)
    assert not {"signature", "heat_map"} & set(trained.figures)
    assert "there is no signature" in text_of(trained)


def test_the_same_run_gives_the_same_files_in_every_format(tmp_path):
    for name in "ab":
        options = {"value": LONG + SCRIPT, "study": "none", "folds": 0, "test_fraction": 0}
        bigexpr.train(clinic(), figure_formats=["png", "pdf"], out=tmp_path / name, **options)
    for file in [tmp_path / "a" / "report.html", *tmp_path.glob("a/figures/*")]:
        assert file.read_bytes() == (tmp_path / "b" / file.relative_to(tmp_path / "a")).read_bytes()
    assert (tmp_path / "a/figures/signature.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "a/figures/signature.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"test_fraction": 0}, "no estimate of this model's accuracy"),
        ({"recipe": "anova+knn-k3-unscaled"}, "shares of a vote"),
        ({"recipe": "lasso", "label": "noise"}, "No gene was chosen"),
    ],
)
def test_unusual_models_get_a_true_page(arguments, said):
    matrix = two_classes()
    noise = np.random.default_rng(3).choice(["x", "y"], matrix.n_samples)
    matrix = replace(matrix, samples=matrix.samples.assign(noise=noise))
    trained = bigexpr.train(matrix, **{"label": "label", "folds": 0} | arguments)
    assert said in html.unescape(trained.to_html())
    one = trained.model.predict(matrix.take_samples(np.array([1])))
    column = "noise = " * ("label" in arguments)
    assert f"is called {column}{one.predictions['predicted'][0]}" in text_of(one)
    assert one.to_html() in html.unescape(one._repr_html_())
