import socket

import pytest
from click.testing import CliRunner

import explainers as ex
from explainers.cli import main
from explainers.experiments.papers import EXPERIMENTS
from explainers.experiments.papers.protocol import RunOptions
from explainers.project.account import account_of
from tests.toys import Recording

MARKUP = "<b>cheap</b> at $5 *or* $6 :red[x] [bold]y[/bold]"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), env={"COLUMNS": "200"})


def test_explain_prints_each_method_beside_its_theory():
    result = run("explain", "--instance", 844)
    assert result.exit_code == 0
    for shown in (
        "hardly a masterpiece",
        "test accuracy 76",
        "Anchor: “masterpiece” and “best”",
        "◆ Theory: “masterpiece”",
        "Matches theory",
        "Counterfactual",
    ):
        assert shown in result.stdout


def test_the_answer_comes_before_the_cards_and_why_they_differ_after(films):
    printed = " ".join(run("explain", "--index", 3).stdout.split())
    why = ex.why(films, ex.compare(films, films.dataset.test.instances[3]))
    order = ["Class “", *why.sentences, "Model logistic", "Why they differ", *why.differences]
    places = [printed.index(each) for each in order]
    assert places == sorted(places)
    assert printed.endswith(why.differences[-1])


@pytest.mark.parametrize(
    "broken", ["answer.answer", "disagreements.with_sentences", "evidence.part_index"]
)
def test_a_failure_to_say_why_loses_no_card(broken, monkeypatch, tmp_path):
    monkeypatch.setattr(f"explainers.answers.{broken}", lambda _: 1 / 0)
    result = run("explain", "--method", "shap", "--html", tmp_path / "a.html")
    assert result.exit_code == 0
    for shown in (result.stdout, (tmp_path / "a.html").read_text()):
        assert "could not be worked out. ZeroDivisionError" in shown
        assert "Matches theory" in shown


@pytest.mark.parametrize(("cap", "most"), [(None, 1), (40, 40)])
def test_the_answer_asks_a_slow_model_only_what_is_allowed(cap, most, films, monkeypatch):
    monkeypatch.setattr("explainers.models.base.Model.slow", True)
    model = Recording(films)
    comparison = ex.compare(model, "a warm , witty film with a dull ending", ["lime", "shap"])
    model.texts.clear()
    assert len(account_of(model, comparison, cap).answer) >= 2
    assert len(model.texts) <= most


def test_json_is_alone_on_standard_output_and_equals_the_library(films):
    result = run(
        "explain",
        "--index",
        3,
        "--method",
        "lime",
        "--seed",
        4,
        "--set",
        "lime.bandwidth=inf",
        "--json",
    )
    known = ex.compare(
        films,
        films.dataset.test.instances[3],
        ["lime"],
        seed=4,
        settings={"lime": {"bandwidth": float("inf")}},
    )
    assert ex.Comparison.from_json(result.stdout) == known


def test_users_text_stays_text_in_the_terminal_and_in_html(tmp_path):
    result = run(
        "explain",
        "--model",
        "cheap or x",
        "--text",
        f"{MARKUP} \x1b[2J",
        "--html",
        tmp_path / "a.html",
    )
    assert MARKUP in result.stdout
    assert "\x1b" not in result.stdout
    page = (tmp_path / "a.html").read_text()
    assert "&lt;b&gt;cheap&lt;/b&gt; at $5 *or* $6 :red[x]" in page
    assert "<b>cheap" not in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["explain", "--dataset", "imbd"], "Did you mean 'imdb'"),
        (["explain", "--index", -1], "numbered from 0 to 2131"),
        (["explain", "--index", 1, "--text", "a"], "not both"),
        (["explain", "--text", "...", "--json"], "no words to explain"),
        (["explain", "--model", "good and"], "^"),
        (["explain", "--set", "bandwidth=1"], "METHOD.NAME=VALUE"),
        (["explain", "--set", "lime.ridge=-1"], "ridge must be"),
        (["explain", "--method", "anchors", "--target", "positive"], "only the predicted class"),
        (["explain", "--html", "no/such/folder/a.html"], "no folder"),
        (["--allow-host", "https://app.example.org"], "takes a host name"),
        (["reproduce", "jacard"], "Did you mean 'jaccard'"),
    ],
)
def test_an_expected_failure_is_one_message_and_status_2(arguments, cause):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ([], ["127.0.0.1", "localhost", "::1"]),
        (["--allow-host", "app.example.org"], ["127.0.0.1", "localhost", "::1", "app.example.org"]),
        (["--host", "0.0.0.0"], ["*"]),
    ],
)
def test_the_app_answers_to_the_hosts_that_are_allowed(monkeypatch, arguments, names):
    given = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda words, **_: given.extend(words))
    monkeypatch.setattr("explainers.cli.launch.free_port", lambda host, port: 8501)
    assert run(*arguments).exit_code == 0
    assert [word.partition("=")[2] for word in given if "allowedHosts" in word] == names


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("--port", taken.getsockname()[1], "--no-browser")
    assert result.exit_code == 2
    assert "cannot listen on 127.0.0.1" in result.stderr


def test_reproduce_prints_ours_beside_theirs_and_writes_a_report(tmp_path):
    result = run("reproduce", "lime-tree", "--runs", 5, "--html", tmp_path / "report.html")
    food = next(line for line in result.stdout.splitlines() if line.startswith("food ")).split()
    assert float(food[1]) == 0.549 == pytest.approx(float(food[2]), abs=0.02)
    assert "Plotly.newPlot" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_the_breakpoint_table():
    rows = EXPERIMENTS["breakpoint"](RunOptions(runs=5)).rows
    assert [(row[2], row[3], row[5]) for row in rows] == [
        ("good, very", "not run", "0"),
        ("good, very", "28", "0"),
        ("good", "91", "100"),
    ]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("lime-linear", "1.307"),
        ("lime-bandwidth", "−0.314"),
        ("l-index", "Yelp"),
        ("jaccard", "0.69 ± 0.2"),
    ],
)
@pytest.mark.slow
def test_experiments_on_real_data_run_in_small(downloaded_data, name, cell):
    section = EXPERIMENTS[name](RunOptions(documents=2, runs=1))
    assert all(len(row) == len(section.header) for row in section.rows)
    assert any(cell in row for row in section.rows)


def test_explain_prints_a_tables_rules():
    result = run("explain", "--dataset", "penguins", "--model", "tree", "--index", 1)
    for shown in ("island = ", "Rule: “", "The rule to beat", "SHAP"):
        assert shown in result.stdout
    assert "is a table" in run("explain", "--dataset", "wine", "--text", "red").stderr


@pytest.mark.parametrize(
    ("name", "cell"),
    [("approximation", "0.0015"), ("tree", "Abalone"), ("curves", "0.51 / 0.68 / 0.82")],
)
@pytest.mark.slow
def test_maires_experiments_run_in_small(downloaded_data, name, cell):
    section = EXPERIMENTS[f"maire-{name}"](RunOptions(documents=1, runs=1, rows=2))
    assert all(len(row) == len(section.header) for row in section.rows)
    assert any(cell in row for row in section.rows)
