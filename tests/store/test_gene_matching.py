import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bigexpr.inputs.gene_matching import match_genes
from tests.cohorts import join_genes

MODEL = pd.DataFrame(
    {"symbol": ["TP53", "PLCXD1", "HLA-A"], "entrez_id": ["7157", "55344", "3105"]},
    index=["ENSG00000141510.16", "ENSG00000182378.12", "ENSG00000206503.11"],
)


def ids(*names):
    return pd.DataFrame(index=list(names))


@pytest.mark.parametrize(
    ("offered", "rows"),
    [
        (["ENSG00000206503.13", "ENSG00000141510"], [1, -1, 0]),
        (["ENSG00000182378.14_PAR_Y", "ENSG00000182378.14"], [-1, 1, -1]),
        (["ENSGR0000182378.12", "ENSG00000182378"], [-1, 1, -1]),
        (["ENSG00000182378.12_PAR_Y"], [-1, -1, -1]),
        (["HLA.A", "TP53", "Plcxd1"], [1, -1, 0]),
        (["3105", "7157"], [1, -1, 0]),
        (["?|3105", "ENSG00000141510.1|TP53"], [1, -1, 0]),
        (["TP53", "TP53", "HLA-A"], [-1, -1, 2]),
    ],
)
def test_genes_are_found_under_other_names(offered, rows):
    assert list(match_genes(MODEL, ids(*offered))) == rows


def test_a_copy_that_shares_the_symbol_does_not_hide_the_main_row():
    offered = pd.DataFrame({"symbol": "PLCXD1"}, ["ENSG00000182378.1_PAR_Y", "ENSG00000182378.1"])
    assert list(match_genes(ids("PLCXD1"), offered)) == [1]
    assert list(match_genes(ids("ENSGR0000182378.12"), offered)) == [0]


def test_a_gene_table_leads_from_symbols_to_a_model_without_annotation():
    table = pd.DataFrame({"id": ["ENSGR0000182378.1", "ENSG00000182378.1"], "gene": "PLCXD1"})
    offered = join_genes(ids("TP53", "PLCXD1"), table, "probemap")
    assert list(match_genes(MODEL[[]], offered)) == [0, 1, -1]


def test_annotation_tells_repeated_ids_apart():
    genes = pd.DataFrame({"entrez_id": ["64757", "55016"]}, ["1-Mar", "1-Mar"])
    assert list(match_genes(genes, genes[::-1])) == [1, 0]


NAMES = [*MODEL.index, "ENSG00000141510", "ENSGR0000182378.1", "TP53", "7157", "HLA-A", "HLA.A"]
frames = st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(["", "TP53", "HLA-A"]))).map(
    lambda rows: pd.DataFrame(rows, columns=["gene", "symbol"]).set_index("gene")
)


@given(frames, frames, st.integers(0, 99))
def test_order_changes_nothing_and_no_row_serves_twice(wanted, offered, seed):
    order = np.random.default_rng(seed).permutation(len(offered))
    rows = match_genes(wanted, offered)
    assert list(np.append(order, -1)[match_genes(wanted, offered.iloc[order])]) == list(rows)
    assert len(set(rows[rows >= 0])) == (rows >= 0).sum()
