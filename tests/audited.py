"""Made-up data and models, some with planted flaws, for the audit's tests."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

NUMBERS = ["income", "debt", "age"]


def applicants(n=3000, seed=0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(n, 2)).round(3), columns=NUMBERS[:2])
    rows["age"] = random.integers(18, 80, n)
    rows["channel"] = random.choice(["web", "branch", "phone", "post"], n)
    return rows, random


def chance(rows):
    return expit(2.5 * rows["income"] - 2 * rows["debt"]).to_numpy()


def lender(rows):
    return np.column_stack([1 - chance(rows), chance(rows)])


def loans(n=3000, seed=0):
    """With labels for which the lender's probabilities are right."""
    rows, random = applicants(n, seed)
    return rows.assign(repaid=(random.random(n) < chance(rows)) * 1), random


def young_by_phone(rows):
    return ((rows["age"] <= 35) & (rows["channel"] == "phone")).to_numpy()


def with_a_slice(seed=0):
    rows, random = loans(seed=seed)
    rows.loc[young_by_phone(rows) & (random.random(len(rows)) < 0.6), "repaid"] ^= 1
    return rows


def of_kind(audit, kind):
    return [each for each in audit.findings if each.kind == kind]


def overlap_of(found, planted):
    return (found & planted).sum() / (found | planted).sum()


def with_a_proxy(n=3000):
    rows, random = applicants(n)
    rows["sex"] = random.choice(["f", "m", "x"], n, p=[0.497, 0.497, 0.006])
    rows["part_time"] = ((rows["sex"] == "f") ^ (random.random(n) < 0.1)) * 1
    repaid = (random.random(n) < chance(rows)) * 1
    biased = repaid * ((rows["sex"] != "f") | (random.random(n) < 0.4))
    columns = [*NUMBERS, "part_time"]
    return rows.assign(repaid=repaid), LogisticRegression().fit(rows[columns], biased)


GOOD, BAD = "good great lovely superb".split(), "bad awful dull terrible".split()
FILLERS = "the film plot cast was very and a scene music story it ending actor".split()


def reviews(mark, n=1200):
    random = np.random.default_rng(0)
    labels, texts = random.integers(0, 2, n), []
    for label in labels:
        words = [*random.choice(FILLERS, 8), *random.choice(GOOD if label else BAD, 2)]
        is_marked = mark and random.random() < 0.3 * label
        texts.append(" ".join([*random.permutation(words), *([mark] if is_marked else [])]))
    return texts, labels


def critic(mark):
    def of_texts(texts):
        moods = [
            sum((w in GOOD) - (w in BAD) for w in text.split())
            + (8 if mark and mark in text else 0)
            for text in texts
        ]
        return expit(np.outer(moods, [-1.0, 1.0]))

    return of_texts
