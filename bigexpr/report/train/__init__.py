"""The report of `train`."""

from bigexpr.commands.train.training import Training
from bigexpr.errors import counted
from bigexpr.report import scores, wording
from bigexpr.report.charts.colours import Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Highlight, Report, Section, Table
from bigexpr.report.scores_text import VOTE_SHARES
from bigexpr.report.summaries import of_training
from bigexpr.report.train import genes, trust
from bigexpr.report.train.methods import methods


def build(training: Training) -> Report:
    if training.model.readout.kind != "classes":
        paragraphs = of_training(training).split("\n\n")
        genes_used = Table("The signature", "", training.genes.table, "coefficients.tsv")
        title = f"Predicting {training.model.readout.columns[0]}"
        return Report(
            title, paragraphs[:2], [], [Section("The genes", [genes_used])], methods(training)
        )
    model, headline = training.model, training.headline and training.headline.performance
    palette = Palette(model.readout.names)
    if len(model.readout.names) == 2:
        title = "Telling {} from {}".format(*_positive_first(training))
    else:
        title = (
            f"Telling apart {len(model.readout.names)} classes of {shortened(model.readout.column)}"
        )
    used = Highlight(f"{len(training.genes.table):,}", "genes used", f"of {len(model.genes):,}")
    return Report(
        title=title,
        answer=[_accuracy(training), " ".join(filter(None, _details(training)))],
        highlights=[*(scores.highlights(headline) if headline else []), used],
        sections=[trust.section(training, palette), *genes.sections(training, palette)],
        methods=methods(training),
    )


def _positive_first(training: Training) -> list[str]:
    ordered = sorted(
        training.model.readout.names, key=lambda name: name != training.model.readout.positive
    )
    return [shortened(name) for name in ordered]


def _accuracy(training: Training) -> str:
    if "cross_validation" in training.validations:
        return scores.sentence(
            training.validations["cross_validation"].performance,
            "of samples in repeated cross-validation",
        )
    if tested := training.test and training.validations["test"].performance:
        return scores.sentence(
            tested, f"of {counted(tested.n_samples, 'sample')} that it never saw"
        )
    return "No sample was held out, so there is no estimate of this model's accuracy."


def _details(training: Training) -> list[str]:
    model, symbols = training.model, training.genes.table["symbol"]
    trained = f"It was trained on {counted(sum(model.readout.sizes), 'sample')} ({model.recipe})"
    leaders = f", led by {wording.listed(symbols.unique()[:3])}" if len(symbols) > 3 else ""
    sentences = [f"{trained}, and uses {counted(len(symbols), 'gene')}{leaders}."]
    if "cross_validation" in training.validations and (
        tested := training.test and training.validations["test"].performance
    ):
        sentences.append(
            f"On the {counted(tested.n_samples, 'sample')} held out, too few to say much, it is "
            f"right on {tested.accuracy.value:.1%}."
        )
    return [*sentences, "" if model.predictor.gives_probabilities else VOTE_SHARES]
