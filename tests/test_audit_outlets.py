"""An audit in a terminal, in a notebook and in its files."""

import html
import pickle
import re
import shlex

import pytest
from click.testing import CliRunner

import explainers as ex
from explainers.cli import main
from explainers.core.errors import InputError, SettingsError
from explainers.project import Source, Workspace
from tests import audited, quarters

SECTIONS = [
    "Findings",
    "The data and its split",
    "Performance and calibration",
    "What the model relies on",
    "Worked instances",
    "How to repeat it",
]


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quarters")
    for name, content in quarters.files().items():
        (folder / name).write_bytes(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def flawed(folder):
    return ex.audit(ex.load_model(ex.load_dataset("loans.csv"), "this.skops"))


def run(*more):
    return CliRunner().invoke(main, ["audit", "--data", "loans.csv", *more])


def words(text):
    return " ".join(text.split())


def headings(report):
    return re.findall("<h2>(.*?)</h2>", report)


def test_the_report_has_every_section_and_needs_nothing_else(flawed, tmp_path):
    report = flawed.save(tmp_path / "audit.html").read_text(encoding="utf-8")
    assert headings(report) == SECTIONS
    assert html.escape(flawed.findings[0].sentence) in report
    assert flawed.performance[0].interval in report
    assert "could not be worked out" not in report
    assert not re.search(r"<script|<link|https?://|src=", report)
    assert len(report) < 150_000


def test_a_worked_instance_is_one_of_the_finding(flawed, tmp_path):
    report = flawed.save(tmp_path / "audit.html").read_text(encoding="utf-8")
    customer = re.search(r"From finding 1: (C-\d+)", report)[1]
    row = quarters.recent_loans().set_index("customer id").loc[customer]
    assert (row.age > 65, row.decision) == (True, "approved")
    assert re.search("predicts “refused”[^<]* The label is “approved”", report)


def test_a_saved_audit_is_reported_without_its_model(flawed, tmp_path):
    saved = ex.Audit.from_json(flawed.save(tmp_path / "audit.json").read_bytes())
    assert saved == flawed == pickle.loads(pickle.dumps(flawed))
    report = saved.save(tmp_path / "audit.html").read_text(encoding="utf-8")
    assert headings(report) == [*SECTIONS[:3], SECTIONS[-1]]
    with pytest.raises(InputError, match="no model"):
        saved.importance()


def test_it_draws_itself(flawed, tmp_path):
    assert re.fullmatch(
        r"<Audit of this\.skops: \d findings? in 1,200 rows \(slice.*\)>", repr(flawed)
    )
    assert html.escape(flawed.findings[0].sentence) in flawed._repr_html_()
    assert flawed.findings[0].bars[0].label in flawed.save(tmp_path / "a.svg").read_text("utf-8")
    assert flawed.importance().index[0] == "income"
    assert len(flawed.chart("age").data[0].x) == 1000
    with pytest.raises(SettingsError, match=r"\.html"):
        flawed.save(tmp_path / "audit.pdf")


def test_findings_fail_the_command_only_on_request(flawed, folder):
    result = run("--model", "this.skops")
    assert result.exit_code == 0
    assert flawed.findings[0].sentence in words(result.stdout)
    failed = run("--model", "this.skops", "--fail-on", "high", "--json", "--output", "out.json")
    assert failed.exit_code == 3
    assert ex.Audit.from_json(failed.stdout) == flawed
    assert ex.Audit.from_json((folder / "out.json").read_bytes()) == flawed


def test_a_sound_model_passes_and_is_told_what_was_looked_for():
    result = run("--model", "logistic", "--fail-on", "any", "--ignore", "income")
    assert result.exit_code == 0
    assert re.search("Nothing found.*Looked for", result.stdout, re.S)


def test_a_model_does_not_pass_an_audit_that_could_check_nothing():
    options = ["--model", "this.skops", "--no-label", "--fail-on", "any"]
    result = run(*options)
    assert result.exit_code == 2
    assert "No check could be run" in result.stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--output", "audit.pdf"], "End the name with .html"),
        (["--output", "missing/audit.html"], "there is no folder"),
        (["--group", "colour"], "colour"),
        (["--model", "tree", "--model", "forest", "--model", "mlp"], "two models at most"),
    ],
)
def test_an_error_has_a_status_of_its_own(more, cause):
    result = run("--fail-on", "any", *more)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("second", ["last.skops", "logistic"])
def test_the_reports_recipes_repeat_the_audit(second):
    models = {"model": "this.skops", "versus": (second,)}
    workspace, source = Workspace(), Source(data="loans.csv", groups=(quarters.SEX,), **models)
    project = workspace.open(source)
    found = project.audit(workspace.versus(source), "approved", seed=5)
    assert project.audit(workspace.versus(source), "approved", seed=5) is found
    assert project.audit(None, "approved", seed=5) is not found
    names = {}
    exec(found.origin.python, names)
    assert names["audit"] == found
    result = CliRunner().invoke(main, [*shlex.split(found.origin.command)[1:], "--json"])
    assert ex.Audit.from_json(result.stdout) == found


def test_a_second_model_of_ours_decides_at_the_same_threshold():
    project = Workspace().open(Source(data="loans.csv", model="tree", decision_threshold=0.2))
    assert project.with_other_model("logistic").model.threshold.value == 0.2


def test_a_capped_audits_report_asks_the_model_nothing(tmp_path):
    asked = []

    def model(rows):
        asked.append(len(rows))
        return rows.income > 3000

    found = ex.audit(model, quarters.recent_loans()[["age", "income"]], label="", max_calls=500)
    asked.clear()
    assert "calls were capped" in found.save(tmp_path / "audit.html").read_text(encoding="utf-8")
    assert not asked


def test_groups_have_their_figures_and_a_small_one_has_none():
    result = run("--model", "last.skops", "--group", quarters.SEX, "--target", "approved")
    table = quarters.recent_loans()
    women = table[table[quarters.SEX] == "female"]
    share = quarters.deserves(women).mean()
    assert re.search(rf"Rows +\d+ +{len(women)} +12\s+too small", result.stdout)
    assert re.search(rf"“approved” +[\d.]+% +{share:.1%} +–", result.stdout)
    assert re.search(r"  female\s[^+]*?income +−\d", result.stdout)
    assert f"The model is not given “{quarters.SEX}”." in result.stdout


def test_a_paid_models_report_costs_no_more_than_its_worked_instances(tmp_path):
    asked = []

    def model(rows):
        asked.append(len(rows))
        return (rows.income > 3000).tolist()

    rows = quarters.recent_loans(200)[["age", "income"]]
    found = ex.audit(ex.remote(model, batch_size=1000), rows, label="")
    asked.clear()
    report = found.save(tmp_path / "audit.html").read_text(encoding="utf-8")
    assert "since the model is slow" in report
    assert "The first test row" in report
    assert 0 < sum(asked) < 2000


@pytest.mark.slow
def test_a_note_on_the_model_stands_once_among_the_worked_instances(folder):
    ex.audit(audited.chance, audited.with_a_slice(), label="repaid").save("function.html")
    report = (folder / "function.html").read_text("utf-8")
    assert report.count('class="entry worked"') > 1
    assert report.count("one output is read as") == 1
