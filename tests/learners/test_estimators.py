"""A user's scikit-learn regressors, however they are nested."""

import pickle
import warnings

import joblib
import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn import ensemble, linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE, RFECV, SelectKBest, mutual_info_regression
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVR
from sklearn.tree import ExtraTreeRegressor

import semifit as sf
from semifit.learners.estimators import fit_and_predict


def pipe(last=None):
    return make_pipeline(StandardScaler(), Ridge(1e-6) if last is None else last)


def search(estimator, **grid):
    return GridSearchCV(estimator, grid, cv=2)


def requesting():
    with sklearn.config_context(enable_metadata_routing=True):
        return Ridge(1e-6).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)


NESTED = {
    "pipeline": pipe,
    "with requests": lambda: pipe(requesting()),
    "pipeline in pipeline": lambda: pipe(pipe()),
    "search": lambda: search(pipe(), ridge__alpha=[1e-6, 1e9]),
    "search in pipeline": lambda: pipe(search(pipe(), ridge__alpha=[1e-6, 1e9])),
    "search over steps": lambda: search(Pipeline([("m", Ridge())]), m=[pipe(), Ridge(1e9)]),
    "random search": lambda: RandomizedSearchCV(
        pipe(), {"ridge__alpha": stats.loguniform(1e-7, 1e-6)}, n_iter=2, cv=2, scoring="r2"
    ),
    "target": lambda: TransformedTargetRegressor(pipe(), transformer=StandardScaler()),
    "stacking": lambda: ensemble.StackingRegressor([("a", pipe())], pipe(), cv=2),
    "voting": lambda: ensemble.VotingRegressor([("a", pipe()), ("b", Ridge(1e-6))]),
    "bagging": lambda: ensemble.BaggingRegressor(pipe(), 2),
    "boosting": lambda: ensemble.AdaBoostRegressor(pipe(), n_estimators=1),
    "lasso": lambda: pipe(LassoCV(cv=2, alphas=[1e-6, 1e-5])),
    "elimination": lambda: RFE(linear_model.LinearRegression(), n_features_to_select=2),
    "elimination by cv": lambda: RFECV(requesting(), cv=2),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", NESTED)
def test_the_weights_reach_the_regressor(name, routing):
    """Rows of almost no weight follow the opposite line, which would cancel the true one."""
    x = np.random.default_rng(0).normal(size=(80, 2))
    heavy = np.arange(80) % 2 == 0
    y, weights = np.where(heavy, 1, -1) * x.sum(axis=1), np.where(heavy, 2, 1e-9)
    estimator = NESTED[name]()
    before = pickle.dumps(estimator)
    with sklearn.config_context(enable_metadata_routing=routing):
        model, predicted = fit_and_predict(estimator, "learner", x, y, weights, x, seed=1)
        assert sklearn.get_config()["enable_metadata_routing"] == routing
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(x), predicted)
    np.testing.assert_allclose(predicted, x.sum(axis=1), atol=1e-3)
    assert pickle.dumps(estimator) == before


UNSEEDED = {
    "folds": lambda: LassoCV(cv=KFold(3, shuffle=True), alphas=30),
    "splits in a pipeline": lambda: pipe(LassoCV(cv=ShuffleSplit(1), alphas=30)),
    "generator": lambda: ExtraTreeRegressor(max_depth=3, random_state=np.random.RandomState()),
    "generator in folds": lambda: LassoCV(
        cv=KFold(3, shuffle=True, random_state=np.random.RandomState()), alphas=30
    ),
    "distribution": lambda: RandomizedSearchCV(Ridge(), {"alpha": stats.expon()}, n_iter=1, cv=2),
    "in a grid": lambda: search(pipe(), ridge=[ExtraTreeRegressor(max_depth=3)]),
    "function": lambda: make_pipeline(SelectKBest(mutual_info_regression, k=1), Ridge()),
    "liblinear": lambda: LinearSVR(C=0.01),
}


@pytest.mark.parametrize("name", UNSEEDED)
def test_one_seed_gives_one_answer(data, name):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, second = (sf.gam("y ~ ml(x, z)", data, learner=UNSEEDED[name]()) for _ in "12")
    np.testing.assert_array_equal(first.fittedvalues, second.fittedvalues)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_seed_of_the_users_is_kept(data):
    x, tree = data[["x", "z"]].to_numpy(), ExtraTreeRegressor(max_depth=3, random_state=7)
    predicted = fit_and_predict(tree, "hunter", x, data.y, data.w, x, seed=1)[1]
    np.testing.assert_array_equal(predicted, tree.fit(x, data.y, data.w).predict(x))


def test_a_hunter_gives_one_answer_whatever_the_workers_and_routing(data):
    hunter = GridSearchCV(
        make_pipeline(PolynomialFeatures(), Ridge()),
        {"ridge__alpha": [1, 30]},
        cv=ShuffleSplit(1),
    )

    def statistics(backend, n_jobs, routing):
        with (
            joblib.parallel_config(backend),
            sklearn.config_context(enable_metadata_routing=routing),
        ):
            options = {"weights": "w", "n_splits": 2, "rng": 1, "n_jobs": n_jobs}
            return sf.gof_test("y ~ x + z", clear, hunter=hunter, **options).split_statistics

    clear, filters = data.assign(y=data.y + 3 * data.x * data.z), list(warnings.filters)
    expected = statistics("threading", 1, False)
    np.testing.assert_array_equal(statistics("threading", 2, True), expected)
    np.testing.assert_array_equal(statistics("loky", 2, True), expected)
    assert warnings.filters == filters


class Unweighted(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0]


@pytest.mark.parametrize(
    "learner",
    [
        search(pipe(KNeighborsRegressor()), kneighborsregressor__p=[1]),
        TransformedTargetRegressor(Unweighted()),
        ensemble.VotingRegressor([("a", pipe(Unweighted()))]),
        ensemble.StackingRegressor([("a", Ridge())], Unweighted()),
    ],
)
def test_a_part_that_takes_no_weights_is_refused(data, learner):
    with pytest.raises(sf.SemifitError, match=r"sample.weight"):
        sf.gam("y ~ ml(x, z)", data, learner=learner)
