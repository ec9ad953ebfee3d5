"""From a user's CSV to its first explanation: time and memory against the number of rows."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import explainers as ex
from benchmarks.common import hardware, print_row, seconds
from scripts.browser import chromium
from scripts.server import running_app

SIZES = (25_000, 50_000, 100_000, 200_000)
TARGET_ROWS = 100_000
N_CARDS = 5


def table(n: int) -> pd.DataFrame:
    """An id, eight numbers, three categories, a date and the label."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(500, 200, (n, 8)).round(2), columns=list("abcdefgh"))
    rows.insert(0, "id", np.arange(n))
    for name, levels in {"city": 30, "plan": 4, "channel": 3}.items():
        rows[name] = [f"{name} {code}" for code in random.integers(0, levels, n)]
    rows["joined"] = np.datetime64("2015-01-01") + random.integers(0, 3650, n)
    score = rows["a"] - rows["b"] + 200 * (rows["plan"] == "plan 1") + random.normal(0, 100, n)
    return rows.assign(label=np.where(score > 0, "stays", "leaves"))


def texts(n: int) -> pd.DataFrame:
    """Pairs of film sentences that share a label."""
    train = ex.load_dataset("rotten-tomatoes").train
    sentences = pd.DataFrame({"text": train.instances, "label": train.labels}).groupby("label")
    first, second = (sentences.sample(n // 2, replace=True, random_state=seed) for seed in (0, 1))
    return first.assign(text=first["text"].to_numpy() + " " + second["text"].to_numpy())


def whole_command(path: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes of a new process with empty caches."""
    # A child's peak counts its parent's memory at the fork, so a small process stands between.
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    command = [sys.executable, "-m", "explainers.cli", "explain", "--data", str(path), "--json"]
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-c", watcher, *command],
            env=os.environ | {"SIDELIGHT_HOME": home},
            stderr=subprocess.DEVNULL,
        )
    unit = 1e6 if sys.platform == "darwin" else 1e3
    working, peak = map(float, output.split()[-2:])
    return time.perf_counter() - start, working, peak / unit


def in_the_browser(path: Path) -> float:
    """From choosing the file, on a new server, to every card of Compare."""
    with running_app() as address, chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{address}/your_data")
        page.wait_for_selector("input[type=file]", state="attached")
        start = time.perf_counter()
        page.set_input_files("input[type=file]", path)
        page.get_by_role("button", name="Explain a prediction").click()
        page.locator("[class*=st-key-card-] .verdict").nth(N_CARDS - 1).wait_for()
        return time.perf_counter() - start


def main() -> None:
    print(hardware())
    header = ["Data", "Rows", "File, MB", "Reading, s", "× pandas", "Command, s", "CPU, s"]
    print_row([*header, "Peak, MB", "Browser, s"], header=True)
    makers: dict[str, Callable[[int], pd.DataFrame]] = {"Table": table, "Texts": texts}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for title in sys.argv[1:] or makers:
            for n in SIZES:
                makers[title](n).to_csv(path, index=False)
                ours = seconds(partial(ex.load_dataset, path))
                ratio = ours / seconds(partial(pd.read_csv, path))
                total, working, peak = whole_command(path)
                browser = f"{in_the_browser(path):.1f}" if n == TARGET_ROWS else ""
                size = f"{path.stat().st_size / 1e6:.1f}"
                figures = [f"{ours:.1f}", f"{ratio:.0f}", f"{total:.1f}", f"{working:.1f}"]
                print_row([title, f"{n:,}", size, *figures, f"{peak:.0f}", browser])


if __name__ == "__main__":
    main()
