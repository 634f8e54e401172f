"""GenePattern's CLS, which gives each sample's class in order."""

import re

import pandas as pd

from bigexpr.errors import InputError, examples

IN_ORDER = "position in the CLS file"
CLS_START = re.compile(r"\s*(?:(\d+)\s+(\d+)\s+1|#\s*numeric)\s*\n\s*#(.*)", re.IGNORECASE)


def class_table(text: str, name: str) -> pd.DataFrame | None:
    """The classes with their positions, or None if this is no CLS file."""
    if (found := CLS_START.match(text)) is None:
        return None
    names, labels = found[3].split(), text[found.end() :].split()
    if found[1] is not None:
        used = list(dict.fromkeys(labels))
        if (len(labels), len(names)) != (int(found[1][:9]), int(found[2][:9])):
            raise InputError(
                f"{name} declares {found[1]} samples and {found[2]} classes, and has "
                f"{len(labels):,} and {len(names):,}. Correct its first line."
            )
        # GenePattern numbers the classes from 0; GSEA names them in the order of appearance.
        numbered = {str(at): each for at, each in enumerate(names)}
        if not set(used) <= set(names):
            if len(used) > len(names):
                raise InputError(f"{name} names {examples(names)}, but uses {examples(used, 6)}.")
            meant = numbered if set(used) <= set(numbered) else dict(zip(used, names, strict=False))
            labels = [meant[label] for label in labels]
    positions = [str(at + 1) for at in range(len(labels))]
    return pd.DataFrame({IN_ORDER: positions, "class": labels}, dtype=object)
