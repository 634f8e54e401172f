"""Headings that sound like a statistic or a fact about genes. They only cast suspicion."""

import re

from bigexpr.formats.measures import is_measure
from bigexpr.formats.roles import words_of

_ENDS = 60
_TEST = re.compile(r"log2?fc|(log2?)?foldchange|(adj)?[pq]val(ue)?|padj|fdr|basemean|aveexpr")
_SUMMARY = re.compile(r"(base|row)?(mean|median|average|avg)")
_STATISTIC = re.compile(
    rf"{_TEST.pattern}|{_SUMMARY.pattern}|total|sum|min|max|sd|se|std|stdev|var|variance|cv|ci"
    r"|conf|lower|upper|stat|statistic|score|ratio|fold|fc|lfc|logcpm|dispersion|rank|significant"
    r"|gc|length|size|bp|copies|version|chr|exons?|transcripts?|percent|pct|[fr]pkm|tpm|cpm"
)
# limma's and edgeR's names for statistics, which beside no test are samples' names.
_LETTERS = {"t", "B", "F", "z", "LR", "p", "q"}


def has_test(headings: list[str]) -> bool:
    """Whether the table has the results of a test, such as p-values."""
    ends = headings[:_ENDS] + headings[_ENDS:][-_ENDS:]
    return any(_TEST.fullmatch(word) for heading in ends for word in words_of(heading))


def sounds_like_statistic(name: str, tested: bool) -> bool:
    if name in _LETTERS:
        return tested
    # A number at either end counts replicates or time: Total_RNA_2, SD1, 30_min.
    numbered = name[-1:].isdigit() or name[:1].isdigit()
    pattern = _TEST if numbered and not tested else _STATISTIC
    return is_measure(name) or any(map(pattern.fullmatch, words_of(name)))


def sounds_like_summary(name: str) -> bool:
    """A group's mean resembles the samples, so only its name tells."""
    return any(_SUMMARY.fullmatch(word) for word in words_of(name))
