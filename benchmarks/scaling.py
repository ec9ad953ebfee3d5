"""What ten times the words, samples or rows cost, in time and in peak memory."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from threadpoolctl import threadpool_limits

import explainers as ex
from benchmarks.common import hardware, peak_bytes, print_row, seconds
from explainers.methods import methods_for

Work = Callable[[], object]


def cost(work: Work) -> tuple[float, int]:
    return min(seconds(work) for _ in range(3)), peak_bytes(work)


def row(title: str, steps: Sequence[Work]) -> None:
    costs = [cost(work) for work in steps]
    growth = [f"×{b[0] / a[0]:.1f} / ×{b[1] / a[1]:.1f}" for a, b in pairwise(costs)]
    print_row([title, *growth, f"{costs[-1][0]:.2f} s / {costs[-1][1] / 1e6:.0f} MB"])


def main() -> None:
    print(f"Time / memory; {hardware()}\n")
    print_row(["Growing", "First step", "Second step", "At the largest"], header=True)
    model = ex.load_model("imdb")
    words = " ".join(model.dataset.test.instances[:60]).split()
    texts = [" ".join(words[:n]) for n in (50, 500, 5000)]
    for name, method in methods_for("text").items():
        explain = partial(ex.explain, model.pipeline, method=name)
        row(f"{method.title}: 50 to 5,000 words", [partial(explain, text) for text in texts])
    for name in ("lime", "fred", "shap"):
        explain = partial(ex.explain, model.pipeline, " ".join(words[:200]), name)
        steps = [partial(explain, n_samples=n) for n in (2000, 20_000, 200_000)]
        row(f"{methods_for('text')[name].title}: 2,000 to 200,000 samples", steps)
    model = ex.load_model("adult", "mlp")
    train, first = model.dataset.train.instances, model.dataset.test.instances[:1]
    tables = [train.sample(n, replace=True, random_state=0) for n in (3000, 30_000, 300_000)]
    compare = partial(ex.compare, model.pipeline, first)
    row("All four: 3,000 to 300,000 rows", [partial(compare, data=table) for table in tables])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
