"""The report of `explore`."""

from bigexpr.commands.exploration import Exploration
from bigexpr.report.explore import classes, genes, samples, sheet, structure, words
from bigexpr.report.page import Report


def build(found: Exploration) -> Report:
    return Report(
        title=words.title(found),
        answer=words.answer(found),
        highlights=words.highlights(found),
        sections=[part.section(found) for part in (structure, classes, samples, genes, sheet)],
        methods=[words.methods(found)],
    )
