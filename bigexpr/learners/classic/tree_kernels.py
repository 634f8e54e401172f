"""Growing and walking small classification trees, without an allocation for each.

Trees lie one after another in flat arrays of nodes. A sample at a node moves to
`lefts[node] + (its value of genes[node] > thresholds[node])`. A leaf leads to itself, and
`calls[node]` is its class.

Positions are unsigned wherever a loop is hot, which spares Numba's test for a negative index.
"""

from typing import Any

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from bigexpr.compiled import kernel, scanning_kernel

_ONE = np.uint64(1)
_HALF = np.uint64(32)
_BITS = np.uint64(64)


def _trailing_zeros(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, True))

    return word(word), generate


_lowest_set_bit: Any = intrinsic(_trailing_zeros)


@scanning_kernel
def _random_below(state: np.uint64, limit: int) -> tuple[np.uint64, np.uint64]:
    """The next state of a 64-bit congruential generator, and a number from its upper half."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, ((state >> _HALF) * np.uint64(limit)) >> _HALF


@kernel
def grow_trees(
    values: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    codes: np.ndarray,
    owners: np.ndarray,
    n_classes: int,
    genes_per_split: int,
    seeds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One fully grown Gini tree for each seed, each on its own bootstrap of the rows.

    `values`, `order` (its argsort) and `ranks` (the inverse of that) are (gene, sample). `owners`
    gives each row's sample, so a sample with copies is handled once, with a weight.

    Returns where each tree starts (and the last ends), then genes, thresholds, lefts and calls.
    """
    n_genes, n_samples = values.shape
    most = len(seeds) * 2 * n_samples
    starts, thresholds = np.zeros(len(seeds) + 1, np.uint32), np.empty(most, np.float64)
    genes, lefts = np.empty(most, np.uint32), np.empty(most, np.uint32)
    calls, members = np.empty(most, np.uint32), np.empty(n_samples, np.uint32)
    candidates, swaps = np.empty(n_genes, np.uint32), np.empty(n_genes, np.uint32)
    weights, spans = np.empty(n_samples, np.int64), np.empty((2 * n_samples, 2), np.uint64)
    totals, below = np.empty(n_classes, np.int64), np.empty(n_classes, np.int64)
    marks = np.zeros(n_samples // 64 + 1, np.uint64)
    for gene in range(n_genes):
        candidates[gene] = gene
    used = 0
    for tree in range(len(seeds)):
        state, in_bag = _draw_bag(seeds[tree], owners, weights, members)
        root = node = used
        spans[0, 0], spans[0, 1] = 0, in_bag
        used += 1
        while node < used:
            first, last = spans[node - root, 0], spans[node - root, 1]
            size, squares, call = _tally(members, first, last, codes, weights, totals)
            genes[node], thresholds[node], lefts[node], calls[node] = 0, np.inf, node, call

            # A split scores the sum, over its sides, of squared class weights over the side's
            # weight. That reaches `size` when both sides are pure, and then nothing can beat it.
            best, tried = (size if totals[call] == size else 0.0), 0
            low = high = 0.0
            while best < size and tried < (genes_per_split if best else n_genes):
                state, pick = _random_below(state, n_genes - tried)
                swap = swaps[tried] = np.uint32(tried + np.int64(pick))
                gene = candidates[swap]
                candidates[swap], candidates[tried] = candidates[tried], gene
                tried += 1

                word = _mark_ranks(ranks, gene, members, first, last, marks)
                below[:] = 0
                left_size, left_squares, rest = 0, 0, squares
                block, previous = np.uint64(0), np.uint32(0)
                for _ in range(first, last):
                    while not word:
                        block += _ONE
                        word, marks[block] = marks[block], 0
                    member = order[gene, block * _BITS + _lowest_set_bit(word)]
                    word &= word - _ONE
                    # The score of cutting before this member is gain / scale.
                    gain = float(left_squares * size + rest * left_size)
                    scale = float(left_size * (size - left_size))
                    if gain > best * scale and values[gene, previous] < values[gene, member]:
                        best, genes[node] = gain / scale, gene
                        low, high = values[gene, previous], values[gene, member]
                    code, weight, previous = codes[member], weights[member], member
                    left_squares += weight * (2 * below[code] + weight)
                    rest -= 2 * weight * totals[code]
                    below[code] += weight
                    left_size += weight
            # Undoing the shuffle makes each tree depend on its own seed alone.
            for undo in range(tried - 1, -1, -1):
                swap = swaps[undo]
                candidates[swap], candidates[undo] = candidates[undo], candidates[swap]

            if low < high:
                middle = (low + high) / 2
                thresholds[node], lefts[node] = (middle if middle < high else low), used
                border = _partition(members, first, last, values, genes[node], low)
                spans[used - root, 0], spans[used - root, 1] = first, border
                spans[used - root + 1, 0], spans[used - root + 1, 1] = border, last
                used += 2
            node += 1
        starts[tree + 1] = used
    return (
        starts,
        genes[:used].copy(),
        thresholds[:used].copy(),
        lefts[:used].copy(),
        calls[:used].copy(),
    )


@scanning_kernel
def _draw_bag(
    state: np.uint64, owners: np.ndarray, weights: np.ndarray, members: np.ndarray
) -> tuple[np.uint64, int]:
    """Fill in how often each sample is drawn, list those that are, and count them."""
    for sample in range(len(weights)):
        weights[sample] = 0
    for _ in range(len(owners)):
        state, row = _random_below(state, len(owners))
        weights[owners[row]] += 1
    in_bag = 0
    for sample in range(len(weights)):
        members[in_bag] = sample
        in_bag += weights[sample] > 0
    return state, in_bag


@scanning_kernel
def _tally(
    members: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    codes: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> tuple[int, int, int]:
    """Fill in each class's weight; return their sum, their sum of squares and the heaviest."""
    for code in range(len(totals)):
        totals[code] = 0
    for at in range(first, last):
        totals[codes[members[at]]] += weights[members[at]]
    size = squares = call = 0
    for code in range(len(totals)):
        size += totals[code]
        squares += totals[code] * totals[code]
        call = code if totals[code] > totals[call] else call
    return size, squares, call


@scanning_kernel
def _mark_ranks(
    ranks: np.ndarray,
    gene: int,
    members: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    marks: np.ndarray,
) -> np.uint64:
    """Sort the members without a comparison, as a bit set. Its first word stays in a register."""
    word = np.uint64(0)
    for at in range(first, last):
        rank = np.uint64(ranks[gene, members[at]])
        if rank < _BITS:
            word |= _ONE << rank
        else:
            marks[rank // _BITS] |= _ONE << (rank % _BITS)
    return word


@scanning_kernel
def _partition(
    members: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    values: np.ndarray,
    gene: int,
    low: float,
) -> np.uint64:
    """Move the members that go left to the front, and return where they end."""
    border = first
    for at in range(first, last):
        member = members[at]
        members[at], members[border] = members[border], member
        border += np.uint64(values[gene, member] <= low)
    return border


@kernel
def lead_to_leaves(starts: np.ndarray, thresholds: np.ndarray, lefts: np.ndarray) -> bool:
    """Whether every walk from a root stays within the arrays, and ends."""
    sound = len(starts) > 1
    for root in starts[:-1]:
        sound &= 0 <= root < len(lefts)
    for node in range(len(lefts)):
        leaf = (lefts[node] == node) & (thresholds[node] == np.inf)
        sound &= leaf | ((node < lefts[node]) & (lefts[node] < len(lefts) - 1))
    return sound


@kernel
def count_votes(
    features: np.ndarray,
    starts: np.ndarray,
    genes: np.ndarray,
    thresholds: np.ndarray,
    lefts: np.ndarray,
    calls: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    """(sample, class) votes. All samples step down together, so no branch depends on a value."""
    n_samples = len(features)
    votes = np.zeros((n_samples, n_classes))
    nodes = np.empty(n_samples, np.uint32)
    for root in starts[:-1]:
        nodes[:] = root
        moved = True
        while moved:
            moved = False
            for sample in range(n_samples):
                node = nodes[sample]
                nodes[sample] = lefts[node] + (features[sample, genes[node]] > thresholds[node])
                moved |= lefts[node] > node
        for sample in range(n_samples):
            votes[sample, calls[nodes[sample]]] += 1
    return votes


@kernel
def permutation_falls(
    values: np.ndarray,
    codes: np.ndarray,
    owners: np.ndarray,
    seeds: np.ndarray,
    starts: np.ndarray,
    genes: np.ndarray,
    thresholds: np.ndarray,
    lefts: np.ndarray,
    calls: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each gene, the sum over trees of the fall in out-of-bag accuracy, and of its square."""
    n_genes, n_rows = len(values), len(owners)
    falls, squares, lost = np.zeros(n_genes), np.zeros(n_genes), np.zeros(n_genes)
    shifts, last_met = np.zeros(n_genes, np.int64), np.zeros(n_genes, np.int64)
    rows, in_bag = np.empty(n_rows, np.uint32), np.empty(n_rows, np.int64)
    samples, stand_ins = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    for row in range(n_rows):
        rows[row] = row
    walk = 0
    for tree in range(len(seeds)):
        state, _ = _draw_bag(seeds[tree], rows, in_bag, samples)
        n = 0
        for row in range(n_rows):
            if in_bag[row] == 0:
                state, pick = _random_below(state, n + 1)
                samples[n], stand_ins[n] = owners[row], stand_ins[pick]
                stand_ins[pick] = owners[row]
                n += 1
        # A gene's permutation is that shuffle, turned by its own random shift.
        used = genes[starts[tree] : starts[tree + 1]]
        for gene in used:
            state, shifts[gene] = _random_below(state, n)
        for at in range(n):
            sample, node, walk = samples[at], starts[tree], walk + 1
            leaf = _descend(values, genes, thresholds, lefts, node, sample, -1, sample)
            right = np.int64(calls[leaf] == codes[sample])
            # Only the genes on a sample's own path can change its call.
            while node != leaf:
                gene = genes[node]
                if last_met[gene] != walk:
                    last_met[gene], other = walk, stand_ins[(at + shifts[gene]) % n]
                    end = _descend(
                        values, genes, thresholds, lefts, node, sample, np.int64(gene), other
                    )
                    lost[gene] += right - (calls[end] == codes[sample])
                node = np.uint32(lefts[node] + (values[gene, sample] > thresholds[node]))
        for gene in used:
            fall, lost[gene] = lost[gene] / max(n, 1), 0
            falls[gene] += fall
            squares[gene] += fall * fall
    return falls, squares


@scanning_kernel
def _descend(
    values: np.ndarray,
    genes: np.ndarray,
    thresholds: np.ndarray,
    lefts: np.ndarray,
    node: np.uint32,
    sample: int,
    permuted: int | np.int64,
    stand_in: Any,
) -> np.uint32:
    """The leaf that a sample reaches, if it had `stand_in`'s value of the `permuted` gene."""
    while lefts[node] != node:
        value = values[genes[node], stand_in if genes[node] == permuted else sample]
        node = np.uint32(lefts[node] + (value > thresholds[node]))
    return node
