"""The data sets that Sidelight knows by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from explainers.core import paths
from explainers.core.errors import DataError, unknown
from explainers.data import texts
from explainers.data.dataset import Dataset, split_dataset


@dataclass(frozen=True)
class Entry:
    """`noun` names one instance, and `example` is the test instance that is shown first."""

    title: str
    noun: str
    credit: str
    read: Callable[[], texts.Rows]
    example: int


DEFAULT_DATASET = "rotten-tomatoes"
DATASETS = {
    "rotten-tomatoes": Entry(
        "Rotten Tomatoes",
        "review",
        "Sentences from film critics, collected by Pang and Lee (2005).",
        partial(texts.movie_reviews, "rotten_tomatoes"),
        example=844,
    ),
    "imdb": Entry(
        "IMDB",
        "review",
        "Film reviews written and rated by IMDb users, collected by Maas et al. (2011).",
        partial(texts.movie_reviews, "imdb"),
        example=67,
    ),
    "restaurants": Entry(
        "Restaurants",
        "review",
        "Sentences by Yelp users, selected and labelled by Kotzias et al. (2015).",
        texts.restaurants,
        example=13,
    ),
    "yelp": Entry(
        "Yelp",
        "review",
        "Reviews written and rated by Yelp users, as used by Mardaoui and Garreau (2021).",
        texts.yelp,
        example=9,
    ),
    "newsgroups": Entry(
        "20 Newsgroups",
        "post",
        "Usenet posts from four groups, collected by Ken Lang.",
        texts.newsgroups,
        example=356,
    ),
    "tweets": Entry(
        "TweetEval",
        "tweet",
        "Tweets labelled by crowd workers for SemEval-2017 (Rosenthal et al.), packaged by "
        "Barbieri et al. (2020). Some are offensive.",
        texts.tweets,
        example=31,
    ),
}


def load_dataset(name: str) -> Dataset:
    """A data set of the catalogue, downloaded first if it does not install with Sidelight."""
    if not isinstance(name, str) or name not in DATASETS:
        raise DataError(unknown("data set", name, DATASETS))
    return _load(name, paths.data_folder(), paths.home())


@lru_cache(maxsize=2 * len(DATASETS))
def _load(name: str, *folders: Path | None) -> Dataset:
    """The folders are part of the cache's key, since they decide which files are read."""
    return split_dataset(name, DATASETS[name].read())
