"""A few minutes' use of the product that reaches every dependency, with none of the testing tools.

`make lowest` and `make newest` run it. It fails if a dependency was never used, so a new one needs
a step here. The product is imported only inside the steps, where its imports are being watched.
"""

import argparse
import contextlib
import hashlib
import io
import json
import os
import shlex
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from scripts import postgres
from scripts.reach import dependencies, reaching
from scripts.server import running_app, unused_port, wait_until_listening

_TEXT = "a superb old film"
_BATCH = "batch --dataset wine --method lime --method shap --limit 2"


def sidelight(line: str) -> str:
    from explainers.cli import main

    output, notes = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(notes):
        status = main(shlex.split(line), standalone_mode=False)
    assert not status, (line, notes.getvalue())
    return output.getvalue()


def explain(options: str) -> Any:
    import explainers as ex

    comparison = ex.Comparison.from_json(sidelight(f"explain {options} --json"))
    assert comparison.explanations, options
    assert not comparison.failures, comparison.failures
    return comparison


def strongest(options: str, method: str = "shap") -> str:
    return first_part(explain(f"{options} --method {method}").explanations[method])


def first_part(found: Any) -> str:
    weights = [abs(weight) for weight in found.attribution.values]
    return str(found.parts[weights.index(max(weights))].label)


def people() -> Any:
    """Only the age decides the label."""
    import pandas as pd

    rows = [
        (i % 37, f"{i % 28 + 1} March 2024", ("Málaga", "Köln, Süd")[i % 2], int(i % 37 > 20))
        for i in range(200)
    ]
    return pd.DataFrame(rows, columns=["age", "joined", "town", "label"])


def write_reviews() -> None:
    lines = (
        f"a {word} {age} {thing} number {number},{label}"
        for word, label in (("superb", "positive"), ("dreadful", "negative"))
        for age in ("old", "new", "long")
        for thing in ("film", "play", "book")
        for number in range(8)
    )
    Path("reviews.csv").write_text("\n".join(["text,label", *lines]))


@contextlib.contextmanager
def answering(body: bytes) -> Iterator[str]:
    """Yields the address of a local server that gives this JSON for every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def texts() -> None:
    assert "LIME" in sidelight("explain --stem --html text.html --figures figures")
    assert list(Path("figures").glob("*.png"))
    explain("--units sentences --text 'A warm film. The ending is dull.' --method shap")
    explain("--text 'A warm film, worth 3.5 stars' --method shap")
    explain("--method anchors --set anchors.sampler=pos")


def images() -> None:
    explain("--dataset shapes --method lime")


def tables_in_each_format() -> None:
    import xlwt  # type: ignore[import-untyped]

    table = people()
    table.to_csv("people.csv", sep=";", encoding="cp1252", index=False)
    table.to_excel("people.xlsx", index=False)
    table.to_parquet("people.parquet")
    book = xlwt.Workbook()
    sheet = book.add_sheet("people")
    for row, cells in enumerate([table.columns, *table.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save("people.xls")
    for suffix in ("csv", "xlsx", "xls", "parquet"):
        assert strongest(f"--data people.{suffix} --model tree").startswith("age")
    explain("--data people.csv --model boosting --method counterfactual")
    explain("--dataset penguins")


def models_in_each_format() -> None:
    import joblib
    import skops.io
    from onnx import parser, save
    from sklearn.linear_model import LogisticRegression

    table = people().assign(height=lambda rows: rows.index % 5)[["age", "height", "label"]]
    table.to_csv("numbers.csv", index=False)
    model = LogisticRegression().fit(table[["age", "height"]], table.label)
    skops.io.dump(model, "model.skops")
    joblib.dump(model, "model.joblib")
    graph = """<ir_version: 8, opset_import: ["" : 17]>
        model (float[N, 2] rows) => (float[N, 2] probabilities)
        <float[2, 2] weights = {0, 1, 0, 0}, float[2] bias = {0, -20.5}> {
            scores = Gemm(rows, weights, bias)
            probabilities = Softmax(scores)
        }"""
    save(parser.parse_model(graph), "model.onnx")
    for name in ("model.skops", "model.joblib --trust", "model.onnx"):
        assert strongest(f"--data numbers.csv --model {name}").startswith("age")


def pretrained_networks() -> None:
    assert strongest(f"--data reviews.csv --model minilm --text '{_TEXT}'") == "superb"
    explain("--dataset photos --model resnet18 --method lime --set lime.n_samples=50")


def a_remote_model() -> None:
    import explainers as ex

    model = ex.remote(lambda texts: [0.9 - 0.8 * ("superb" not in t) for t in texts], cache="kept")
    assert first_part(ex.explain(model, _TEXT, "shap")) == "superb"


def a_download() -> None:
    from explainers.data.downloads import RemoteFile, fetch

    with answering(b"[]") as address:
        file = RemoteFile("empty.json", address, hashlib.sha256(b"[]").hexdigest())
        assert fetch(file).read_bytes() == b"[]"


def a_batch() -> None:
    line = f"{_BATCH} --jobs 2 --out batch.parquet --html batch.html"
    assert "holds 2 instances" in sidelight(line)


def a_study(name: str = "study.toml") -> None:
    import tomlkit

    from explainers.figures.study.qr_code import qr_code

    sidelight(f"study new {name}")
    design = tomlkit.parse(Path(name).read_text(encoding="utf-8")).unwrap()
    design["source"] = {"data": "reviews.csv"}
    design["conditions"] = {"methods": ["lime"], "controls": ["random"], "size": 2}
    design["items"] = {"trials": 4, "practice": 1, "examples": 2}
    design["texts"].pop("classes", None)
    Path(name).write_text(tomlkit.dumps(design), encoding="utf-8")
    sidelight(f"study build {name}")
    sidelight(f"study simulate {name} --participants 4")
    assert "4 simulated" in sidelight(f"study report {name} --simulated --out pilot.html")
    assert qr_code("http://127.0.0.1/")


def the_participants_server() -> None:
    from explainers.cli import main

    port = unused_port()
    line = ["study", "serve", str(Path("study.toml").absolute()), "--preview", "--port", str(port)]
    server = threading.Thread(target=main, args=[line], daemon=True)
    server.start()
    assert wait_until_listening(port, server.is_alive)
    urllib.request.urlopen(f"http://127.0.0.1:{port}").close()


def the_app() -> None:
    from streamlit.testing.v1 import AppTest

    from explainers.core.paths import app_folder

    with contextlib.chdir(app_folder()):
        app = AppTest.from_string("import app; app.main()", default_timeout=300).run()
    assert not app.exception, app.exception
    for page in sorted((app_folder() / "pages").glob("[!_]*.py")):
        assert not app.switch_page(str(page)).run().exception, (page.name, app.exception)
    with running_app() as address:
        urllib.request.urlopen(address).close()


def hugging_face_models() -> None:
    options = f"--model distilbert --text '{_TEXT}'"
    assert strongest(options) == strongest(options, "integrated_gradients") == "superb"
    explain(f"--data reviews.csv --text '{_TEXT}' --method l2x")


def an_endpoint() -> None:
    import explainers as ex

    reply = {"choices": [{"message": {"role": "assistant", "content": "yes"}}]}
    with answering(json.dumps(reply).encode()) as address:
        model = ex.prompted("any", "Is it good? {text}", ["no", "yes"], base_url=address)
        assert ex.explain(model, "good film", "shap").target == "yes"


def a_cluster() -> None:
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        line = f"{_BATCH} --out d.csv --scheduler {cluster.scheduler_address}"
        assert "holds 2 instances" in sidelight(line)


def a_study_in_postgres() -> None:
    with postgres.running_postgres() as url:
        os.environ["SIDELIGHT_DATABASE_URL"] = url
        a_study("shared.toml")
        del os.environ["SIDELIGHT_DATABASE_URL"]


def boosters() -> None:
    """These are no dependencies, but their trees are read from formats that may change."""
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    import explainers as ex

    rows = people()[["age", "town"]].astype({"town": "category"})
    labels = (rows.age > 10) ^ (rows.town == "Málaga")
    for model in (XGBClassifier(enable_categorical=True), LGBMClassifier(verbose=-1)):
        model.fit(rows, labels)
        assert ex.expected(model, rows[:1], "shap", data=rows, scale="score").basis == "formula"


_STEPS = (
    texts,
    images,
    tables_in_each_format,
    models_in_each_format,
    pretrained_networks,
    a_remote_model,
    a_download,
    a_batch,
    a_study,
    the_app,
    the_participants_server,
)
_STEPS_OF_EXTRAS = (hugging_face_models, an_endpoint, a_cluster, a_study_in_postgres)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", action="store_true", help="also use every extra")
    parser.add_argument("--boosters", action="store_true", help="also read XGBoost and LightGBM")
    options = parser.parse_args()
    # What a run without these options has not tried comes first.
    steps: list[Callable[[], None]] = [boosters] if options.boosters else []
    steps += [*_STEPS_OF_EXTRAS, *_STEPS] if options.extras else _STEPS
    wanted = dependencies(with_extras=options.extras)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), reaching(wanted):
        os.environ["SIDELIGHT_HOME"] = folder
        os.environ.pop("SIDELIGHT_DATABASE_URL", None)
        write_reviews()
        for step in steps:
            start = time.monotonic()
            step()
            print(f"{step.__name__}: {time.monotonic() - start:.0f} s", flush=True)
    print(f"All {len(wanted)} dependencies were used.")


if __name__ == "__main__":
    main()
