"""Options that several commands share, declared once."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from bigexpr import defaults

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda built, option: option(built), options[::-1], command)


def _repeatable(name: str, **settings: Any) -> Decorator:
    """An option that gives None, its one value, or a list of several."""

    def gathered(_context: Any, _option: Any, values: tuple[str, ...]) -> str | list[str] | None:
        return list(values) if len(values) > 1 else next(iter(values), None)

    return click.option(name, multiple=True, callback=gathered, **settings)


data = click.argument("data", nargs=-1, required=True)
out = click.option("--out", metavar="DIR", required=True, help="Folder for the results.")

reading = _together(
    _repeatable(
        "--samples", metavar="SHEET", help="Table of samples: ids and any columns. Repeatable."
    ),
    _repeatable(
        "--genes",
        metavar="TABLE",
        help="Probemap, GTF, or ids with symbol or entrez_id. Repeatable.",
    ),
    _repeatable(
        "--unit",
        metavar="UNIT",
        help="counts, cpm, tpm or fpkm, any with log2-, ln- or log10- in front (log2-tpm+0.001 "
        "gives a pseudocount other than 1), or normalized. Once for all inputs, or once for each. "
        "Default: inferred.",
    ),
    click.option(
        "--transpose/--no-transpose", default=None, help="Samples are rows. Default: recognised."
    ),
    click.option("--column", metavar="NAME", help="The column to read from per-sample files."),
    click.option("--transcripts", metavar="TABLE", help="Transcript and gene ids, to sum by gene."),
)

selecting = _together(
    click.option(
        "--where",
        metavar="COLUMN=A,B",
        multiple=True,
        help='Keep these samples; also !=, >, >=, <, <=; globs allowed; repeat for "and".',
    ),
    click.option("--keep", metavar="FILE", help="Keep the samples that this file lists."),
)


outcome = _together(
    click.option("--label", metavar="COLUMN", help="The outcome is the classes in this column."),
    click.option(
        "--class",
        "classes",
        metavar="NAME=A,B",
        multiple=True,
        help="Merge label values into one class; values not named are left out.",
    ),
    click.option("--value", metavar="COLUMN", help="The outcome is this measurement."),
    click.option("--time", metavar="COLUMN", help="The outcome is survival, followed this long."),
    click.option(
        "--event", metavar="COLUMN", help="Who had the event. COLUMN=A,B names the event's values."
    ),
)

prevalence = click.option(
    "--prevalence", metavar="SHARE", type=float, help="Also give predictive values at this share."
)

horizon = click.option(
    "--horizon",
    metavar="TIME",
    type=float,
    help="Give the chance of surviving so long. Set in train.",
)

design = _together(
    click.option(
        "--study",
        metavar="COLUMN",
        help="Each sample's study, or none. Default: a study or batch column, else the input.",
    ),
    click.option(
        "--covariates", metavar="A,B", multiple=True, help="Columns to use beside the genes."
    ),
)

group = click.option(
    "--group", metavar="COLUMN", help="The donor. Default: a patient column, or the barcode."
)

filtering = _together(
    click.option(
        "--quantile",
        metavar="Q",
        type=click.FloatRange(0, 1),
        default=defaults.QUANTILE,
        help="Keep a gene if this quantile of it reaches --min-expression.",
    ),
    click.option(
        "--min-expression",
        metavar="LEVEL",
        default=defaults.MIN_EXPRESSION,
        help="The filter's threshold, in log2(x + 1).",
    ),
)

low_variance = click.option(
    "--low-variance",
    metavar="SHARE",
    type=click.FloatRange(0, 1, max_open=True),
    help="For microarrays: drop this share of the genes, those of smallest IQR. "
    f"Default: {defaults.LOW_VARIANCE} for explore and the classic workflows, else none.",
)

figure_formats = click.option(
    "--figures",
    "figure_formats",
    type=click.Choice(["png", "pdf"]),
    multiple=True,
    help="Save each figure in this format too, beside SVG.",
)

overwrite = click.option("--overwrite", is_flag=True, help="Replace an output that bigexpr wrote.")
quiet = click.option("--quiet", is_flag=True, help="Print only warnings and errors.")

running = _together(
    click.option("--scheduler", metavar="ADDRESS", help="Use this running Dask scheduler."),
    click.option(
        "--workers",
        type=click.IntRange(min=1),
        metavar="N",
        help="Start a local Dask cluster. Default: threads, one for each core.",
    ),
    click.option("--memory", metavar="SIZE", help="Stay within this, as in 4GB."),
    click.option(
        "--seed",
        metavar="N",
        type=click.IntRange(min=0),
        default=0,
        help="Fixes all that is random.",
    ),
    overwrite,
    quiet,
)
