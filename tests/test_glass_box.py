import pytest
from hypothesis import given
from hypothesis import strategies as st

import explainers as ex
from explainers.models import glass_box
from explainers.models.glass_box.weights import parse_weights
from tests.toys import weights


@pytest.mark.parametrize(
    ("rule", "holds", "fails"),
    [
        ("food or (about and everything)", ["Food!", "everything about it"], ["about", "seafood"]),
        ("not bad", ["good", ""], ["not bad"]),
        ("a or b and not c", ["a c", "b"], ["b c"]),
        ('"not" AND don\'t', ["not, I don’t"], ["not", "don't"]),
        ("café & !👎 || 好", ["CAFE\u0301", "很好"], ["café👎"]),
        ("room and 101", ["room 101"], ["room"]),
    ],
)
def test_a_rule_means_what_it_says(rule, holds, fails):
    predicted = glass_box.parse(rule, (0, 1)).predict(holds + fails).predicted
    assert predicted.tolist() == [1] * len(holds) + [0] * len(fails)


@pytest.mark.parametrize(
    ("source", "problem", "column"),
    [
        ("food or (about and", "Expected a word", 18),
        ("food or (about", "never closed", 8),
        ("food) or x", "closes nothing", 4),
        ("good food", "Expected “and” or “or”", 5),
        ("good and or bad", 'write "or"', 9),
        ("__import__('os').system('x')", "single word", 0),
        ("(" * 60 + "a" + ")" * 60, "nested", 50),
        ("good 1, bad", "a word and its weight", 8),
        ("good 1, Good 2", "has a weight already", 8),
        ("good 1,500", "decimals or thousands", 5),
        ("weights: good 1\nbad 1e99", "on line 2", 4),
    ],
)
def test_a_mistake_is_pointed_at(source, problem, column):
    with pytest.raises(ex.ExplainError, match=problem) as raised:
        ex.explain(source, "good food", "lime")
    assert str(raised.value).splitlines()[-1].index("^") == column


@pytest.mark.parametrize(
    "table",
    [
        "good 1.5, bad -2",
        "good=1.5; bad=−2",
        "good: +1.5\n\n bad: -2.0\n",
        "Word\tWeight\nGood\t1,5\nbad\t-2",
        '"word","weight"\n"good","1,5"\n"bad","-2"\n,\n',
        "good,1.5,bad,-2e0",
    ],
)
def test_a_table_reads_alike_however_it_is_typed(table):
    assert parse_weights(table) == {"good": 1.5, "bad": -2}


@given(st.text(st.sampled_from('ab ()"&|!,.:=1-\n') | st.characters(), max_size=30))
def test_any_source_parses_or_is_refused_cleanly(source):
    try:
        model = glass_box.parse(source, (0, 1))
    except ex.ExplainError:
        return
    assert model.predict(["a b"]).probabilities.sum() == pytest.approx(1)


def test_weights_add_up_for_each_copy():
    found = ex.expected(
        "good 1.5, bad -2, (intercept) 0.25", "Good good bad soup", "lime", scale="score"
    )
    assert weights(found) == {"good": 3, "bad": -2, "soup": 0}
    assert (found.attribution.intercept, found.prediction) == (0.25, 1.25)


def test_a_written_model_takes_its_data_sets_classes_and_gets_an_accuracy():
    model = ex.load_model("rotten-tomatoes", "not bad")
    test = model.dataset.test
    right = [
        ("bad" in t.replace("-", " ").split()) == (y == "negative")
        for t, y in zip(test.instances, test.labels, strict=True)
    ]
    assert model.accuracy == pytest.approx(sum(right) / len(test), abs=0.002)
    assert ex.explain(model, "a bad film", "anchors").target == "negative"
