"""One look's features, from their rows to a fitted recognizer and its held-out outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robosight.models.features.metric import Projection, Whitening, fit_projection_fairly
from robosight.models.features.specs import Block
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.scale import Scale
from robosight.models.training.context import TrainingContext
from robosight.models.training.cross_validation import CrossValidation
from robosight.models.training.fitting import Learned, even_heights, learn
from robosight.models.training.held_out import CalibrationSet, HeldOutOutputs, HeldOutResults, run_trials
from robosight.schemas.trainings.training import TrainSettings


@dataclass(frozen=True)
class Look:
    """Rows as the method is given them: an embedding's are projected, and have the stock pictures among them."""

    data: TrainingSet
    queries: Features
    """A row for each example, as if the projection had not been fitted to it."""
    stock: Features
    site: CalibrationSet
    projection: Projection | None
    settings: TrainSettings
    context: TrainingContext

    @classmethod
    def of(
        cls,
        data: TrainingSet,
        stock: Features,
        site: CalibrationSet,
        blocks: Sequence[Block],
        settings: TrainSettings,
        context: TrainingContext,
    ) -> "Look":
        """Take as many leading features as the `blocks` of an embedding have, or with no blocks all."""
        if not blocks:
            return cls(
                data, data.x if data.original.all() else data.x[data.original], stock, site, None, settings, context
            )
        own = np.s_[:, : sum(block.length for block in blocks)]
        projection, queries = fit_projection_fairly(replace(data, x=data.x[own]), stock[own], blocks)
        stock = projection(stock[own])
        with_stock = TrainingSet(
            np.concatenate([projection(data.x[own]), stock]),
            np.concatenate([data.y, np.full(len(stock), DISTRACTOR)]),
            data.labels,
            np.concatenate([data.group, -1 - np.arange(len(stock))]),
            np.concatenate([data.original, np.ones(len(stock), np.bool_)]),
            even_heights(data),
        )
        return cls(with_stock, queries, stock, replace(site, x=projection(site.x[own])), projection, settings, context)

    @cached_property
    def learned(self) -> Learned:
        """The fit to all rows."""
        return learn(self.data, self.settings)

    @property
    def metric(self) -> tuple[Projection, Whitening] | None:
        """An embedding's."""
        return (self.projection, self.learned.whitening) if self.projection and self.learned.whitening else None

    @cached_property
    def folds(self) -> CrossValidation:
        """The fits with parts left out."""
        return CrossValidation(self.data, self.settings, self.learned, self.context)

    @cached_property
    def held_out(self) -> Floats:
        """The outputs of the examples, then of an embedding's stock pictures, each from a fit without it."""
        asked = np.concatenate([self.queries, self.stock]) if self.projection else self.queries
        return self.folds.held_out(np.flatnonzero(self.data.original), asked)

    def trials(self, scale: Scale) -> HeldOutOutputs:
        """Run all the trials, those with whole objects left out too."""
        return run_trials(
            self.data, self.learned, self.folds, self.held_out, scale, self.queries, self.stock, self.site
        )

    def results(self, outputs: HeldOutOutputs, scale: Scale) -> HeldOutResults:
        """Sum up the outputs of its trials."""
        return outputs.results(self.data.y[self.data.original][: len(self.queries)], self.site, scale)
