import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.utils import murmurhash3_32
from tabular import answers, shop

from rosenblatt import DriftWarning, TableEncoder
from rosenblatt.tables.hashing import murmur_hashes

rng = np.random.default_rng(0)
NOISE = rng.standard_normal(120)


def encoder_for(values, name="x", **settings):
    frame = pd.DataFrame({name: values, "other": NOISE[: len(values)]})
    return TableEncoder(**settings).fit(frame), frame


def test_every_kind_is_found_and_the_useless_are_named():
    encoder = TableEncoder().fit(shop()[0])
    assert encoder.kinds_ == {
        "price": "number",
        "colour": "category",
        "member": "boolean",
        "day": "date",
        "review": "text",
    }
    assert encoder.ignored_ == {"order_id": "identifier", "country": "constant"}


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([f"{value:.2f}" for value in NOISE[:119]] + [" "], "number"),
        ([f"{value:.2f}" for value in NOISE[:110]] + ["unknown"] * 10, "number"),
        ([f"${1000 + 7 * value:,}.50" for value in range(120)], "number"),
        ([f"{value % 50}세" for value in range(120)], "number"),
        ([1, "2", 3.5, None] * 30, "number"),
        (pd.array([1, 2, None] * 40, "Int64"), "number"),
        (pd.to_timedelta(NOISE, "D"), "number"),
        (["007", "12", "13"] * 40, "category"),
        (["1", "2", "3+"] * 40, "category"),
        (pd.Categorical([1, 2, 3] * 40), "category"),
        (["New York", "San Francisco"] * 60, "category"),
        (["TRUE", "false", "?"] * 40, "boolean"),
        ([f"{day % 28 + 1}/3/2021" for day in range(120)], "date"),
        ([f"2021-03-{day % 28 + 1:02}T10:00:00+09:00" for day in range(120)], "date"),
        (pd.date_range("2020", periods=120, tz="Asia/Seoul"), "date"),
        ([f"{minute // 6}:{minute % 6}0" for minute in range(120)], "date"),
        (pd.period_range("2000-01", periods=120, freq="M"), "date"),
        (pd.date_range("2020", periods=120, freq="min").time, "date"),
        (pd.to_timedelta(abs(NOISE), "ms"), "number"),
        ([f"{value:.2f}" for value in NOISE[:99]] + ["n.d.", "tbd", "unknown"] * 7, "number"),
        ([f"AB-{value}" for value in range(120)], "identifier"),
        (np.arange(120), "identifier"),
        (1900 + np.arange(120), "number"),
        ([None] * 120, "empty"),
        ([5.0] * 120, "constant"),
        ([5.0, np.nan] * 60, "number"),
    ],
)
def test_kinds(values, kind):
    encoder, frame = encoder_for(values)
    assert (encoder.kinds_ | encoder.ignored_)["x"] == kind
    assert np.isfinite(answers(encoder, frame)).all()


def test_overruling():
    encoder = TableEncoder(
        kinds={"order_id": "number", "review": "ignore", "member": "category"}
    ).fit(shop()[0])
    assert (encoder.kinds_["order_id"], encoder.kinds_["member"], encoder.ignored_["review"]) == (
        "number",
        "category",
        "as asked",
    )
    for kinds, message in [
        ({"prise": "number"}, "Did you mean 'price'"),
        ({"colour": "number"}, "cannot be read as a number"),
        ({"price": "float"}, "kinds"),
    ]:
        with pytest.raises(ValueError, match=message):
            TableEncoder(kinds=kinds).fit(shop()[0])


def test_pandas_polars_and_text_give_the_same_features():
    frame = shop()[0]
    expected = answers(TableEncoder().fit(frame), frame)
    for other in (
        pl.from_arrow(pa.table(frame)),
        frame.astype(str),
        frame.convert_dtypes(dtype_backend="pyarrow"),
    ):
        np.testing.assert_array_equal(answers(TableEncoder().fit(other), other), expected)
        np.testing.assert_array_equal(answers(TableEncoder().fit(frame), other), expected)
    np.testing.assert_array_equal(
        sparse.csr_array(TableEncoder().fit_transform(frame)).toarray(), expected
    )


def test_columns_are_matched_by_name():
    frame = shop()[0]
    encoder = TableEncoder().fit(frame)
    shuffled = frame.iloc[:, ::-1].drop(columns="order_id").assign(extra=[[1]] * len(frame))
    np.testing.assert_array_equal(answers(encoder, shuffled), answers(encoder, frame))
    assert len(encoder.get_feature_names_out()) == answers(encoder, frame).shape[1]
    with pytest.raises(ValueError, match="no column 'price'"):
        encoder.transform(frame.drop(columns="price"))
    with pytest.raises(ValueError, match="row 2 has 'cheap'"):
        encoder.transform(frame[:2].assign(price=["1", "cheap"]))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_any_scale_and_any_outlier_gives_bounded_features(scale):
    values = np.append(rng.standard_normal(2000), [1e290, -np.inf, np.nan])
    plain, scaled = (
        TableEncoder().fit_transform(pd.DataFrame({"x": each}))
        for each in (values, (values + 1e4) * scale)
    )
    np.testing.assert_allclose(scaled, plain, atol=1e-4)
    assert abs(plain).max() <= 6.001


def test_rare_unseen_and_thousands_of_levels():
    frame = pd.DataFrame(
        {"shop": [f"s{number % 3000}" for number in range(9000)] + ["once", None, None]}
    )
    encoder = TableEncoder().fit(frame)
    with pytest.warns(
        DriftWarning, match="33% are of levels unseen in training, and 33% are missing"
    ):
        features = encoder.transform(
            pd.DataFrame({"shop": ["s7", " s7 ", "once", "never", None, "NA"]})
        )
    assert sparse.issparse(features)
    assert features.sum(axis=1).tolist() == [1, 1, 0, 0, 1, 1]
    assert (
        encoder.get_feature_names_out()[features.indices].tolist()
        == ["shop=s7"] * 2 + ["shop="] * 2
    )


def test_a_code_that_was_parsed_as_a_number_still_finds_its_level():
    encoder, _ = encoder_for(["007", "012"] * 60)
    as_text, as_number = (
        encoder.transform(pd.DataFrame({"x": [code], "other": 0})) for code in ("007", 7.0)
    )
    np.testing.assert_array_equal(as_number, as_text)


def test_the_whole_column_decides_the_order_of_day_and_month():
    early = [f"{day:02}/{month:02}/2021" for day in range(1, 11) for month in range(1, 12)]
    assert encoder_for([*early, "13/01/2021"])[0].columns_[0].form == "%d/%m/%Y"
    assert encoder_for([*early, "01/13/2021"])[0].columns_[0].form == "%m/%d/%Y"
    with pytest.raises(ValueError, match="day-first or month-first.*date_format"):
        encoder_for(early)
    with pytest.raises(ValueError, match="mix day-first and month-first"):
        encoder_for([*early, "13/01/2021", "01/13/2021"])
    assert encoder_for(early, date_format="%d/%m/%Y")[0].kinds_["x"] == "date"


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": []}), "0 sample"),
        (pd.DataFrame({"a": [1, 1]}), "no column is left.*constant"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns are named 'a'"),
        (pd.DataFrame({"a": [[1], [2]]}), "lists or records"),
        (pd.DataFrame({"a": ["x", "y" * 200_000]}), "row 2.*limit of 100,000"),
        (np.zeros((2, 10_001)), "limit is 10,000"),
        (np.zeros(3), "rows and columns"),
    ],
)
def test_bad_tables(X, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(X)


def test_words_are_hashed_as_in_scikit_learn():
    draw, letters = np.random.default_rng(1), list("az09é\0€語🙂")
    words = ["".join(letters[i] for i in draw.integers(9, size=size)) for size in range(40)]
    for some in ([], [""], words, [*words, "x" * 100_000, *words[::-1]]):
        expected = [murmurhash3_32(word, positive=True) for word in some]
        assert murmur_hashes(some).tolist() == expected


def test_a_texts_words_do_not_depend_on_whether_the_others_are_ascii():
    seen = pd.DataFrame({"x": [f"word{number} and more" for number in range(120)]})
    encoder = TableEncoder(kinds={"x": "text"}).fit(seen)
    texts = [f"One{chr(code)}two 3" for code in range(128)]
    alone, mixed = (pd.DataFrame({"x": each}) for each in (texts, [*texts, "é"]))
    np.testing.assert_array_equal(answers(encoder, alone), answers(encoder, mixed)[:-1])


def test_polars_integers_of_128_bits():
    if not hasattr(pl, "Int128"):
        pytest.skip("they came in Polars 1.18")
    narrow = pl.DataFrame({"n": [3, None, -8, 20] * 9})
    wide = narrow.cast(pl.Int128)
    np.testing.assert_array_equal(
        TableEncoder().fit_transform(wide), TableEncoder().fit_transform(narrow)
    )
