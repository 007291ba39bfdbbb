import numpy as np
import pytest

from engine.errors import InputError
from engine.systems import rules

PAIRS = np.random.default_rng(0).normal(size=(40, 7))


def test_ucn_and_max_follow_equations_3_and_4():
    for row, ucn, second in zip(
        np.exp(PAIRS), rules.against_mean(PAIRS), rules.against_second(PAIRS), strict=True
    ):
        assert np.exp(ucn) == pytest.approx(row.max() / row.mean())
        assert np.exp(second) == pytest.approx(row.max() / np.delete(row, row.argmax()).max())


@pytest.mark.parametrize("rule", [rules.against_mean, rules.against_second])
def test_rules_between_speakers_need_two(rule):
    with pytest.raises(InputError, match="at least two"):
        rule(PAIRS[:, :1])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("b", [0.3, 1.0])
def test_bayes_factors_follow_equation_7_whichever_levels_are_empty(seed, b):
    places = np.random.default_rng(seed).exponential(size=7)
    distances = abs(places[:, None] - places)
    found = rules.bayes_factors(PAIRS, PAIRS.argmax(axis=1), distances, 0.1, 0.3, b)
    for row, factor in zip(np.exp(PAIRS), found, strict=True):
        n = row.argmax()
        delta = distances[n] / distances.max()
        first = [row[i] for i in range(7) if 0 < delta[i] <= 0.1] or [row[n]]
        second = [row[i] for i in range(7) if 0.1 < delta[i] <= 0.3] or [1]
        assert np.exp(factor) == pytest.approx(((1 - b) * np.mean(first) + b * row[n]) / np.mean(second))


@pytest.mark.parametrize("distances", [np.zeros((1, 1)), 1 - np.eye(7)])
def test_with_no_neighbours_the_background_model_decides(distances):
    pairs = PAIRS[:, : len(distances)]
    assert rules.bayes_factors(pairs, pairs.argmax(axis=1), distances, 0.2, 0.55, 0.5) == pytest.approx(
        pairs.max(axis=1)
    )


def test_huge_scores_and_identical_models_stay_finite():
    pairs = PAIRS * 1e4
    assert np.isfinite(
        rules.bayes_factors(pairs, pairs.argmax(axis=1), np.zeros((7, 7)), 0.2, 0.55, 0.5)
    ).all()
    assert np.isfinite(rules.against_mean(pairs)).all()
