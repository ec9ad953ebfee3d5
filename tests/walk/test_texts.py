"""No control breaks a page on texts. The walks are in several files, so that they run at once."""

import pytest

from tests.walk.projects import walk_with

pytestmark = pytest.mark.slow


def test_text():
    walk_with("text", every_option_on=["Compare", "Theory", "Lessons"])


@pytest.mark.parametrize("kind", ["sentences", "text with columns"])
def test_other_texts(kind):
    walk_with(kind)
