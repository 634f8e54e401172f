"""Which of two classes is the one that a test looks for."""

import re
from collections.abc import Sequence

from bigexpr.store.cells import column_key, folded, sounds_normal

# The baseline's usual names, from the plainest: 'normal' yields to 'non-small cell', and
# 'non-TNBC' to 'triple negative'.
_HEALTHY = re.compile(
    r"\b(adjacent|adj|benign|unaffected|uninvolved|uninfected|untreated|unstimulated|unexposed"
    r"|para ?(tumou?r|cancer)\w*|peri ?tumou?r\w*|non ?(tumou?r|cancer|malignant|neoplastic)\w*"
    r"|placebo|vehicle|dmso|mock|sham|baseline|reference|hc|ctl|nat)\b"
)
_DENIED = re.compile(r"\b(non\w*|no|not|never|without|absent|false|free|nr|ned|rest|others?)\b")
_LACKING = re.compile(
    r"neg(ative)?\b|\b(wt|wild ?type|unmutated|unmethylated|intact|alive|living|censored|survivors?"
    r"|mss|rd|latent|ltbi|inactive|stable|pre|before|off|minus|[a-z]?0+|n|f)\b"
)
_LESSER = re.compile(r"\b(low|lower|lo|good|mild|early|superficial|primary)\b")
_DENIALS = ("non", "not", "no", "n", "un", "in", "a")


def default_positive(names: Sequence[str], sizes: Sequence[int]) -> int:
    """The class that sounds least like a baseline; else the larger number; else the rarer.

    >>> default_positive(["ER+", "ER-"], [70, 30]), default_positive(["0", "1"], [30, 70])
    (0, 1)
    """
    try:
        values = [float(name.replace(",", ".")) for name in names]
    except ValueError:
        keys = {column_key(name) for name in names}
        return min(range(len(names)), key=lambda at: (_baseline(names[at], keys), sizes[at], -at))
    return values.index(max(values))


def _baseline(name: str, keys: set[str]) -> int:
    """How plainly a name says that the thing is absent. `keys` are all the classes'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = re.sub(r"[\W_]+", " ", folded(spaced))
    if sounds_normal(name) or _HEALTHY.search(words):
        return 4
    if _DENIED.search(words) or any(
        column_key(name) == d + key for d in _DENIALS for key in keys if key
    ):
        return 3
    if _LACKING.search(words) or re.search(r"[-−–](?!\w)", name):
        return 2
    return 1 if _LESSER.search(words) else 0
