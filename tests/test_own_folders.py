"""A folder or a zip with a folder of texts or images for each class."""

import pytest

from explainers.data.files.assembly import assemble
from explainers.data.files.options import ReadOptions
from explainers.data.files.reading import read_path
from explainers.data.files.roles import assign_roles
from tests.own_files import load, swatches, zipped


@pytest.mark.parametrize("prefix", ["", "reviews/", "all/train/", "C:\\Users\\me\\"])
def test_class_folders_of_texts(prefix, tmp_path):
    files = {
        "Good/1.txt": "très bon".encode("cp1252"),
        "Good/more/2.TXT": "superb\r\nfilm".encode("utf-16"),
        "good/3.txt": b"fine",
        "bad/1.txt": b"awful",
        "bad/.DS_Store": b"\1\2",
        "README.txt": b"about these",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    from_folder = assemble(assign_roles(read_path(tmp_path, ReadOptions()), ReadOptions()))
    for dataset in (from_folder, load(zipped({prefix + n: c for n, c in files.items()}))):
        splits = (dataset.train, dataset.test)
        found = {pair for s in splits for pair in zip(s.instances, s.labels, strict=True)}
        assert found == {
            ("très bon", "Good"),
            ("superb\nfilm", "Good"),
            ("fine", "Good"),
            ("awful", "bad"),
        }
        assert "README.txt" in dataset.notes[0]


def test_class_folders_of_images():
    dataset = load(zipped(swatches(4) | {"red/broken.jpg": b"not an image"}))
    assert (dataset.kind, dataset.classes, len(dataset.rows)) == ("image", ("blue", "red"), 8)
    for image, label in zip(dataset.train.instances, dataset.train.labels, strict=True):
        assert image.mean(axis=(0, 1)).argmax() == {"red": 0, "blue": 2}[label]
    assert "Left out file red/broken.jpg, which cannot be read" in dataset.notes[0]
