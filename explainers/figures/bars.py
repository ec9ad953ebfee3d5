"""The strongest weights."""

from explainers.figures.describe.weights import strongest as strongest
