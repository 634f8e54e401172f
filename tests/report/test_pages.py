"""Every command's page, for two classes and for many, in a real browser."""

import html
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import bigexpr
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.report.charts.colours import CLASS_COLOURS
from tests.report.browser import CHROMIUM, chromium

SCRIPT, TEX = "<script>alert(1)</script>", r"$\frac$"
COMMANDS = ("explore", "train", "predict", "compare")
PAGES = [f"{command}-{cohort}" for cohort in ("two", "many") for command in COMMANDS]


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


@pytest.fixture(scope="module")
def results():
    found = {}
    for name, matrix, recipe in (("two", two_classes(), "lasso"), ("many", many_classes(), "auto")):
        trained = bigexpr.train(matrix, "label", recipe=recipe)
        new = matrix.take_samples(np.arange(5)) if name == "two" else matrix
        grid = ["anova+knn-k3-unscaled", "anova+knn-k5-unscaled", "anova+forest30+knn-k3-unscaled"]
        found |= {
            f"explore-{name}": bigexpr.explore(matrix, "label"),
            f"train-{name}": trained,
            f"predict-{name}": trained.model.predict(new, label="label", report=True),
            f"compare-{name}": bigexpr.compare(matrix, "label", grid=grid, reps=3),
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
        swatch = legend.collections[[text.get_text() for text in legend.texts].index(TEX)]
        assert matplotlib.colors.to_hex(swatch.get_facecolor()[0]) == CLASS_COLOURS[0]


def test_matplotlib_figures_hold_the_data_whatever_the_users_settings(results):
    result = results["train-two"]
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        before = dict(matplotlib.rcParams)
        figure = result.figures["cross_validation"]
        assert dict(matplotlib.rcParams) == before
    drawn = figure.axes[0].collections[1].get_offsets()
    np.testing.assert_allclose(drawn[:, 1], result.figure_tables["cross_validation"]["deviance"])
    figure.draw_without_rendering()
    result.figures["test_scores"].draw_without_rendering()


def test_the_same_run_gives_the_same_files_in_every_format(tmp_path):
    for name in "ab":
        bigexpr.train(two_classes(), "label", figure_formats=["png", "pdf"], out=tmp_path / name)
    for file in [tmp_path / "a" / "report.html", *tmp_path.glob("a/figures/*")]:
        assert file.read_bytes() == (tmp_path / "b" / file.relative_to(tmp_path / "a")).read_bytes()
    assert (tmp_path / "a/figures/confusion.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "a/figures/confusion.pdf").read_bytes().startswith(b"%PDF")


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
    trained = bigexpr.train(matrix, **{"label": "label"} | arguments)
    assert said in html.unescape(trained.to_html())
    one = trained.model.predict(matrix.take_samples(np.array([1])))
    assert f"is called {one.predictions['predicted'][0]}" in html.unescape(one.to_html())
    assert one.to_html() in html.unescape(one._repr_html_())
