"""The methods text of `train`."""

from bigexpr.commands.train.training import Training
from bigexpr.errors import counted


def methods(training: Training) -> str:
    sides, checking = training.split["side"], training.checking
    trained = f"The model was trained on {counted((sides == 'train').sum(), 'sample')}"
    how = f"those with {checking.spelled}" if checking.test_where else "drawn at random by outcome"
    sentences = [
        training.model.method,
        f"{trained} and tested on {(sides == 'test').sum():,} others, {how}."
        if training.test
        else f"{trained}, with none held out.",
    ]
    for found in (found for found in training.validations.values() if found.kind != "test"):
        sentences.append(f"Every step was fitted again in each of {found.draws}.")
    if training.split["donor"].duplicated().any():
        sentences.append("A donor's samples stayed on one side of every split and fold.")
    return " ".join(sentences)
