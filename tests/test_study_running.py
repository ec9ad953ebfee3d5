"""Changing a study while it is served, and the ids and links of recruiting services."""
# ruff: noqa: F811 (the fixtures are imported)

import json

import pytest

from explainers.study.errors import StudyError
from explainers.study.storage.participants import ParticipantRepository
from explainers.study.study import Study
from tests import studies
from tests.studies import Person, run
from tests.study_fixtures import make, postgres_url  # noqa: F401


def test_a_server_follows_a_save_and_a_build_but_not_an_unbuilt_edit(make):
    study = make()
    with study.service() as service:
        study = studies.saved(study, texts__consent="Saved text", codes__declined="NO")
        assert "Saved text" in Person(service).call("open")["html"]
        assert Person(service).call("decline")["code"] == "NO"
        study = studies.rewritten(study, "Saved text", "Built text")
        study = studies.rewritten(study, "trials = 4", "trials = 2")
        assert "Saved text" in Person(service).call("open")["html"]
        run("build", study.path)
        assert "Built text" in Person(service).call("open")["html"]
        Person(service).consent().finish()
    assert [row["phase"] for row in studies.sheet(study)].count("main") == 2


def test_hosting_is_followed_from_the_file_and_reaches_every_server(make):
    study = make()
    with study.service() as service, study.service() as other:
        person = Person(service).consent()
        study.path.write_text("half = written [", encoding="utf-8")
        assert Person(service).call("open")["stage"] == "consent"
        study = studies.rewritten(study, "open = true", "open = false")
        assert "is closed" in Person(service).call("consent")["html"]
        assert person.finish().screen["stage"] == "completed"
        study = studies.rewritten(study, "seed = 0", "seed = 1").set_open(True)
        # This server's file is gone, as if it ran on another machine.
        study.path.unlink()
        assert Person(other).call("open")["stage"] == "consent"


def test_a_server_moves_to_the_database_that_the_file_names(tmp_path):
    study = studies.built(tmp_path)
    with study.service() as service:
        study = studies.saved(study, hosting__database="sqlite:///other.sqlite")
        Person(service).consent()
    assert (study.n_enrolled(), (tmp_path / "other.sqlite").exists()) == (1, True)


def test_nobody_agrees_to_a_text_that_they_did_not_see_and_each_text_is_recorded(make):
    study = studies.saved(make(), texts__consent="First")
    with study.service() as service:
        early, leaves, reading = (
            Person(service).consent(),
            Person(service).consent(),
            Person(service),
        )
        old = reading.call("open")["version"]
        study = studies.saved(study, texts__consent="Second")
        again = reading.call("consent", version=old)
        assert (again["stage"], study.n_enrolled()) == ("consent", 2)
        assert "has just changed" in again["html"]
        assert "Second" in again["html"]
        assert reading.call("consent", version=again["version"])["stage"] == "step"
        leaves.call("withdraw")
        rows = studies.sheet(study, ".consent")
        assert [(r["participant"], r["consent_version"], r["consent_text"]) for r in rows] == [
            (early.record.pseudonym, "1", "First"),
            (reading.record.pseudonym, "2", "Second"),
        ]


def test_a_change_in_the_instant_before_enrolment_is_noticed(make, monkeypatch):
    study, enrol = make(), ParticipantRepository.enrol

    def interrupted(self, visitor):
        monkeypatch.setattr(ParticipantRepository, "enrol", enrol)
        studies.saved(study, texts__consent="Second")
        return enrol(self, visitor)

    with study.service() as service:
        person = Person(service)
        version = person.call("open")["version"]
        monkeypatch.setattr(ParticipantRepository, "enrol", interrupted)
        assert "Second" in person.call("consent", version=version)["html"]
    assert study.n_enrolled() == 0


def test_codes_and_links_are_corrected_after_enrolment_and_nothing_else_is(make):
    study = make()
    with study.service() as service:
        person = Person(service).consent().finish()
        study = studies.saved(
            study, codes__completed="RIGHT", links__completed="https://a.example/"
        )
        screen = person.call("open")
        assert (screen["code"], screen["link"]) == ("RIGHT", "https://a.example/")
        with pytest.raises(StudyError, match=r"You changed: words\.agree"):
            studies.saved(study, codes__completed="LOST", words={"agree": "Yes"})
        assert Study.open(study.path).design.codes.completed == person.call("open")["code"]
    assert len(studies.sheet(study)) == 6


@pytest.mark.parametrize(
    ("parameter", "sent", "link", "expected"),
    [
        ("id", "1234", "webstudy_credit.aspx?credit_token=4e&survey_code={id}", "survey_code=1234"),
        ("participant", "R_1a+b@c", "jfe/form/SV_1?id={id}", "id=R_1a%2Bb%40c"),
        ("workerId", "AZ3456EXAMPLE", "{id}/{id}", "AZ3456EXAMPLE/AZ3456EXAMPLE"),
    ],
    ids=["SONA", "Qualtrics", "MTurk"],
)
def test_a_services_id_comes_back_in_the_link_and_the_export(
    tmp_path, parameter, sent, link, expected
):
    links = dict.fromkeys(("completed", "declined", "withdrawn"), f"https://a.example/{link}")
    hosting = {"id_parameter": parameter, "require_id": True}
    study = studies.built(tmp_path, links=links, codes={}, hosting=hosting)
    with study.service() as service:
        person = Person(service, **{parameter: sent, "other": "unwanted"})
        assert person.call("decline")["link"].endswith(expected)
        assert person.consent().finish().screen["link"].endswith(expected)
        (row,) = studies.sheet(study, ".recruitment")
        assert list(row.values()) == [
            person.record.pseudonym,
            "completed",
            row["failed_checks"],
            sent,
        ]
        assert sent not in json.dumps([studies.sheet(study, p) for p in ("", ".participants")])
        assert person.call("withdraw")["link"].endswith(expected)
        assert (
            "letters, digits"
            in Person(service, **{parameter: "%SURVEY_CODE%"}).call("open")["html"]
        )


def test_without_an_id_the_link_gets_the_pseudonym(tmp_path):
    with studies.built(
        tmp_path, links={"completed": "https://a.example/{id}"}
    ).service() as service:
        person = Person(service).consent().finish()
        assert person.screen["link"] == f"https://a.example/{person.record.pseudonym}"


def test_a_new_prolific_session_goes_on_if_unfinished_and_gets_no_second_code(make):
    study = make(hosting__places=1)
    with study.service() as service:
        one, two, three = (Person(service, PROLIFIC_PID="abc", SESSION_ID=s) for s in "123")
        screen = one.consent().answer()
        assert two.call("open") == screen == one.call("open")
        while two.screen["stage"] == "step":
            two.answer()
        assert two.call("open")["code"] == one.call("open")["code"] == study.design.codes.completed
        assert "already taken part" in three.call("open")["html"]
    (row,) = studies.sheet(study, ".recruitment")
    assert (row["SESSION_ID"], row["earlier_session_ids"]) == ("2", "1")
