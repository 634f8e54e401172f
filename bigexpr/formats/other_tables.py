"""Sheets and gene tables that are not delimited text: R's data frames, and CLS."""

import os

import pandas as pd

from bigexpr import locations
from bigexpr.formats import limits
from bigexpr.formats.encoding import decode
from bigexpr.formats.genepattern import CLS_START, class_table
from bigexpr.formats.streams import R_MAGIC, open_unpacked, split_part
from bigexpr.locations import Location


def other_table(location: Location) -> pd.DataFrame | None:
    with open_unpacked(split_part(location)[0]) as stream:
        start = stream.read(200)
        if CLS_START.match(decode(start)):
            text = decode(start + stream.read(limits.LINE_BYTES))
            return class_table(text, locations.shown(location))
    if not R_MAGIC.match(start):
        return None
    from bigexpr.formats.r_files import r_table

    return r_table(os.fspath(location))
