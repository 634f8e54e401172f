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
    from bigexpr.commands.signature import signature_table
    from bigexpr.model.file import FORMAT_VERSION, read_model

    model = read_model(location)
    n_references = sum(step is not None for step in (model.normalization, model.printed_tmm))
    held = [
        "each gene's mean in each class",
        *["one sample's values, as the TMM reference"] * min(n_references, 1),
        *["another's, as the printed recipe's reference"] * (n_references - 1),
        *filter(None, [model.classifier.training_values_held()]),
        "digests of the training profiles and barcode donors",
    ]
    return {
        "kind": "model",
        "format_version": FORMAT_VERSION,
        "recipe": model.recipe,
        "label": model.label,
        "classes": dict(zip(model.classes, model.class_sizes, strict=True)),
        "positive": model.positive,
        "unit": model.unit.name,
        "pseudocount": model.unit.pseudocount if model.unit.is_log else None,
        "n_genes_kept": len(model.genes),
        "n_genes_selected": len(model.signature),
        "signature": signature_table(model)["symbol"].tolist(),
        "p_columns": "probabilities" if model.classifier.gives_probabilities else "vote shares",
        "training_values_held": "; ".join(held),
        "method": model.method,
    }
