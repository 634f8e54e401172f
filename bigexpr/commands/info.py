"""`info`: what a store or a model holds."""

from typing import Any

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.locations import Location


def describe(location: Location) -> dict[str, Any]:
    system, path = locations.filesystem(location)
    if system.isfile(path):
        return _describe_model(location)
    if system.isfile(locations.join(path, "model.zip")):
        name = locations.shown(location)
        raise InputError(f"{name} is a folder of results. Its model is {name}/model.zip.")
    from bigexpr.store.reading import describe_store

    return {"kind": "store", **describe_store(location)}


def _describe_model(location: Location) -> dict[str, Any]:
    from bigexpr.model.file import read_model
    from bigexpr.model.signature import signature_table

    model, version = read_model(location)
    held = [
        "each gene's mean in each class",
        *(step.held for step in model.steps + model.watching),
        model.predictor.training_values_held(),
        "digests of the training profiles and barcode donors",
    ]
    return {
        "kind": "model",
        "format_version": version,
        "recipe": model.recipe,
        "outcome": model.readout.kind,
        **model.readout.facts(),
        "covariates": list(model.terms.columns),
        "unit": model.unit.name,
        "pseudocount": model.unit.pseudocount if model.unit.is_log else None,
        "crosses_platforms": model.crosses_platforms,
        "n_genes_kept": len(model.genes),
        "n_genes_selected": len(model.signature),
        "signature": signature_table(model)["symbol"].tolist(),
        "p_columns": "probabilities" if model.predictor.gives_probabilities else "vote shares",
        "training_values_held": "; ".join(filter(None, held)),
        "method": model.method,
        "calibrations": list(model.calibrations),
    }
