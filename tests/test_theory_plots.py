import numpy as np
import pandas as pd
import pytest

import explainers as ex
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.experiments import sweeps


def interacting_table():
    """The output is 1 if `a` and `b` are both 3, as they are in the row."""
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (2000, 3)), columns=list("abc"))
    rows = rows.astype("category")

    def model(some):
        return np.eye(2)[((some.a == 3) & (some.b == 3)).to_numpy(dtype=int)]

    return make_problem(model, {"a": 3, "b": 3, "c": 0}, rows)


def test_a_words_gain_depends_on_the_order_and_averages_to_its_shapley_value():
    problem = make_problem("rule: a and b and c", "a b c d")
    found = sweeps.contributions(problem, 0, "probability", 600, 0)
    assert np.bincount(found.n_before).tolist() == [150] * 4
    assert not found.gains[found.n_before < 2].any()
    assert found.gains[found.n_before == 3].all()
    assert found.gains.mean() == pytest.approx(1 / 3, abs=2 * found.error)


def test_a_columns_gains_average_to_its_shapley_value():
    found = sweeps.contributions(interacting_table(), 0, "probability", 4000, 0)
    assert found.gains.mean() == pytest.approx((1 - 1 / 16) / 2, abs=0.03)


def test_limes_weight_is_the_gap_between_bins_and_grows_as_the_kernel_narrows():
    problem = interacting_table()
    sweep = sweeps.table_bandwidths(problem, {})
    own_bin = 0.25 / (0.25 + 0.75 * np.exp(-1 / (6 * sweep.bandwidths**2)))
    assert sweep.limits[:, 0] == pytest.approx(own_bin, abs=0.04)
    assert not sweep.sign_changes()
    used = runner.prepare(problem, "lime", {"bandwidth": 0.3})[1]
    inside, outside = sweeps.column_samples(problem, 0, used, 5000, 0).means()
    assert (inside, outside) == pytest.approx((own_bin[sweep.bandwidths == 0.3][0], 0), abs=0.05)


def test_shaps_distance_to_the_limit_falls_as_its_own_errors_say():
    problem = make_problem(
        "rule: (a and b and c) or (d and e and f)", " ".join("abcdefghijklmnopq")
    )
    limit = sweeps.fine_reference(problem, "shap", {})
    found = sweeps.convergence(problem, "shap", {}, limit, 3)
    assert found.measured[:, -1].max() < found.measured[:, 0].min() / 5
    assert np.median(found.measured / found.reported) == pytest.approx(1, abs=0.35)


def test_a_method_that_is_exact_has_one_run_and_nothing_to_converge():
    problem = make_problem("rule: a and b", "a b c")
    assert len(sweeps.repeated_runs(problem, "shap", {})) == 1
    with pytest.raises(ex.NoTheory, match="SHAP is exact"):
        sweeps.convergence(problem, "shap", {}, sweeps.fine_reference(problem, "shap", {}), 1)


@pytest.mark.parametrize("hidden", [0.2, 0.5, 0.8])
def test_a_window_reads_its_methods_weight_off_the_curve(hidden):
    """“good” counts only with two other words, which FRED keeps with probability q each."""
    model, text, q = "good and hot and tea", "good hot tea now", 1 - hidden
    settings = {"fred": {"perturb_probability": hidden}}
    comparison = ex.compare(model, text, ["fred", "shap"], settings=settings)
    curve = ex.why(model, comparison).curve("good")
    assert curve.read_through(curve.windows["shap"]) == pytest.approx(1 / 3)
    assert curve.read_through(curve.windows["fred"]) == pytest.approx(q**2)
