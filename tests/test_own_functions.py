"""A user's function is tried on their data as it will later be called."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import explainers as ex


def test_a_function_gets_images_of_one_size_from_a_set_of_several(tmp_path):
    for name, side in (("dark", 16), ("light", 24)):
        (tmp_path / name).mkdir()
        for n in range(6):
            shade = 20 + n + 200 * (name == "light")
            Image.new("RGB", (side + n, side), (shade,) * 3).save(tmp_path / name / f"{n}.png")

    def brightness(images):
        light = np.asarray(images).mean(axis=(1, 2, 3)) / 255
        return np.column_stack([1 - light, light])

    assert ex.load_model(tmp_path, brightness).accuracy == 1


def test_a_function_that_fails_on_texts_alone_is_told_of_the_other_columns(tmp_path):
    comments = [f"the box number {n} came late and a little broken" for n in range(40)]
    rows = pd.DataFrame({"comment": comments, "late": range(40), "label": ["a", "b"] * 20})
    rows.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ex.ExplainError, match="reads the other columns too"):
        ex.load_model(tmp_path / "a.csv", lambda rows: rows.late / 40)
