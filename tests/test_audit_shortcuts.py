"""An audit finds shortcuts in texts and images."""

import numpy as np
import pandas as pd
import pytest

import explainers as ex
from tests.audited import (
    critic,
    of_kind,
    reviews,
)


@pytest.mark.slow
@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.parametrize("mark", ["~", "zebra", "Sent from my phone", ""])
def test_a_mark_or_phrase_that_decides_is_a_shortcut(mark, has_labels):
    texts, labels = reviews(mark)
    audit = ex.audit(critic(mark), texts, label=labels if has_labels else None)
    assert [(each.kind, each.parts) for each in audit.findings] == (
        [("shortcut", (mark,))] if mark else []
    )
    for found in audit.findings:
        assert [bar.value for bar in found.bars] == [1, 0, 0]
        assert found.n_instances == sum(mark in text for text in texts)


def test_a_word_that_carries_the_meaning_is_only_remarked_on():
    texts, labels = reviews("excellent")
    audit = ex.audit(critic("excellent"), texts, label=labels)
    assert not audit.findings
    assert "“excellent”" in audit.remarks[0]


def test_a_shortcut_is_found_in_a_tables_text_and_for_a_number():
    texts, labels = reviews("~")
    rows = pd.DataFrame(
        {"review": texts, "price": np.arange(len(texts)) % 7, "stars": labels + 0.5}
    )

    def stars(rows):
        return critic("~")(rows["review"])[:, 1] + 2 * rows["review"].str.contains("~")

    audit = ex.audit(
        stars, rows, label="", task="regression", text_column="review", with_columns=True
    )
    assert [each.parts for each in audit.findings] == [("~",)]


def test_a_class_that_first_comes_up_during_the_audit_is_named():
    texts, labels = reviews("")
    named, calls = np.array(["sour", "sweet"])[labels], []

    def by_name(batch):
        calls.append(len(batch))
        said = np.array(["sour", "sweet", "unsure"])[critic("")(batch).argmax(axis=1)]
        return said if len(calls) == 1 else np.where([len(t) % 50 for t in batch], said, "unsure")

    accuracy = ex.audit(by_name, texts, label=named).performance[0]
    assert accuracy.value == np.mean([len(text) % 50 > 0 for text in texts]) < 1


def test_a_slice_of_texts_holds_its_texts():
    texts, labels = reviews("")
    texts = [f"{text} {'lol' if at % 8 == 0 else 'then'}" for at, text in enumerate(texts)]
    has_it = np.arange(len(texts)) % 8 == 0
    (found,) = of_kind(ex.audit(critic(""), texts, label=labels ^ has_it), "slice")
    assert found.parts == ("lol",)
    assert (found.holds(texts) == has_it).all()


@pytest.mark.slow
def test_the_cheating_image_model_is_caught_and_the_honest_one_is_not():
    found = ex.audit(ex.load_model("shapes", "watermark")).findings[0]
    assert (found.kind, found.parts) == ("shortcut", ("bottom right corner",))
    assert found.region == (0.75, 0.75, 1, 1)
    honest = ex.load_model("shapes", "honest")
    assert not any(ex.audit(honest, seed=seed).findings for seed in (0, 1, 2, 3, 8, 12))


def test_images_of_any_sizes_may_come_as_a_list_without_labels():
    random = np.random.default_rng(0)
    images = [random.integers(0, 200, (side, side, 3), np.uint8) for side in [32, 48] * 40]
    for image in images[::3]:
        image[: len(image) // 8, : len(image) // 8] = 255

    def by_corner(batch):
        return np.array([[0.1, 0.9] if image[0, 0, 0] == 255 else [0.9, 0.1] for image in batch])

    (found,) = ex.audit(by_corner, images).findings
    assert found.region[:2] == (0, 0)


def by_centre(batch):
    is_red = [image[14:18, 14:18, 0].mean() > image[14:18, 14:18, 2].mean() + 90 for image in batch]
    return np.where(np.array(is_red)[:, None], [0.1, 0.9], [0.9, 0.1])


@pytest.mark.parametrize("noise", [0, 60])
def test_a_subject_in_the_middle_is_no_shortcut(noise):
    random = np.random.default_rng(0)
    images = random.integers(0, 200, (120, 32, 32, 3), np.uint8)
    for at, image in enumerate(images):
        colour = [190, 0, 0] if at % 2 else [0, 0, 190]
        image[12:20, 12:20] = colour + random.integers(0, noise + 1, 3)
    audit = ex.audit(by_centre, list(images))
    assert not audit.findings
    assert "leans hard on the centre" in audit.remarks[0]


def test_a_stamp_in_the_middle_is_a_shortcut():
    images = np.random.default_rng(0).integers(0, 200, (120, 32, 32, 3), np.uint8)
    images[::2, 14:18, 14:18] = [255, 0, 0]
    (found,) = ex.audit(by_centre, list(images)).findings
    assert all(found.region[k] <= 0.5 <= found.region[k + 2] for k in (0, 1))


def test_a_stamp_is_named_by_its_own_class_though_its_absence_flips_more():
    images = np.random.default_rng(0).integers(0, 200, (240, 32, 32, 3), np.uint8)
    images[::2, 1:5, 1:5] = 255
    images[::2, 16, 16, 0] = images[::2, 16, 16, 0] % 70 + 125

    def by_both(batch):
        is_yes = [image[2, 2, 0] == 255 and image[16, 16, 0] > 120 for image in batch]
        return np.where(np.array(is_yes)[:, None], [0.1, 0.9], [0.9, 0.1])

    found = ex.audit(by_both, list(images)).findings[0]
    assert "of an image predicted “1”" in found.sentence
    assert found.region[:2] == (0, 0)
    assert found.bars[0].low < 0.4 < found.bars[0].high
