"""Maskers: what the parts of an instance are, and how hiding some of them makes a model input."""

from explainers.core.results import InputKind
from explainers.maskers.base import Masker
from explainers.maskers.superpixels import ImageMasker
from explainers.maskers.table import TableMasker
from explainers.maskers.text import TextMasker

# The masker that each kind of input gets.
MASKERS: dict[InputKind, type[Masker]] = {
    masker.kind: masker for masker in (TextMasker, TableMasker, ImageMasker)
}
