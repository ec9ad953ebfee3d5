"""Makes the pictures of the README and the manual."""

from typing import Literal

from explainers.core.paths import app_folder
from scripts.browser import chromium, settle
from scripts.server import running_app

SHOTS: dict[str, tuple[str, Literal["light", "dark"], int]] = {
    "compare": ("", "light", 1040),
    "photo": ("?dataset=photos", "light", 1240),
    "lesson": ("lessons?lesson=the-vanishing-word&step=3", "light", 620),
    "theory": ("theory?method=anchors&index=2", "dark", 920),
}


def main() -> None:
    with running_app() as address, chromium() as browser:
        for name, (path, scheme, height) in SHOTS.items():
            page = browser.new_page(viewport={"width": 1280, "height": height}, color_scheme=scheme)
            page.goto(f"{address}/{path}")
            settle(page)
            page.wait_for_timeout(3000)
            page.screenshot(path=app_folder() / "assets" / "pictures" / f"{name}.png")


if __name__ == "__main__":
    main()
