"""A network gets its pixels as the labels show that it wants them, or the user is asked."""

import numpy as np
import pytest
from click.testing import CliRunner

import explainers as ex
from explainers.auditing.preparing import attached_beside
from explainers.cli import main
from explainers.core.errors import SettingsError
from explainers.project import Source, Upload, Workspace, saved
from tests.own_files import load, swatches, zipped
from tests.own_models import colour_graph

PICTURES = zipped(swatches())
RED_OVER_100 = colour_graph([[0, 1], [0, 0], [0, 0]], [0, -100])
# It is right under every scaling, but with other scores.
MORE_RED_THAN_BLUE = colour_graph([[0, 1], [0, 0], [1, 0]], [0, 0])


@pytest.fixture
def attached(tmp_path):
    def attach(graph, pictures=PICTURES, **keywords):
        (tmp_path / "m.onnx").write_bytes(graph)
        return ex.load_model(load(pictures, "p.zip"), tmp_path / "m.onnx", **keywords)

    return attach


def test_the_labels_decide_where_only_one_scaling_fits_them(attached):
    model = attached(RED_OVER_100)
    assert (model.accuracy, model.classes) == (1, ("blue", "red"))
    assert "from 0 to 255, which fits the labels best" in model.notes[0]


def test_a_tie_is_asked_about(attached):
    with pytest.raises(ex.MismatchError, match=r"could as well be .*\(--pixel-scaling\)"):
        attached(MORE_RED_THAN_BLUE)


def test_without_labels_it_is_asked_about_unless_it_makes_no_difference(attached):
    loose = zipped({path.replace("/", ""): file for path, file in swatches().items()})
    with pytest.raises(ex.MismatchError, match="does not say how to scale"):
        attached(RED_OVER_100, loose)
    assert not attached(colour_graph(np.zeros((3, 2)), [0, 3]), loose).notes


@pytest.mark.parametrize(
    ("scaling", "blue", "red"),
    [
        ("0-to-1", 0.2, 0.8),
        ("imagenet", (0.2 - 0.406) / 0.225, (0.8 - 0.485) / 0.229),
        ("minus-1-to-1", -0.6, 0.6),
        ("0-to-255", 51, 204),
    ],
)
def test_a_named_scaling_is_used(attached, scaling, blue, red):
    model = attached(colour_graph([[0, 1], [0, 0], [1, 0]], [5, 5]), pixel_scaling=scaling)
    picture = np.full((32, 32, 3), (204, 0, 51), dtype=np.uint8)
    assert model([picture])[0] == pytest.approx([5 + blue, 5 + red], rel=1e-4)


def test_a_scaling_is_never_dropped_in_silence(attached):
    with pytest.raises(SettingsError, match="imagenet"):
        attached(RED_OVER_100, pixel_scaling="image-net")
    for other in ("logistic", lambda images: [0.5] * len(images)):
        with pytest.raises(SettingsError, match="is for an ONNX graph"):
            ex.load_model(load(PICTURES, "p.zip"), other, pixel_scaling="imagenet")


def test_a_named_scaling_that_the_labels_refute_is_asked_about(attached):
    with pytest.raises(
        ex.MismatchError, match=r"right on 50% .* 100% if they are scaled from 0 to 255"
    ):
        attached(RED_OVER_100, pixel_scaling="0-to-1")


def test_a_second_graph_gets_its_own_scaling_if_the_labels_refute_the_firsts():
    first, second = Upload("a.onnx", MORE_RED_THAN_BLUE), Upload("b.onnx", RED_OVER_100)
    data = Upload("p.zip", PICTURES)
    source = Source(data=data, model=first, versus=(second,), pixel_scaling="0-to-1")
    assert [each.model.accuracy for each in Workspace().open_each(source)] == [1, 1]


def test_in_an_audit_a_second_graph_that_shares_the_scaling_keeps_its_own_order(attached, tmp_path):
    options = {"classes": ["blue", "red"], "pixel_scaling": "0-to-1"}
    first = attached(MORE_RED_THAN_BLUE, **options)
    (other := tmp_path / "other.onnx").write_bytes(colour_graph([[1, 0], [0, 0], [0, 1]], [0, 0]))
    second = attached_beside(first, other, first.dataset, None, options)
    assert (second.classes, second.accuracy) == (("red", "blue"), 1)


@pytest.mark.slow
def test_a_torch_module_gets_its_scaling_in_its_gradients_too():
    torch = pytest.importorskip("torch")
    head = torch.nn.Linear(3, 2)
    head.weight.data, head.bias.data = (
        torch.tensor([[0.0, 0, 0], [1, 0, 0]]),
        torch.tensor([0.0, -100]),
    )
    module = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), head)
    model = ex.load_model(load(PICTURES, "p.zip"), module)
    picture = np.full((32, 32, 3), (228, 0, 0), dtype=np.uint8)
    assert (model.accuracy, model([picture])[0, 1]) == (1, pytest.approx(128))
    found = ex.explain(model, picture, "integrated_gradients", fill="0,0,0", scale="score")
    assert sum(found.attribution.values) == pytest.approx(228, rel=1e-3)


def test_a_saved_project_keeps_it_and_a_second_graph_shares_it():
    first, second = (Upload(name, MORE_RED_THAN_BLUE) for name in ("a.onnx", "b.onnx"))
    data = Upload("p.zip", PICTURES)
    source = Source(data=data, model=first, versus=(second, "logistic"), pixel_scaling="imagenet")
    again = saved.unpacked(Source(data=Upload("p.sidelight", saved.written(Workspace(), source))))
    scalings = [each.source.pixel_scaling for each in Workspace().open_each(again)]
    assert scalings == ["imagenet", "imagenet", None]


@pytest.mark.parametrize("name", ["red/3.png", "3.png"])
def test_the_command_takes_the_scaling_and_finds_a_picture_by_its_path(tmp_path, name):
    (tmp_path / "p.zip").write_bytes(zipped({f"all/{path}": f for path, f in swatches().items()}))
    (tmp_path / "m.onnx").write_bytes(MORE_RED_THAN_BLUE)
    files = ["--data", str(tmp_path / "p.zip"), "--model", str(tmp_path / "m.onnx")]
    options = ["--pixel-scaling", "imagenet", "--id", name, "--method", "shap", "--segments", "4"]
    result = CliRunner().invoke(main, ["explain", *files, *options])
    assert result.exit_code == (0 if "/" in name else 2)
    assert ("all/red/3.png" if "/" in name else "all/blue/3.png and all/red/3.png") in result.output
