"""Running a batch: resume its file, explain the missing instances, and fill the leaderboard."""

import gc
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from explainers.core.errors import InputError
from explainers.core.parallel import WorkerError
from explainers.core.writing import naming_write_errors, replacing
from explainers.evaluation.leaderboard import Leaderboard
from explainers.experiments.batch import journal
from explainers.experiments.batch.job import Job
from explainers.experiments.batch.record import Layout, Record, columns
from explainers.experiments.batch.tables import WRITERS
from explainers.project import Project

_JSON_LINES = (".jsonl", ".ndjson")


def journal_of(out: Path) -> Path:
    """The JSON Lines file that a batch resumes from. A CSV or Parquet output has one beside it."""
    suffix = out.suffix.lower()
    if suffix in _JSON_LINES:
        return out
    if suffix not in WRITERS:
        raise InputError(f"The output must end in .jsonl, .csv or .parquet, unlike {out.name}.")
    beside = out.with_name(f"{out.name}.jsonl")
    if out.exists() and out.stat().st_size and not beside.exists():
        raise InputError(
            f"{out} exists, and cannot be resumed without {beside.name}. It was left as it is."
        )
    return beside


def run(
    project: Project,
    job: Job,
    indices: Sequence[int],
    out: Path,
    report: Callable[[int, int], object] = lambda done, to_do: None,
    *,
    limit: int | None = None,
    layout: Layout = "method",
    jobs: int = 1,
    scheduler: str | None = None,
) -> Leaderboard:
    """Explain those of the instances, up to `limit`, that `out` does not hold yet.

    `report` is told how many of them are done, and how many there are. Another version's file is
    only read, and it is an error if it has fewer than `limit`.
    """
    from threadpoolctl import threadpool_limits

    board, path = Leaderboard(job.methods), journal_of(out)
    with naming_write_errors(out), ExitStack() as stack:
        # Reading lines sets off many collections, which need not walk the model and its data.
        gc.freeze()
        stack.callback(gc.unfreeze)
        lines = stack.enter_context(journal.opened(path, job.recipe, project.dataset))
        done = set()
        for record in lines.replay():
            record.add_to(board)
            done.add(record.index)
        missing = [index for index in indices[:limit] if index not in done]
        if lines.other_version and len(done) >= min(limit or 0, len(indices)):
            missing = []
        if missing:
            lines.check_extendable()
        write = None
        if path != out:
            file = stack.enter_context(replacing(out, is_locked=True))
            write = stack.enter_context(
                WRITERS[out.suffix.lower()](file, columns(project.dataset.names_of(0), layout))
            )
            for record in lines.replay():
                # An earlier version may not have known all the ids.
                named = replace(record, names=project.dataset.names_of(record.index))
                write(named.rows(layout))

        report(0, len(missing))
        # As in a worker, the model has one thread, so that timings are alike whatever the jobs.
        stack.enter_context(threadpool_limits(1))
        results = project.map(job.line, missing, jobs=jobs, scheduler=scheduler)
        try:
            for n, line in enumerate(stack.enter_context(closing(results)), start=1):
                lines.append(line)
                record = Record.from_line(line)
                record.add_to(board)
                if write:
                    write(record.rows(layout))
                report(n, len(missing))
        except WorkerError as error:
            raise WorkerError(f"{error} Run the same command again to resume.") from error
        except KeyboardInterrupt:
            # Closing without an error keeps the table of the instances that are done.
            stack.close()
            raise
    return board
