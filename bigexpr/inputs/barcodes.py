"""What TCGA, TARGET and GTEx barcodes say about a sample."""

import re

# K-562 is the cell line that GTEx sequenced again and again as a control.
_DONOR = re.compile(
    r"(?<![A-Z0-9])(?:TCGA-[A-Z0-9]{2}-[A-Z0-9]{4}|TARGET-\d\d-[A-Z0-9]+"
    r"|GTEX-[A-Z0-9]{4,6}|K-562(?=-SM-))(?![A-Z0-9])"
)
_SAMPLE_TYPE = re.compile(r"-(\d\d)(?!\d)")


def _standard(name: str) -> str:
    return name.upper().replace(".", "-").replace("_", "-")


def barcode_donor(name: str) -> str | None:
    """The donor in a barcode, which may be part of a longer name, such as a file's.

    >>> barcode_donor("TCGA.A7.A0CE.11A")
    'TCGA-A7-A0CE'
    """
    found = _DONOR.search(_standard(name))
    return found[0] if found else None


def barcode_prefixes(name: str) -> list[str]:
    """The barcode cut at each level, from the donor to the whole; empty for other names.

    >>> barcode_prefixes("TCGA-A7-A0CE-11A")
    ['TCGA-A7-A0CE', 'TCGA-A7-A0CE-11', 'TCGA-A7-A0CE-11A']
    """
    text = _standard(name)
    donor = _DONOR.match(text)
    if not donor:
        return []
    cuts = {at for at in range(donor.end(), len(text)) if text[at] == "-"} | {len(text)}
    if sample_type := _SAMPLE_TYPE.match(text, donor.end()):
        cuts.add(sample_type.end())
    return [text[:cut] for cut in sorted(cuts)]


def barcode_tissue(name: str) -> str | None:
    """'tumor' or 'normal', where the barcode says which."""
    text = _standard(name)
    donor = _DONOR.search(text)
    if donor and donor[0].startswith("GTEX"):
        return "normal"
    sample_type = donor and _SAMPLE_TYPE.match(text, donor.end())
    if not sample_type:
        return None
    return "normal" if sample_type[1].startswith("1") else "tumor"
