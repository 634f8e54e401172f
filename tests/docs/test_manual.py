"""The manual's commands run as they are printed, on small data."""

import gzip
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from bigexpr.datasets.simulated import write_simulated_cohort
from tests import cohorts

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)
    assert found
    return "\n".join(found)


def run_commands(page, folder):
    script = re.sub(r"--reps \d+", "--reps 3", blocks(page, "sh"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-euc", script]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_breast_tutorial(public_data, tmp_path):
    xena = public_data / "xena"
    sheet, probemap = "TcgaTargetGTEX_phenotype.txt.gz", "gencode.v23.annotation.gene.probemap"
    (tmp_path / sheet).symlink_to(xena / sheet)
    (tmp_path / probemap).write_bytes(gzip.decompress((xena / f"{probemap}.gz").read_bytes()))
    samples = pd.read_csv(xena / sheet, sep="\t", encoding="latin-1")
    samples = samples[samples["_primary_site"].isin(["Breast", "Kidney", "Liver"])]
    names = samples.groupby(["_primary_site", "_sample_type"]).head(40)["sample"].tolist()
    ids = pd.read_csv(tmp_path / probemap, sep="\t")["id"]
    ids = [*ids[:2000], *ids[ids.str.startswith("ENSGR")]]
    files = write_simulated_cohort(
        tmp_path / "made", 0, signal=3, gene_ids=ids, sample_names=[*names, *names[:2]]
    )
    matrix = gzip.compress(files.matrix.read_bytes(), 1)
    (tmp_path / "TcgaTargetGtex_gene_expected_count.gz").write_bytes(matrix)

    done = run_commands("tutorial-breast.md", tmp_path)
    assert "'_study' is confounded" in done.stderr
    genes = pd.read_csv(tmp_path / "breast" / "coefficients.tsv", sep="\t")
    assert len(genes)
    assert not genes["symbol"].str.startswith("ENSG").any()
    calls = pd.read_csv(tmp_path / "calls" / "predictions.tsv", sep="\t")
    assert calls["flags"].str.contains("in-training").any()


def test_the_own_data_tutorial(tmp_path):
    cohort = cohorts.counts({"non-responder": 50, "responder": 54})
    cohort.table.to_csv(tmp_path / "counts.csv")
    sheet = cohort.sheet.rename(columns={"label": "response"}).assign(batch=["A", "B"] * 52)
    sheet.to_csv(tmp_path / "samples.csv", index=False)
    cohorts.counts(seed=1, prefix="n").table[["n100"]].to_csv(tmp_path / "new.csv")
    run_commands("tutorial-own-data.md", tmp_path)
    calls = pd.read_csv(tmp_path / "calls" / "predictions.tsv", sep="\t")
    assert calls["predicted"].tolist() == ["responder"]
    models = (tmp_path / name / "model.zip" for name in ("model", "from-store"))
    assert next(models).read_bytes() == next(models).read_bytes()


def test_the_tutorial_on_several_studies(tmp_path):
    run_commands("tutorial-studies.md", tmp_path)
    model, after = (
        json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("model", "after")
    )
    assert (model["headline"], model["studies"]["n_studies"]) == ("studies", 3)
    assert after["in_training"]["n_scored"] == 6
    assert after["balanced_accuracy"] > 0.75


def test_the_tutorial_on_prognosis(tmp_path):
    done = run_commands("tutorial-prognosis.md", tmp_path)
    assert "The genes add to the covariates" in done.stdout
    assert pd.read_table(tmp_path / "calls" / "predictions.tsv")["survival"].between(0, 1).all()
    assert len(pd.read_table(tmp_path / "panel" / "formula.tsv")) <= 1 + 20 + 3


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks("python.md", "python"), names)
    assert len(names["calls"]) == 2
    assert names["probabilities"].shape == (140, 2)


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "command_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"]()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
