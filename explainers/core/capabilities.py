"""What a masker can do. Methods, references and settings say which of these they require."""

from enum import Enum, auto


class Capability(Enum):
    # A sample is a mask, which says which parts are hidden.
    MASKS = auto()
    # The parts are single tokens, of which LIME deletes a random number.
    TOKENS = auto()
    # The parts are words, so they can also be replaced by other words.
    WORDS = auto()
    # A sample is an encoded row, and there are reference rows to draw values from.
    ROWS = auto()
