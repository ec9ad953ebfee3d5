"""How long a user waits: for theory, for the app to start, and for the Compare page."""

import argparse
import os
import tempfile
import time
from functools import partial
from statistics import median

from playwright.sync_api import Browser, Page, expect

import explainers as ex
from benchmarks.common import hardware, print_row, seconds
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.methods import methods_for
from scripts.browser import chromium, settle
from scripts.server import running_app

_REPEATS, _LAUNCHES = 10, 3
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def all_theory(model: object, text: str, scale: str) -> None:
    problem = make_problem(model, text)
    for name in methods_for("text"):
        given = {"n_samples": 5000} | ({} if name in ("anchors", "maire") else {"scale": scale})
        try:
            runner.expected(problem, name, given)
        except ex.NoTheory:
            continue


def report(name: str, times: list[float]) -> None:
    print_row([name, f"{median(times):.2f} s", f"{max(times):.2f} s"])


def long_reviews() -> list[int]:
    reviews = enumerate(ex.load_dataset("imdb").test.instances)
    return [index for index, text in reviews if index and 195 <= len(text.split()) <= 205][
        :_REPEATS
    ]


def library(models: list[str]) -> None:
    texts = [ex.load_dataset("imdb").test.instances[index] for index in long_reviews()]
    for name in models:
        model = ex.load_model("imdb", name)
        scale = "score" if name == "logistic-l2" else "probability"
        ex.compare(model, "Load spaCy, e.g. for 3.5.")
        times = [seconds(partial(all_theory, model, text, scale)) for text in texts]
        report(f"All theory for a 200-word review: {name}", times)


def next_review(page: Page) -> None:
    strip = page.locator("table.strip")
    before = strip.text_content() or ""
    page.get_by_role("button", name="Next").dispatch_event("click")
    page.wait_for_function(
        "before => (document.querySelector('table.strip')?.textContent ?? before) !== before",
        arg=before,
    )
    page.evaluate(_PAINTED)


def launch(browser: Browser, home: str) -> float:
    page, start = browser.new_page(), time.perf_counter()
    with running_app(environment=os.environ | {"SIDELIGHT_HOME": home}) as address:
        page.goto(address)
        page.wait_for_function("document.querySelector('.verdict')")
        page.evaluate(_PAINTED)
        waited = time.perf_counter() - start
        page.close()
    return waited


def launches(browser: Browser) -> None:
    first, later = [], []
    for _ in range(_LAUNCHES):
        with tempfile.TemporaryDirectory() as home:
            first.append(launch(browser, home))
            later.append(launch(browser, home))
    report("Launch to first explanation, on the very first run", first)
    report("Launch to first explanation, with caches", later)


def clicks(browser: Browser) -> None:
    ex.load_model("imdb")
    page = browser.new_page()
    with running_app() as address:
        times = []
        for index in long_reviews():
            page.goto(f"{address}/?dataset=imdb&index={index - 1}")
            expect(page.locator(".st-key-python code")).to_be_visible(timeout=120_000)
            settle(page)
            page.wait_for_timeout(1000)
            times.append(seconds(partial(next_review, page)))
        report("Compare, a new 200-word review, from the click to the last card's paint", times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["logistic", "logistic-l2", "forest", "mlp"])
    print(f"{hardware()}\n")
    print_row(["Wait", "Median", "Longest"], header=True)
    library(parser.parse_args().models)
    with chromium() as browser:
        launches(browser)
        clicks(browser)


if __name__ == "__main__":
    main()
