"""How long a user waits: for theory, for a very long text, and for the Compare page."""

import argparse
import time
import tracemalloc
from functools import partial
from statistics import median

from playwright.sync_api import Page, expect

import explainers as ex
from benchmarks.common import hardware, print_row, seconds
from explainers.api.text_case import TextCase
from explainers.methods import methods_for
from scripts.browser import chromium, settle
from scripts.server import running_app

_REPEATS = 10


def all_theory(model: object, text: str, scale: str) -> None:
    case = TextCase(model, text)
    for name in methods_for("text"):
        given = {"n_samples": 5000} | ({} if name in ("anchors", "maire") else {"scale": scale})
        try:
            case.expected(name, given)
        except ex.NoTheory:
            continue


def report(name: str, times: list[float]) -> None:
    print_row([name, f"{median(times):.2f} s", f"{max(times):.2f} s"])


def library(models: list[str]) -> None:
    reviews = ex.load_dataset("imdb").test.instances
    texts = [text for text in reviews if 195 <= len(text.split()) <= 205][:_REPEATS]
    for name in models:
        model = ex.load_model("imdb", name)
        scale = "score" if name == "logistic-l2" else "probability"
        ex.compare(model, "Load spaCy, e.g. for 3.5.")
        times = [seconds(partial(all_theory, model, text, scale)) for text in texts]
        report(f"All theory for a 200-word review: {name}", times)
    work = partial(
        ex.compare, ex.load_model("imdb"), " ".join(" ".join(reviews[:60]).split()[:5000])
    )
    times = [seconds(work) for _ in range(3)]
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    report(f"All methods and theory for 5,000 words ({peak:.0f} MB at most)", times)


def next_review(page: Page) -> None:
    strip = page.locator("table.strip")
    before = strip.text_content() or ""
    page.get_by_role("button", name="Next").dispatch_event("click")
    page.wait_for_function(
        "before => (document.querySelector('table.strip')?.textContent ?? before) !== before",
        arg=before,
    )


def app() -> None:
    with chromium() as browser:
        page = browser.new_page()
        launched = time.perf_counter()
        with running_app() as address:
            page.goto(address)
            page.wait_for_selector(".verdict")
            report("Launch to first explanation, model cached", [time.perf_counter() - launched])
            for dataset in ("rotten-tomatoes", "imdb"):
                page.goto(f"{address}/?dataset={dataset}")
                expect(page.locator("table.strip")).to_be_visible(timeout=120_000)
                times = []
                for _ in range(_REPEATS):
                    settle(page)
                    page.wait_for_timeout(1000)
                    times.append(seconds(partial(next_review, page)))
                report(f"Compare page, from Next to the last card: {dataset}", times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["logistic", "logistic-l2", "forest", "mlp"])
    print(f"{hardware()}\n")
    print_row(["Wait", "Median", "Longest"], header=True)
    library(parser.parse_args().models)
    ex.load_model("rotten-tomatoes")
    app()


if __name__ == "__main__":
    main()
