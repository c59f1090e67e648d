"""Fits kept as plain arrays must predict what scikit-learn does."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostRegressor, RandomForestRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from stockcast_dagster.models.svr import SupportVectors
from stockcast_dagster.models.tree_estimators import Boosting, Forest, Tree, Trees

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3)).round(1)
Y = X[:, 0] + np.sin(3 * X[:, 1]) + RANDOM.normal(0, 0.3, 400)
# On a grid twice as fine, so that many values sit on a threshold.
NEW = (RANDOM.normal(size=(500, 3)) * 20).round() / 20


def stored(estimator, x=X, y=Y):
    return estimator.load(estimator.fit(x, y, 7).to_bytes())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Tree(), DecisionTreeRegressor(random_state=7)),
        (Tree(3, 30), DecisionTreeRegressor(max_depth=3, min_samples_leaf=30, random_state=7)),
        (
            Boosting(20, 2, 5, 0.5),
            AdaBoostRegressor(
                DecisionTreeRegressor(max_depth=2, min_samples_leaf=5),
                n_estimators=20,
                learning_rate=0.5,
                random_state=7,
            ),
        ),
        (SupportVectors(1.0, 0.2, 0.5), SVR(C=1.0, epsilon=0.2, gamma=0.5)),
        (SupportVectors(1.0, 99.0, 0.5), SVR(C=1.0, epsilon=99.0, gamma=0.5)),
    ],
)
def test_a_stored_fit_predicts_as_scikit_learn(ours, theirs):
    fit = stored(ours)
    np.testing.assert_allclose(fit.predict(NEW), theirs.fit(X, Y).predict(NEW), atol=1e-12)
    if hasattr(theirs, "feature_importances_"):
        np.testing.assert_allclose(fit.details()["importances"], theirs.feature_importances_)


def test_a_copied_forest_predicts_as_the_original():
    forest = RandomForestRegressor(20, max_features=2, random_state=0).fit(X, Y)
    copy = Trees.of([estimator.tree_ for estimator in forest.estimators_])
    np.testing.assert_allclose(copy.predict(NEW), forest.predict(NEW), atol=1e-12)
    np.testing.assert_allclose(copy.importances, forest.feature_importances_)
    assert copy.details()["leaves"] == sum(tree.get_n_leaves() for tree in forest.estimators_)


@pytest.mark.parametrize(
    ("depth", "leaf", "features"), [(None, 1, 1.0), (3, 20, 1 / 3), (5, 4, 0.7)]
)
def test_a_forest_grows_the_trees_that_scikit_learns_regressor_does(depth, leaf, features):
    random = np.random.RandomState(7)
    settings = {"max_depth": depth, "min_samples_leaf": leaf, "max_features": features}
    votes = [
        DecisionTreeRegressor(**settings, random_state=random).fit(X[rows], Y[rows]).predict(NEW)
        for rows in random.randint(len(Y), size=(10, 150))
    ]
    ours = Forest(10, depth, leaf, 150, features).fit(X, Y, 7).predict(NEW)
    np.testing.assert_allclose(ours, np.mean(votes, axis=0), atol=1e-12)


def test_our_forest_is_as_near_to_scikit_learns_as_another_seed_is():
    first, second = (
        RandomForestRegressor(max_features=1 / 3, max_samples=200, random_state=seed)
        .fit(X, Y)
        .predict(NEW)
        for seed in (0, 1)
    )
    ours = stored(Forest(max_rows=200, features=1 / 3)).predict(NEW)
    assert np.linalg.norm(ours - first) < 1.25 * np.linalg.norm(second - first)


def test_a_forest_on_a_grid_splits_at_half_steps_and_loses_next_to_nothing():
    x = np.column_stack([X, np.zeros(len(X))])
    forest = Forest(max_depth=3, min_leaf=20, split_step=0.125)
    fit, exact = (each.fit(x, Y, 7) for each in (forest, replace(forest, split_step=0)))
    splits = fit.nodes[fit.nodes["left"] != np.arange(len(fit.nodes))]
    half_steps = splits["threshold"] / (0.125 / 2 * x.std(axis=0)[splits["feature"]])
    np.testing.assert_allclose(half_steps, half_steps.round(), atol=1e-3)
    assert np.std(fit.predict(x) - exact.predict(x)) < 0.1 * np.std(exact.predict(x))


def test_a_tree_makes_no_split_that_gains_too_little():
    noise = np.random.default_rng(1).normal(size=len(Y))
    fit = stored(Tree(min_leaf=20, min_gain=12), y=noise)
    np.testing.assert_allclose(fit.predict(NEW), noise.mean())
    assert stored(Tree(min_leaf=20, min_gain=12)).details()["leaves"] > 2


@pytest.mark.parametrize("estimator", [Tree(), Forest(5), Boosting(5, 2, 5, 1.0)])
def test_constant_labels_are_predicted_exactly(estimator):
    fit = stored(estimator, y=np.full(len(Y), 2.0))
    assert set(fit.predict(NEW)) == {2.0}
    assert fit.details()["importances"] == [0, 0, 0]
