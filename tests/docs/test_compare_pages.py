import pandas as pd

from bigexpr.recipes.grid import GRIDS, resolve_grid
from tests.docs.test_manual import DOCS, blocks, run_commands


def test_the_leukaemia_tutorial(tmp_path):
    run_commands("tutorial-leukaemia.md", tmp_path)
    assert len(pd.read_csv(tmp_path / "both" / "ranking.tsv", sep="\t")) == 58
    calls = pd.read_csv(tmp_path / "t-cell" / "predictions.tsv", sep="\t")
    assert calls["flags"].str.contains("unlike-training", na=False).mean() > 0.9


def test_the_examples_of_grids(tmp_path):
    (tmp_path / "grid.toml").write_text(blocks("compare.md", "toml"))
    assert len(resolve_grid(tmp_path / "grid.toml")) == 10
    names = {}
    exec(blocks("compare.md", "python").replace("reps=20", "reps=2"), names)
    assert set(names["result"].ranking["workflow"]) == {"auto", "bayes", "lda"}
    page = (DOCS / "compare.md").read_text("utf-8")
    assert all(f"`{name}`" in page for name in GRIDS["default"]["workflows"])
