"""The time and the memory of `sidelight batch` on IMDB, with LIME, Anchors and FRED."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import explainers as ex
from benchmarks.common import hardware, print_row

_COMMAND = (
    "-m explainers.cli batch --dataset imdb --method lime --method anchors --method fred "
    "--no-theory --no-reasons --include-training --jobs 2"
).split()
_MARKS = (100, 1000, 2500, 5000, 7500, 10_000)


def megabytes(process: psutil.Process) -> tuple[float, float]:
    """The resident memory of the command, and of its largest worker."""
    workers = [0]
    for child in process.children():
        with contextlib.suppress(psutil.Error):
            workers.append(child.memory_info().rss)
    return process.memory_info().rss / 1e6, max(workers) / 1e6


def watch(limit: int, out: Path) -> None:
    out.touch()
    start, done, peak = time.perf_counter(), 0, (0.0, 0.0)
    marks = [mark for mark in _MARKS if mark < limit]
    arguments = [sys.executable, *_COMMAND, "--limit", str(limit), "--out", str(out)]
    running = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def report(n: int) -> None:
        print_row(
            [f"{n:,}", f"{time.perf_counter() - start:.0f} s", *(f"{m:.0f} MB" for m in peak)]
        )

    with out.open("rb") as lines:
        while running.poll() is None:
            with contextlib.suppress(psutil.Error):
                own, worker = megabytes(running)
                peak = max(peak[0], own), max(peak[1], worker)
            done += lines.read().count(b"\n")
            if marks and done >= marks[0]:
                report(marks.pop(0))
            time.sleep(0.2)
        done += lines.read().count(b"\n")
    if running.returncode or done != limit:
        sys.exit(f"The batch ended with status {running.returncode}, after {done:,} lines.")
    report(limit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limit", nargs="?", type=int, default=1000)
    limit = parser.parse_args().limit
    ex.load_model("imdb")
    print(f"{hardware()}\n")
    print_row(["Reviews", "Since launch", "Peak: the command", "Peak: a worker"], header=True)
    with tempfile.TemporaryDirectory() as folder:
        watch(limit, Path(folder, "imdb.jsonl"))


if __name__ == "__main__":
    main()
