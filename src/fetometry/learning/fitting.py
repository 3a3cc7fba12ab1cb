"""From the pictures' samples to a model's SVMs, templates and priors."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any

from fetometry.learning.context import Context, StructureModel
from fetometry.learning.examples import Sample
from fetometry.learning.model import Model
from fetometry.learning.priors import Extent
from fetometry.learning.sampling import TrainingSamples
from fetometry.learning.views import ExpectedView, bundled_view_classifier
from fetometry.segmentation.svm import Svm

SVM_COST = {"wavelet": 0.3, "learned": 0.125}
MIN_TOTAL_COST = 100
# More would only lengthen a model's file.
DECIMALS = 9

type Map = Callable[..., Iterable[Any]]


def fit_to_samples(
    model: Model, pictures: list[TrainingSamples], map_each: Map = map
) -> Model | None:
    """The model with new SVMs and context, or None unless both sides of every structure show.

    `map_each` may share out the work.
    """
    numbers = range(len(model.classes))
    dense = [each for each in pictures if each.close_ups]
    close_ups = [[found for each in dense if (found := each.close_ups[n])] for n in numbers]
    samples = [
        *([each.whole[number] for each in pictures] for number in numbers),
        *([each.inside for each in of_structure] for of_structure in close_ups),
        *([each.border for each in of_structure] for of_structure in close_ups),
    ]
    svms = map_each(partial(_fit_svm, model=model), samples)
    wholes, insides, borders = batched(svms, len(numbers), strict=True)
    if None in wholes:
        return None
    model = replace(model, svms=wholes)
    if model.features == "wavelet":
        return model
    extents = [Extent.joined([each.extents[number] for each in dense]) for number in numbers]
    structures = tuple(
        StructureModel(inside, border, extent) if inside and border else None
        for inside, border, extent in zip(insides, borders, extents, strict=True)
    )
    templates = tuple(each.template for each in pictures if each.template)
    return replace(model, context=Context(templates, structures, _expected_view(pictures, model)))


def _expected_view(pictures: list[TrainingSamples], model: Model) -> ExpectedView | None:
    shown = [each.view_probabilities for each in pictures if each.view_probabilities is not None]
    if not shown:
        return None
    return ExpectedView.of(bundled_view_classifier(model.settings.encoder), shown)


def _fit_svm(samples: list[Sample], model: Model) -> Svm | None:
    if len({side for sample in samples for side in sample.sides.tolist()}) < 2:
        return None
    sample = Sample.joined(samples)
    cost = max(SVM_COST[model.features], MIN_TOTAL_COST / len(sample.sides))
    svm = Svm.fit(sample.features.astype(float), sample.sides, cost=cost)
    return replace(svm, quadratic=svm.quadratic.round(DECIMALS))
