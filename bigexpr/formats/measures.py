"""Headings that say what was measured: `TPM`, `S1_count`, `FPKM.S1`, `S1.Detection Pval`."""

import re
from collections.abc import Iterable

_SPACE = r"[\s._:-]*"
# In the order in which they are preferred. A bare sample name counts as the signal.
_KINDS = {
    "counts": r"((raw|read|expected|est|fragment|total|unique|gene|exon) )*(counts?|reads)"
    r"|num reads|unstranded|stranded (first|second)",
    "signal": r"|((avg|raw) )?(signal|intensity)|values?|expr(ession)?|abundance|raw",
    "tpm": r"[np]?tpm( unstranded)?",
    "fpkm": r"[fr]pkm( uq)?( unstranded)?",
    "cpm": r"cpm|rpm",
    "derived": r"norm(ali[sz]ed)?( (read )?counts?)?|scaled estimate|median length normali[sz]ed"
    r"|rlog|vst|log2? (cpm|tpm|[fr]pkm|counts?|signal|intensity)",
    "quality": r"detection( (p( val(ue)?)?|score|call))?|p val(ue)?|(abs )?call|(avg )?n beads"
    r"|(bead|array) std(err|ev)|n arrays|(min|max) signal|cov(erage)?|std (err|dev)"
    r"|([fr]pkm |tpm )?(conf (lo|hi)|ci (lower|upper)( bound)?)",
}
_PATTERNS = {kind: re.compile(p.replace(" ", _SPACE), re.I) for kind, p in _KINDS.items()}
_ANY = "|".join(pattern.pattern.lstrip("|") for pattern in _PATTERNS.values())
# R numbers a repeated heading: `Detection.Pval.1`.
_ALONE = re.compile(rf"(?P<sample>)(?P<measure>{_ANY})(\.\d+)?", re.I)
_AFTER = re.compile(rf"(?P<sample>.+?)[\s._:(\[|-]+(?P<measure>{_ANY})[)\]]?", re.I)
_BEFORE = re.compile(rf"(?P<measure>{_ANY})[\s._:|-]+(?P<sample>.+)", re.I)


def split_measure(heading: str) -> tuple[str, str]:
    """The sample and the measure that a heading names; either may be empty."""
    found = _ALONE.fullmatch(heading) or _AFTER.fullmatch(heading) or _BEFORE.fullmatch(heading)
    return (found["sample"], found["measure"]) if found else (heading, "")


def kind_of(measure: str) -> str | None:
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(measure)), None)


def is_measure(heading: str) -> bool:
    return bool(_ALONE.fullmatch(heading))


def unit_of(measure: str) -> str | None:
    kind = kind_of(measure)
    return kind if kind in ("counts", "tpm", "fpkm", "cpm") else None


def main_measure(measures: Iterable[str]) -> str:
    """The counts, or else the main signal."""
    order = [*[*_KINDS][:-1], None, "quality"]
    return min(measures, key=lambda measure: order.index(kind_of(measure)))
