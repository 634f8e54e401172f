"""`--shared-with`: training for other data, which may be from another technology."""

from typing import Any

import numpy as np

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.formats.roles import NoValuesError
from bigexpr.inputs.loading import Reading, load_gene_ids, load_matrix
from bigexpr.inputs.probes import line_up, shared_genes
from bigexpr.inputs.unit_inference import probed_samples
from bigexpr.steps.levelling import LEAST_STRETCH
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import take_columns

_SAME_PLATFORM_CORRELATION = 0.9


def share_genes(matrix: Matrix, data: Any, reading: Reading) -> tuple[Matrix, bool]:
    """The matrix on the genes that `data` has too, and whether the two share no scale."""
    shared = shared_genes(matrix, load_gene_ids(data, reading))
    try:
        with journal.muted():
            other = load_matrix(
                data, Reading(transpose=reading.transpose), unit_in_doubt=matrix.unit
            )
            crosses = not _one_scale(shared, other)
    except NoValuesError:  # It only lists genes.
        crosses = False
    except InputError:  # Its values do not show their unit, and are not in training's.
        crosses = True
    if crosses:
        journal.note(
            "--shared-with is on another scale, so the model uses each sample's ranks. The figures "
            "here are of the training platform: calibrate before you trust the cut-off there."
        )
    return shared, crosses


def _one_scale(own: Matrix, other: Matrix) -> bool:
    """By the genes' mean levels in a few samples of each. No outcome is looked at."""
    if own.unit.is_sequencing or other.unit.is_sequencing:
        return own.unit.is_sequencing and other.unit.is_sequencing
    other, rows = line_up(own.genes, other)
    ours, theirs = (
        m.take_samples(probed_samples(m.n_samples)).load().values.T for m in (own, other)
    )
    means = np.ma.masked_invalid([ours.mean(axis=0), take_columns(theirs, rows).mean(axis=0)])
    ours, theirs = np.ma.compress_cols(means)
    if len(ours) < 3 or not (ours.std() and theirs.std()):
        return len(ours) > 0
    is_alike = np.corrcoef(ours, theirs)[0, 1] > _SAME_PLATFORM_CORRELATION
    return bool(is_alike and 1 / LEAST_STRETCH < ours.std() / theirs.std() < LEAST_STRETCH)
