"""A tokeniser that stems each word, for the catalogue's models."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

# Contractions stay whole, so that the model's words are the explanations' words.
WHOLE_WORDS = r"(?u)\w+(?:['’]\w+)*"
_find_words = re.compile(WHOLE_WORDS).findall


def stemmed_words(text: str) -> list[str]:
    return list(map(_stemmer(), _find_words(text)))


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.snowball import EnglishStemmer

    return lru_cache(maxsize=200_000)(EnglishStemmer().stem)
