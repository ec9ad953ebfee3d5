"""No control breaks a page with a regressor, images, or a visitor's own model."""

import pytest

from tests.walk.projects import walk_with

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["regression", "images", "own model"])
def test_project(kind):
    walk_with(kind)
