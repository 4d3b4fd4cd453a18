"""Pipelines, through `to_onnx` and through skl2onnx itself. ONNX Runtime must answer as they do."""

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
import skl2onnx
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from support import problem, require_onnxruntime, run_python
from tabular import answers

from rosenblatt import (
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    TableEncoder,
    TableRegressor,
    to_onnx,
)

X, Y = problem()
X = X * 10 + 5
NAMES = np.array(["ant", "bee", "żuk"])


def classifier():
    return MLPClassifier((8,), max_iter=20, learning_rate_init=0.03, random_state=0)


def regressor():
    return MLPRegressor((8,), max_iter=20, random_state=0)


def run(exported, rows):
    """The outputs by name."""
    onnx.checker.check_model(exported, full_check=True)
    session = require_onnxruntime().InferenceSession(exported.SerializeToString())

    def feed(wanted):
        cells = rows if wanted.name == "X" else rows[[wanted.name]]
        if "string" in wanted.type:
            return np.where(pd.isna(cells), "", cells).astype(object)
        return np.asarray(cells, {"tensor(double)": float, "tensor(float)": "f4"}.get(wanted.type))

    values = session.run(None, {each.name: feed(each) for each in session.get_inputs()})
    return {each.name: value for each, value in zip(session.get_outputs(), values, strict=True)}


def assert_answers_alike(pipeline, exported, rows, atol=1e-5):
    *labels, values = run(exported, rows).values()
    expected = answers(pipeline, rows)
    np.testing.assert_allclose(values.reshape(expected.shape), expected, atol=atol)
    for each in labels:
        np.testing.assert_array_equal(each, pipeline.predict(rows))


def input_types(exported):
    return {
        each.name: onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
        for each in exported.graph.input
    }


def customers(dtype=np.float64):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "monthly bill (€)": np.where(rng.random(120) < 0.1, np.nan, X[:, 0]).astype(dtype),
            "age": X[:, 1].astype(dtype),
            "calls": rng.integers(0, 4, 120),
            "is_new": X[:, 2] > 5,
            "plan": pd.Categorical(NAMES[Y]),
            "label": rng.choice(["north", "south"], 120),
            "region": pd.Series(rng.choice(["east", "west"], 120)).mask(rng.random(120) < 0.2),
            "joined": pd.date_range("2020-01-01", periods=120),
        }
    )


ENDINGS = {
    "strings": (classifier(), NAMES[Y]),
    "integers": (classifier(), Y * 10 - 3),
    "booleans": (classifier(), Y > 0),
    "multilabel": (classifier(), X[:, :3] > 5),
    "one output": (regressor(), X[:, 0]),
    "two outputs": (regressor(), X[:, :2]),
    "perceptron": (Perceptron(), NAMES[Y]),
    "one unit": (Perceptron(0.1), Y > 0),
    "table classifier": (TableClassifier(model="logistic"), NAMES[Y]),
    "table regressor": (TableRegressor(model="linear"), X[:, 0] / 10),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_pipeline_has_the_outputs_of_its_last_step(ending, dtype):
    (model, y), rows = ENDINGS[ending], X.astype(dtype)
    pipeline = make_pipeline(StandardScaler(), PCA(4), clone(model)).fit(rows, y)
    exported, alone = to_onnx(pipeline, rows[:1]), to_onnx(pipeline[-1])
    assert input_types(exported) == {"X": dtype}
    assert exported.graph.output == alone.graph.output
    assert exported.metadata_props == alone.metadata_props
    is_exact = dtype == np.float64 and "table" not in ending
    assert_answers_alike(pipeline, exported, rows, 1e-10 if is_exact else 2e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "steps",
    [
        [MinMaxScaler(), "passthrough", PolynomialFeatures(2, include_bias=False)],
        [make_pipeline(RobustScaler(), make_pipeline(PCA(3, whiten=True)))],
        [KMeans(3, random_state=0)],
        [make_union(PCA(2), MaxAbsScaler())],
        [make_column_transformer((StandardScaler(), [0, 3]), remainder="passthrough")],
        [TableEncoder(), StandardScaler()],
        [StandardScaler(), TableEncoder()],
    ],
    ids=lambda steps: repr(steps)[:40],
)
def test_nested_and_joined_steps(steps, dtype):
    rows = X.astype(dtype)
    pipeline = clone(make_pipeline(*steps, make_pipeline(classifier()))).fit(rows, Y)
    exported = to_onnx(pipeline, rows)
    if isinstance(pipeline[0], TableEncoder):
        named = pd.DataFrame(rows, columns=pipeline[0].names_)
        probabilities = run(exported, named)["probabilities"]
        np.testing.assert_allclose(probabilities, pipeline.predict_proba(rows), atol=1e-5)
    else:
        assert_answers_alike(pipeline, exported, rows)


@pytest.mark.filterwarnings("ignore:Skipping features without any observed")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "settings",
    [{}, {"add_indicator": True}, {"missing_values": -1}, {"keep_empty_features": True}],
    ids=str,
)
def test_imputers(settings, dtype):
    rows = X.astype(dtype)
    rows[::7, 1] = rows[:, 4] = settings.get("missing_values", np.nan)
    pipeline = make_pipeline(SimpleImputer(**settings), classifier()).fit(rows, Y)
    assert_answers_alike(pipeline, to_onnx(pipeline, rows), rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "levels",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OrdinalEncoder(encoded_missing_value=-1),
        make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first")),
        make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(sparse_output=False)),
    ],
    ids=lambda levels: repr(levels)[:60],
)
def test_a_frame_has_an_input_for_each_column_that_is_used(levels, dtype):
    frame = customers(dtype)
    columns = make_column_transformer(
        (clone(levels), ["plan", "label", "region"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["monthly bill (€)", "age"]),
        (OneHotEncoder(), ["calls"]),
        ("passthrough", ["is_new"]),
    )
    pipeline = make_pipeline(columns, classifier()).fit(frame, NAMES[Y])
    exported = to_onnx(pipeline, frame.iloc[:1, ::-1])
    assert input_types(exported) == (
        dict.fromkeys(["monthly bill (€)", "age"], dtype)
        | dict.fromkeys(["calls", "is_new"], np.float64)
        | dict.fromkeys(["plan", "label", "region"], object)
    )
    assert [each.name for each in exported.graph.output] == ["label_", "probabilities"]
    assert_answers_alike(pipeline, exported, frame)
    assert to_onnx(pipeline, frame) == exported


def test_text_booleans_and_codes_may_share_an_imputer():
    frame = customers()[["region", "calls", "is_new"]]
    frame = frame.assign(code=frame["calls"].mask(Y == 1), is_old=(~frame["is_new"]).mask(Y == 2))
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    pipeline = make_pipeline(make_column_transformer((levels, list(frame))), classifier())
    exported = to_onnx(pipeline.fit(frame, Y), frame)
    assert_answers_alike(pipeline, exported, frame)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_numbers_that_is_taken_whole_is_one_input(library):
    frame = library.DataFrame(dict(zip("abcdef", X.T, strict=True)))
    pipeline = make_pipeline(StandardScaler(), regressor()).fit(frame, X[:, 0])
    found = run(to_onnx(pipeline, frame), X)["prediction"]
    np.testing.assert_allclose(found, pipeline.predict(frame))


def test_a_table_encoder_that_comes_first_needs_no_sample():
    frame = customers().drop(columns="joined").astype({"plan": str})
    pipeline = make_pipeline(TableEncoder(), classifier()).fit(frame, Y)
    exported = to_onnx(pipeline)
    assert exported.graph.input == to_onnx(pipeline[0]).graph.input
    assert_answers_alike(pipeline, exported, frame)


def reviews():
    words = ["Good", "bad", "a", "très", "so-so", "I", "fine!", "x_1", "42", "POOR,", "the"]
    rng = np.random.default_rng(0)
    return np.array([" ".join(rng.choice(words, 6)) for _ in Y[2:]] + ["", "a"], object)


@pytest.mark.parametrize(
    "settings", [{}, {"ngram_range": (1, 2)}, {"stop_words": "english", "binary": True}], ids=str
)
def test_texts_through_a_sparse_matrix(settings):
    texts = reviews()
    pipeline = make_pipeline(TfidfVectorizer(**settings), classifier()).fit(texts, Y)
    assert_answers_alike(pipeline, to_onnx(pipeline, texts[:2].tolist()), texts)
    frame = pd.DataFrame({"review": texts, "age": X[:, 0]})
    columns = make_column_transformer((clone(pipeline[0]), "review"), (MaxAbsScaler(), ["age"]))
    pipeline = make_pipeline(columns, TruncatedSVD(4), classifier()).fit(frame, Y)
    assert_answers_alike(pipeline, to_onnx(pipeline, frame), frame)


def test_capitals_beyond_ascii_are_lowered():
    texts = np.array(["École fermée", "ÜBER Größe", "Привет мир"], object)[Y]
    pipeline = make_pipeline(TfidfVectorizer(), classifier()).fit(texts, Y)
    assert_answers_alike(pipeline, to_onnx(pipeline, texts[:2].tolist()), texts)


def test_a_sparse_sample_declares_a_dense_input():
    rows = sparse.csr_array(X * (X > 8))
    pipeline = make_pipeline(MaxAbsScaler(), classifier()).fit(rows, Y)
    assert_answers_alike(pipeline, to_onnx(pipeline, rows), rows.toarray())


@pytest.mark.parametrize("kind", [GridSearchCV, RandomizedSearchCV])
@pytest.mark.filterwarnings("ignore:The total space of parameters")
def test_a_search_exports_its_best(kind):
    search = kind(make_pipeline(PCA(), classifier()), {"pca__n_components": [2, 5]}, cv=2)
    with pytest.raises(NotFittedError, match="no best_estimator_"):
        to_onnx(search, X)
    exported = to_onnx(search.fit(X, Y), X)
    assert_answers_alike(search.best_estimator_, exported, X)


class Doubler(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X * 2


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (Doubler(), r"'first' \(Doubler\)\. Replace"),
        (make_column_transformer((make_pipeline(Doubler()), [0])), "'first__pipeline__doubler'"),
        (make_pipeline(PCA(), FunctionTransformer(np.tanh)), "'first__functiontransformer'"),
    ],
    ids=["unknown", "within columns", "known but refused"],
)
def test_a_step_that_cannot_be_converted_is_named(step, named):
    pipeline = Pipeline([("first", step), ("last", classifier())]).fit(X, Y)
    with pytest.raises(ValueError, match=f"cannot convert the step {named}"):
        to_onnx(pipeline, X)


def test_settings_that_skl2onnx_gets_wrong_are_refused():
    for steps, rows, words in [
        ([TfidfVectorizer(sublinear_tf=True)], reviews(), "sublinear_tf"),
        ([TfidfVectorizer(stop_words=["the"], ngram_range=(1, 2))], reviews(), "both stop_words"),
        ([OrdinalEncoder(), SimpleImputer()], customers()[["region"]], "missing values"),
    ]:
        with pytest.raises(ValueError, match=f"other answers with {words}"):
            to_onnx(make_pipeline(*steps, classifier()).fit(rows, Y), rows)


def test_a_step_whose_float64_form_is_unsound_converts_in_float32():
    pipeline = make_pipeline(PolynomialFeatures(), classifier()).fit(X, Y)
    with pytest.raises(ValueError, match="'polynomialfeatures' .* float32 sample"):
        to_onnx(pipeline, X)
    assert_answers_alike(pipeline, to_onnx(pipeline, X.astype(np.float32)), X)


def test_other_mistakes():
    pipeline = make_pipeline(StandardScaler(), classifier())
    with pytest.raises(NotFittedError):
        to_onnx(pipeline, X)
    with pytest.raises(TypeError, match="needs a few rows"):
        to_onnx(pipeline.fit(X, Y))
    with pytest.raises(ValueError, match="step 'standardscaler'"):
        to_onnx(pipeline, X[:, :5])
    with pytest.raises(ValueError, match="takes 6 columns, but is given 5"):
        skl2onnx.to_onnx(pipeline[-1], X[:, :5])
    frame = pd.DataFrame(X, columns=list("abcdef"))
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        to_onnx(pipeline.fit(frame, Y), frame.drop(columns="c"))
    with pytest.raises(TypeError, match="not a LogisticRegression"):
        to_onnx(make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y), X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("ending", ENDINGS)
def test_skl2onnx_converts_each_estimator_alone_and_in_a_pipeline(ending, dtype):
    (model, y), rows = ENDINGS[ending], X.astype(dtype)
    for each in (clone(model), make_pipeline(StandardScaler(), clone(model))):
        options = {"zipmap": False} if is_classifier(model) else None
        outputs = run(skl2onnx.to_onnx(each.fit(rows, y), rows[:1], options=options), rows)
        assert list(outputs) == (
            ["label", "probabilities"] if is_classifier(model) else ["variable"]
        )
        expected = answers(each, rows).reshape(len(rows), -1)
        expected = np.hstack([-expected, expected]) if ending == "one unit" else expected
        *labels, values = outputs.values()
        assert values.dtype == dtype
        np.testing.assert_allclose(values, expected, atol=2e-5, rtol=1e-5)
        assert all(np.array_equal(found, each.predict(rows)) for found in labels)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("y", [NAMES[Y], Y + 5, Y > 0, Y * 2.0], ids=lambda y: y.dtype.name)
def test_skl2onnx_zips_the_classes_by_default(y, dtype):
    rows = X.astype(dtype)
    pipeline = make_pipeline(StandardScaler(), classifier()).fit(rows, y)
    outputs = run(skl2onnx.to_onnx(pipeline, rows[:1]), rows)
    np.testing.assert_array_equal(outputs["output_label"], pipeline.predict(rows))
    found = pd.DataFrame(outputs["output_probability"])
    assert list(found) == pipeline.classes_.tolist()
    np.testing.assert_allclose(found, pipeline.predict_proba(rows), atol=1e-5)


def test_the_other_options_of_skl2onnx():
    rows = X.astype(np.float32)
    model = classifier().fit(rows, NAMES[Y])

    def outputs(target_opset=None, **options):
        return run(skl2onnx.to_onnx(model, rows, options=options, target_opset=target_opset), rows)

    probabilities = model.predict_proba(rows)
    np.testing.assert_allclose(outputs(zipmap="columns")["sbee"], probabilities[:, 1], atol=1e-5)
    assert outputs(zipmap=False, nocl=True)["label"].tolist() == probabilities.argmax(1).tolist()
    assert outputs(zipmap=False, output_class_labels=True)["class_labels"].tolist() == [*NAMES]
    assert outputs(13)["output_label"].tolist() == model.predict(rows).tolist()
    with pytest.raises(ValueError, match="target_opset of 13"):
        outputs(12)


def test_skl2onnx_gives_a_table_model_a_frames_columns():
    frame = customers().drop(columns=["joined", "label"]).astype({"plan": str})
    frame = frame.rename(columns={"monthly bill (€)": "bill"})
    sample = frame.dropna().iloc[:1, ::-1]
    for model in (
        make_pipeline(TableEncoder(), classifier()),
        TableClassifier(effort="low", kinds={"calls": "category"}),
    ):
        exported = skl2onnx.to_onnx(model.fit(frame, Y), sample, options={"zipmap": False})
        assert_answers_alike(model, exported, frame)
    with pytest.raises(ValueError, match="'age' must reach the model as numbers"):
        skl2onnx.to_onnx(model, sample.astype({"age": str}))
    with pytest.raises(ValueError, match="'age', which is not among"):
        skl2onnx.to_onnx(model, sample.drop(columns="age"))


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(classifier(), {"alpha": [0.1, 1]}, cv=2),
        CalibratedClassifierCV(classifier(), cv=2),
        CalibratedClassifierCV(Perceptron(), cv=2),
        VotingClassifier(
            [("a", classifier()), ("b", classifier().set_params(activation="gelu"))],
            voting="soft",
            flatten_transform=False,
        ),
    ],
    ids=lambda model: repr(model)[:50],
)
def test_skl2onnx_converts_ours_within_its_own(model):
    rows = X.astype(np.float32) / 10
    outputs = run(
        skl2onnx.to_onnx(model.fit(rows, NAMES[Y]), rows, options={"zipmap": False}), rows
    )
    np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(rows), atol=1e-5)


@pytest.mark.parametrize(
    "imports",
    [
        "import skl2onnx; from rosenblatt import Perceptron",
        "from rosenblatt import *; to_onnx(Perceptron().fit([[0], [1]], [0, 1]));"
        "assert importlib.util.find_spec('skl2onnx');"
        "assert not {'skl2onnx', 'torch'} & set(sys.modules); import skl2onnx",
    ],
    ids=["before", "after"],
)
def test_skl2onnx_may_be_imported_at_any_time(imports):
    program = (
        f"import importlib.util, sys, numpy as np; {imports}; X = np.eye(2, dtype='f4');"
        "print(skl2onnx.to_onnx(Perceptron().fit(X, [0, 1]), X).graph.output[0].name)"
    )
    assert run_python("-c", program).strip() == "output_label"
