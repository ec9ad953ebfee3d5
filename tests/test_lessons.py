"""What each lesson says in words, asked of the engine. The figures in its prose are computed."""

import itertools
import re
import shlex
import subprocess

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.errors import DataError
from explainers.data.images import WATERMARK_BOX
from explainers.figures import glossary
from explainers.figures.markup import plain_text, small
from explainers.lessons import cheats, checking, lime, questions, removal, seedlings, self_test
from explainers.lessons.facts import with_facts
from explainers.lessons.script import Aside, Exhibit, Question, for_page, lesson_files, read_lesson
from explainers.maskers.boxes import Box, Interval
from explainers.methods import regression
from pages.widgets.lessons.exhibits import EXHIBITS

LESSONS = {name: read_lesson(file) for name, file in lesson_files().items()}


def right_answers(name):
    asked = (b for step in LESSONS[name].steps for b in step.blocks if isinstance(b, Question))
    return [option.text for question in asked for option in question.options if option.is_right]


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_has_a_guess_an_exhibit_a_check_and_notes_and_all_its_figures_exist(name):
    lesson, source = LESSONS[name], lesson_files()[name].read_text()
    blocks = [block for step in lesson.steps for block in step.blocks]
    assert (lesson.steps[0].is_guess, lesson.steps[-1].title) == (True, "Check")
    assert lesson.idea
    assert lesson.notes
    assert {b.name for b in blocks if isinstance(b, Exhibit)} & set(EXHIBITS)
    assert all(b.name in EXHIBITS for b in blocks if isinstance(b, Exhibit))
    assert all(o.feedback for b in blocks if isinstance(b, Question) for o in b.options)
    assert re.findall(r"\{\{.*?\}\}", with_facts(source)) == ["{{guess}}"]


def test_friday_alone_changes_the_models_mind_and_lime_finds_it():
    words = lime.REVIEW.split()
    flips = [word for at, word in enumerate(words) if lime.output_without([at]) < 0.5]
    assert flips == ["Friday"]
    assert right_answers("be-the-explainer")[0] == "“Friday”"
    assert lime.output_without([words.index("soup")]) > lime.output_without([])
    assert np.argmax(lime.fit(1000).attribution.values) == words.index("Friday")


def test_the_samples_shown_are_those_that_lime_fits():
    shown = lime.samples(30, 0.25)
    by_hand = regression.fit(shown.masks, shown.outputs, shown.weights, ridge=1.0)
    assert by_hand.values.tolist() == pytest.approx(lime.fit(30).attribution.values)
    assert np.array_equal(lime.samples(lime.SHOWN_SAMPLES, 0.25).masks, shown.masks[:7])


def test_a_hundred_times_the_samples_give_a_tenth_of_the_noise_around_theory():
    assert (lime.FEW, lime.MANY) == (100, 10_000)
    assert 8 < lime.spread(lime.FEW) / lime.spread(lime.MANY) < 12.5
    assert right_answers("run-it-again")[0] == "About 10 times"
    limit = lime.limit_of_runs().attribution.values
    assert lime.runs(lime.MANY).mean(axis=0) == pytest.approx(limit, abs=0.004)
    assert 0.25 < (lime.runs(lime.FEW)[:, 0] > 0).mean() < 0.75


def test_the_bandwidth_flips_the_sign_of_bad():
    flip = float(lime.locality_facts()["flip"])
    weights = [
        lime.weight_of("bad", lime.limit_at(b)) for b in (0.1, flip - 0.01, flip + 0.01, 1.0)
    ]
    assert np.sign(weights).tolist() == [1, 1, -1, -1]
    assert abs(lime.weight_of("but", lime.limit_at(0.1))) > 0.05


def test_enough_needed_and_credited_differ():
    mixed, every, either = map(questions.answers, questions.RULES)
    assert set(mixed["anchors"].rule.conditions) in ({"fresh", "tasty"}, {"fresh", "cheap"})
    assert mixed["fred"].removal.parts == (0,)
    assert mixed["shap"].attribution.values == pytest.approx([2 / 3, 1 / 6, 1 / 6, 0])
    assert (len(every["anchors"].rule.parts), len(every["fred"].removal.parts)) == (3, 1)
    assert either["anchors"].rule.conditions == ("fresh",)


def test_very_vanishes_at_five_copies_and_at_seven_under_a_stricter_threshold():
    for copies in range(1, 8):
        assert ("very" in questions.on_tea("anchors", copies).rule.conditions) == (copies < 5)
        assert questions.precision_of_good(copies) == 1 - 0.5**copies
        strict = runner.explain(
            make_problem("very and good", questions.tea(copies)), "anchors", {"threshold": 0.99}
        )
        assert ("very" in strict.rule.conditions) == (
            copies < int(questions.copies_facts()["strict"])
        )
    assert right_answers("the-vanishing-word")[0] == "Only “good”"
    assert lime.weight_of("very", questions.on_tea("lime", 5)) > 0.5


def test_width_costs_precision_and_quartiles_cost_coverage():
    maire, quartiles, finer = map(seedlings.found_by, seedlings.SEARCHES)
    wide = seedlings.drawn(seedlings.FIRST_BOX)
    assert all(rule.met for rule in (maire, quartiles, finer))
    assert quartiles.coverage < finer.coverage < maire.coverage < wide.coverage
    assert not wide.met
    # Whatever the search finds, moving any edge out to the next cut misses the threshold.
    found = {condition.column: (condition.low, condition.high) for condition in quartiles.box}
    ends = [found[name] for name in seedlings.RANGES]
    for column, (least, most) in enumerate(seedlings.RANGES.values()):
        low, high = ends[column]
        assert (low, high) == pytest.approx((most / 4, 3 * most / 4), rel=0.05)
        for grown in ((least, high), (low, most)):
            assert not seedlings.drawn((*ends[:column], grown, *ends[column + 1 :])).met


def test_maires_box_can_be_beaten_and_tuning_flatters_more_often_than_not():
    edges = itertools.product(range(9, 14), range(35, 40), range(14, 24, 2), range(74, 84, 2))
    tried = [Box((Interval(0, *ends[:2]), Interval(1, *ends[2:]))) for ends in edges]

    def figures(box, rows, same_class):
        inside = box.holds(rows.T)
        return same_class[inside].mean() >= seedlings.THRESHOLD, inside.mean()

    def sown(seed, n):
        rows = np.random.default_rng(seed).random((n, 2)) * [40, 100]
        problem = seedlings.seedling_problem()
        return rows, problem.evaluate_rows(rows)[0] == problem.output.predicted

    shown = seedlings.seedling_problem().masker.row.table.unseen, seedlings.same_class()
    assert max(figures(box, *shown) for box in tried) > (True, seedlings.found_by("MAIRE").coverage)
    fresh, classes = sown(100, 100_000), [sown(seed, 800) for seed in range(20)]
    winners = [max(tried, key=lambda box: figures(box, *seen)) for seen in classes]
    assert sum(figures(box, *fresh)[0] for box in winners) < 10


def test_the_fill_and_the_replacement_are_part_of_the_answer():
    mean, blur, grey = (removal.filled(fill).shape_weight for fill in ("mean", "blur", "grey"))
    assert abs(mean) < 0.05 < blur < 0.9 < grey
    anchors = [removal.replaced(name)[0].rule.conditions for name in removal.STAND_INS]
    assert anchors == [("good",), (), ("good",)]
    for found, inside, _ in map(removal.replaced, removal.STAND_INS):
        assert inside
        assert all(set(found.rule.conditions) <= set(text.split()) for text in inside)


def test_all_three_add_up_and_only_the_stale_one_is_wrong():
    found = list(map(checking.claimed, checking.NAMES))
    assert np.ptp([sum(each.attribution.values) for each in found]) < 1e-9
    strongest = [each.parts[np.argmax(each.attribution.values)].label for each in found]
    assert strongest == ["late payments", "debt", "debt"]
    verdicts = [checking.checked(name).verdict for name in checking.NAMES]
    assert [each.status for each in verdicts] == ["differs", "agrees", "agrees"]
    exact = checking.checked(checking.SAMPLED).reference.attribution.values
    assert [each.attribution.values == pytest.approx(exact) for each in found] == [0, 0, 1]
    assert {each.basis for each in verdicts} == {"formula"}


def test_accuracy_hides_the_cheat_and_lime_shows_it():
    left, top, right, bottom = WATERMARK_BOX
    assert right_answers("catch-the-cheat")[1] == cheats.TITLES[cheats.CHEAT]
    for name in cheats.NAMES:
        is_cheat, found = name == cheats.CHEAT, cheats.explained(name)[1]
        watermark = found.segments[(top + bottom) // 2][(left + right) // 2]
        assert (np.argmax(found.attribution.values) == watermark) == is_cheat
        assert cheats.accuracy(name, is_fair=False) == 1
        assert (cheats.accuracy(name, is_fair=True) < 0.6) == is_cheat
        assert (cheats.probe("A watermarked disc").said[name][0] == "triangle") == is_cheat
        assert (cheats.probe("A plain triangle").said[name][0] == "triangle") != is_cheat


@pytest.mark.parametrize("name", self_test.ROUNDS)
def test_tone_gets_half_of_a_round_right_and_the_weights_shown_get_all(name):
    shown = {}
    for found in map(self_test.explained, self_test.EXAMPLES):
        shown |= zip((part.label for part in found.parts), found.attribution.values, strict=True)
    bags = [re.findall(r"\w+", text.lower()) for text in self_test.ROUNDS[name]]
    by_tone = [bool({"lovely", "great"} & set(bag)) for bag in bags]
    by_weights = [sum(shown.get(word, 0) for word in bag) > 0 for bag in bags]
    assert (self_test.score(name, by_tone), self_test.score(name, by_weights)) == (4, 8)
    assert self_test.score(name, [True] * 8) == 4


def test_the_chance_of_a_gain_by_coin():
    scores = np.bitwise_count(np.arange(256)).astype(int)
    for gain in (-8, 0, 2, 8):
        assert self_test.chance_of_gain(gain) == (scores[:, None] - scores >= gain).mean()


OWN = """# Café lesson
One idea.

## Guess
Some prose.

Which?
- [ ] This
  Not so,
  at all.

* [X] That

![A caption](exhibit:copies)
```
## no step
- [ ] no option
```
### More
Folded.
## For the instructor
Secret.
"""


@pytest.mark.parametrize(
    "content",
    [OWN.encode(), OWN.encode("utf-16"), OWN.replace("\n", " \r\n").encode("cp1252")],
    ids=["plain", "UTF-16", "Windows"],
)
def test_a_lecturers_own_lesson_joins_the_course_or_replaces_ours(tmp_path, monkeypatch, content):
    monkeypatch.setenv("SIDELIGHT_HOME", str(tmp_path))
    (tmp_path / "lessons").mkdir()
    for name in ("11-cafe.md", "2-run-it-again.md"):
        (tmp_path / "lessons" / name).write_bytes(content)
    assert list(lesson_files()) == [*LESSONS, "cafe"]
    lesson = read_lesson(lesson_files()["run-it-again"])
    assert (lesson.title, lesson.idea, lesson.notes) == ("Café lesson", "One idea.", "Secret.\n")
    prose, question, exhibit, code, aside = lesson.steps[0].blocks
    assert (prose, question.text) == ("Some prose.", "Which?")
    assert [tuple(vars(option).values()) for option in question.options] == [
        ("This", False, "Not so, at all."),
        ("That", True, ""),
    ]
    assert (exhibit, aside) == (Exhibit("copies", "A caption"), Aside("More", "Folded."))
    assert code.count("\n") == 3


def test_a_question_after_a_folded_part_stays_in_its_step(tmp_path):
    (file := tmp_path / "mine.md").write_text("# T\n## S\n### More\nFolded.\n\nWhy?\n- [x] So\n")
    aside, question = read_lesson(file).steps[0].blocks
    assert (aside, question.text) == (Aside("More", "Folded."), "Why?")


def test_pictures_beside_the_file_are_embedded_and_commands_run_as_printed(tmp_path):
    (tmp_path / "my plot.png").write_bytes(b"png")
    uri = "data:image/png;base64,cG5n"
    for written in ("![a]({})", '![a]({} "title")', '<img width=9 src="{}">'):
        assert for_page(written.format("my%20plot.png"), tmp_path) == written.format(uri)
    for kept in ("![a](https://example.org/a.png)", "`![a](b.png)`"):
        assert for_page(kept, tmp_path) == kept
    with pytest.raises(DataError, match="no picture gone"):
        for_page("![a](gone.png)", tmp_path)
    command = for_page("```sh\nsidelight study --help\n```", tmp_path).splitlines()[1]
    assert subprocess.run(shlex.split(command), capture_output=True, env={}).returncode == 0


def shown(name, number):
    """A script for AppTest: one step of a lesson."""
    from explainers.lessons.script import lesson_files, read_lesson
    from pages.widgets.lessons import step

    step.draw(read_lesson(lesson_files()[name]), 1, number)


@pytest.mark.parametrize("name", LESSONS)
@pytest.mark.slow
def test_no_setting_of_a_control_breaks_a_step_or_changes_its_prose(name):
    """The tests above check each claim in the prose, so it must not depend on a control."""
    for number in range(1, len(LESSONS[name].steps) + 1):
        app = AppTest.from_function(shown, args=(name, number), default_timeout=60).run()
        prose = [each.value for each in app.markdown]
        settings = [(c.key, range(len(c.options))) for c in app.get("button_group")[:1]]
        settings += [(c.key, [o.replace(",", "") for o in c.options]) for c in app.select_slider]
        for key, options in settings:
            for option in options:
                app.query_params = {key.removeprefix("url:"): str(option)}
                assert not app.run().exception
                assert "verdict failed" not in "".join(e.proto.body for e in app.get("html"))
                assert [each.value for each in app.markdown] == prose


def test_the_answer_of_lesson_four_shows_the_model_that_it_describes():
    app = AppTest.from_function(shown, args=("enough-needed-or-credited", 3), default_timeout=60)
    first = [each.proto.body for each in app.run().get("html")]
    app.query_params = {"l.rule": "1"}
    assert [each.proto.body for each in app.run().get("html")] == first != []


def test_a_step_may_hold_every_exhibit_twice(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_HOME", str(tmp_path))
    (tmp_path / "lessons").mkdir()
    every = "\n".join(f"![{n}](exhibit:{name})" for name in EXHIBITS for n in (1, 2))
    (tmp_path / "lessons" / "all.md").write_text(f"# All\n## Step\n{every}")
    assert not AppTest.from_function(shown, args=("all", 1), default_timeout=90).run().exception


def test_mistakes_in_a_lesson_are_named(tmp_path):
    file = tmp_path / "mine.md"
    for content, cause in {
        OWN.replace("[X]", "[ ]"): "mine.md, line 8",
        "Hello": "a title",
    }.items():
        file.write_text(content)
        with pytest.raises(DataError, match=cause):
            read_lesson(file)
    with pytest.raises(DataError, match="Did you mean 'five'"):
        with_facts("{{copies.fiv}}")


def test_the_glossary_explains_a_term_once_and_only_in_our_own_words():
    explain = glossary.for_markdown()
    first = explain("`seed` $seed$ “seed” [seed](x) seedling Seeds, a seed")
    assert re.findall(r"<dfn[^>]*>(\w+)", first) == ["Seeds"]
    assert re.findall(r"<dfn[^>]*>(\w+)", explain("Anchors finds anchors")) == ["anchors"]
    assert explain("the seed again") == "the seed again"
    users = plain_text("a precision seed")
    assert glossary.in_html(users) == users
    assert "Of the instances that meet a rule" in glossary.in_html(small("Precision is high"))
