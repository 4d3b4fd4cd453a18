"""A cell has one meaning, however it is spelled and whichever rows are beside it."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import require_onnxruntime
from tabular import answers, shop

from rosenblatt import DriftWarning, TableEncoder, read_table, to_onnx

pytestmark = pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
rng = np.random.default_rng(0)


@pytest.fixture
def read(tmp_path):
    def read(cells, name="x", **options):
        pd.DataFrame({name: cells, "n": 1.5}).to_csv(tmp_path / "t.csv", index=False)
        return read_table(tmp_path / "t.csv", **options)

    return read


def column(cells, name="x"):
    return pd.DataFrame({name: cells})


def levels_found(levels, cells):
    encoder = TableEncoder(kinds={"x": "category"}).fit(column(levels))
    names = [name.removeprefix("x=") for name in encoder.get_feature_names_out()]
    features = encoder.transform(column(cells))
    return [names[row.argmax()] if row.any() else None for row in features], encoder, features


SPELLINGS = [
    (["3", "40"], ["3.0", "40.00", "003", "4"], ["3", "40", "3", None]),
    (["0042", "0.50"], ["42", "42.0", "0.5"], ["0042", "0042", "0.50"]),
    (["TRUE", "FALSE"], ["True", "false", "1", "0.0"], ["TRUE", "FALSE", "TRUE", "FALSE"]),
    (["McLeod", "Zürich"], ["MCLEOD", "mcLEOD", "ZÜRICH"], ["McLeod", "McLeod", "Zürich"]),
    (["us", "US", "uk"], ["us", "US", "Us", "UK"], ["us", "US", None, "uk"]),
    (["05", "5"], ["05", "5", "5.0"], ["05", "5", None]),
    (["None", "Gas"], ["", "gas", "NA"], ["None", "Gas", "None"]),
    (["EU", "NA", "APAC"], ["NA", "", "eu"], ["NA", "NA", "EU"]),
    (["EU", "NA", "APAC", ""], ["NA", ""], ["NA", ""]),
    (["yes", "NA", "no"], ["NA", "", "YES"], ["", "", "yes"]),
    (["9007199254740993", "x"], ["9007199254740992", "9007199254740993.0"], [None, "9007199254740993"]),
]  # fmt: skip


@pytest.mark.parametrize(("levels", "cells", "expected"), SPELLINGS)
def test_levels_match_across_spellings_unless_training_told_them_apart(levels, cells, expected):
    found, encoder, features = levels_found(levels, cells)
    assert found == expected
    session = require_onnxruntime().InferenceSession(to_onnx(encoder).SerializeToString())
    exported = session.run(None, {"x": np.array(cells, object)[:, None]})[0]
    np.testing.assert_array_equal(exported, features)


def test_typed_cells_find_their_levels():
    assert levels_found(["2024-05-01", "x"], pd.to_datetime(["2024-05-01"]))[0] == ["2024-05-01"]
    assert levels_found([True, False], [0.0, 1.0])[0] == ["false", "true"]
    assert levels_found(["1,000", "5%"], [5, 1000])[0] == ["5%", "1,000"]


def test_a_table_that_pandas_saved_again_has_the_same_features():
    text = "tier,flag,heat,area\n" + "01,TRUE,None,NA\n02,FALSE,Gas,EU\n,TRUE,Oil,APAC\n" * 9
    original = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    again = pd.read_csv(io.StringIO(text))
    encoder = TableEncoder().fit(original)
    for other in (again, pd.read_csv(io.StringIO(again.to_csv()), dtype=str)):
        np.testing.assert_array_equal(encoder.transform(other), encoder.transform(original))


def test_no_row_depends_on_the_others():
    frame = (
        shop(60)[0].astype(str).assign(cost=[f"${k:,}.5" if k % 2 else k for k in range(980, 1040)])
    )
    frame.loc[::7, "member"], frame.loc[::5, "colour"] = "1", "RED"
    encoder = TableEncoder().fit(frame)
    alone = [answers(encoder, frame[row : row + 1]) for row in range(len(frame))]
    np.testing.assert_array_equal(np.vstack(alone), answers(encoder, frame))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["- $3.50", "+ $4", "$-5", "($6)", "$ (7)", "8$"], [-3.5, 4, -5, -6, -7, 8]),
        (["₹1,23,456", "₹12,000.5"], [123456, 12000.5]),
        (["R$ 5", "R$ 1,200"], [5, 1200]),
        (["12 %", "−3%"], [12, -3]),
        (["1 days 01:00:00", "0 days 00:00:30"], [90000, 30]),
        (["08", *map(str, range(100, 130))], [8, *range(100, 130)]),
        (["1.5", "inf", "-Infinity"], [1.5, np.inf, -np.inf]),
        (["2.5", "2.50", "7.75"], [2.5, 2.5, 7.75]),
    ],
)
def test_numbers(read, cells, numbers):
    assert read(cells)["x"].tolist() == numbers


@pytest.mark.parametrize(
    "cells",
    [
        ["$5", "€5"],
        ["3.1", "3.10", "3.2"],
        ["08", "12"],
        ["--5", "7"],
        ["1.2.10", "2.3.11"],
        ["09:00-12:00", "10:00-11:00"],
        ["EU", "NA", "APAC"],
    ],
)
def test_text_that_would_lose_its_meaning_stays_text(read, cells):
    assert read(cells)["x"].tolist() == cells


def test_the_user_may_overrule_na(read):
    assert read(["YES", "NA", "NO"])["x"].isna().tolist() == [False, True, False]
    assert read(["yes", "NA"], not_missing="NA")["x"].tolist() == ["yes", "NA"]
    assert read(["EU", "NA", "US"], missing="NA")["x"].isna().tolist() == [False, True, False]


def amounts(form):
    return column([form.format(value) for value in np.arange(40) * 1.25])


@pytest.mark.parametrize(
    ("trained", "same", "other"),
    [
        ("${}", "{}", "£{}"),
        ("{} lb", "{}LBS", "{} kg"),
        ("{}%", "{} %", "${}"),
        ("CHF {}", "{} CHF", "EUR {}"),
        ("{} °C", "{}℃", "{} °F"),
        ("{} months", "{} Month", "{} years"),
    ],
)
def test_a_unit_is_remembered_and_another_is_refused(trained, same, other):
    encoder = TableEncoder().fit(amounts(trained))
    np.testing.assert_array_equal(
        encoder.transform(amounts(same)), encoder.transform(amounts("{}"))
    )
    with pytest.raises(ValueError, match="'x' holds amounts in .* row 1 has"):
        encoder.transform(amounts(other))
    for mixed in (20, 1):
        with pytest.raises(ValueError, match="'x' holds amounts in"):
            TableEncoder().fit(pd.concat([amounts(trained), amounts(other)[:mixed]]))


def test_units_after_decimal_commas(tmp_path):
    (tmp_path / "t.csv").write_text("w;n\n1,5 kg;1\n1,250 kg;#DIV/0!\n2.000,5 kg;3\n")
    table = read_table(tmp_path / "t.csv")
    assert table["w"].tolist() == ["1.5 kg", "1.250 kg", "2000.5 kg"]
    assert table["n"].isna().tolist() == [False, True, False]


def test_a_currency_is_remembered_through_read_table(read):
    encoder = TableEncoder().fit(read(amounts("${}")["x"]))
    for euros in (read(amounts("€{}")["x"]), amounts("€{}")):
        with pytest.raises(ValueError, match="'x' holds .*€"):
            encoder.transform(euros)


def test_numbers_that_a_frame_leaves_in_doubt_are_refused():
    with pytest.raises(ValueError, match="decimal comma"):
        TableEncoder().fit(column([f"{k},{k % 7}5" for k in range(50)]))
    with pytest.raises(ValueError, match="holds fractions, but row 2 has '12%'"):
        TableEncoder().fit(column(rng.random(50))).transform(column(["0.1", "12%"]))
    seats = column([f"{row}{seat}" for row in range(1, 30) for seat in "ABCD"] * 3)
    assert TableEncoder().fit(seats).kinds_ == {"x": "category"}


DAYS = pd.date_range("2022-02-05 06:30", periods=70, freq="125h")


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%y", "%m/%d/%y %H:%M", "%y/%m/%d", "%y.%m.%d", "%d.%m.%y", "%Y%m%d", "%Y%m%d%H%M%S",
        "%d%b%y", "%d%b%Y:%H:%M:%S", "%Y年%m月%d日", "%Y년%m월%d일", "%A, %B %d, %Y", "%B %dth, %Y",
        "%a, %d %b %Y %H:%M:%S GMT", "%d/%m/%Y %H:%M:%S.%f", "%d/%m/%Y %I:%M %p EST",
    ],
)  # fmt: skip
def test_dates(read, form):
    assert read(DAYS.strftime(form))["x"].dt.strftime(form).tolist() == DAYS.strftime(form).tolist()


@pytest.mark.parametrize("form", ["%d/%m/%y", "%y/%m/%d", "%m-%d-%y"])
@pytest.mark.parametrize("step", ["ME", "BME", "MS", "SMS", "QE", "YE", "W", "D"])
@pytest.mark.parametrize(("start", "count"), [("2003", 24), ("2016", 96), ("2024-03-13", 9)])
def test_years_of_two_digits_are_read_rightly_or_refused(read, form, step, start, count):
    days = pd.date_range(start, periods=count, freq=step)
    days = days[days.year < 2040]
    try:
        found = read(days.strftime(form))["x"]
    except ValueError as error:
        assert repr(form) in str(error)  # noqa: PT017
        found = read(days.strftime(form), date_format=form)["x"]
    assert found.tolist() == days.tolist()


def test_digits_are_dates_only_where_the_name_or_the_values_show_it():
    frame = pd.DataFrame({
        "order_date": [20230131, 20230201] * 20,
        "month": [202301, 202302] * 20,
        "amount": [20230131, 20230201] * 20,
        "x": DAYS[:40].strftime("%Y%m%d").astype(float),
    })  # fmt: skip
    encoder = TableEncoder().fit(frame)
    assert list(encoder.kinds_.values()) == ["date", "date", "number", "date"]
    dated = frame.assign(
        x=DAYS[:40].normalize(), amount=pd.to_datetime(frame["amount"].astype(str))
    )
    np.testing.assert_array_equal(encoder.transform(dated), encoder.transform(frame))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kolkata", "UTC"])
@pytest.mark.parametrize("as_text", [False, True])
def test_times_with_a_zone_move_to_that_of_training(read, zone, as_text):
    times = DAYS.tz_localize(zone)
    encoder = TableEncoder().fit(column(times.astype(str) if as_text else times))
    expected, west = encoder.transform(column(times)), times.tz_convert("America/New_York")
    for other in (
        column(west),
        column(west.strftime("%Y-%m-%d %H:%M %Z")),
        column(times.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ")),
        read(west),
    ):
        np.testing.assert_array_equal(encoder.transform(other), expected)
    if not as_text:
        np.testing.assert_array_equal(encoder.transform(column(DAYS)), expected)


def test_a_time_of_day_is_the_same_as_text_and_typed():
    typed, text = column(DAYS.time), column(DAYS.strftime("%H:%M"))
    for encoder in (TableEncoder().fit(typed), TableEncoder().fit(text)):
        np.testing.assert_array_equal(encoder.transform(typed), encoder.transform(text))


def test_arrow_string_views_are_text():
    table = pa.table({"x": pa.array(["a", "b"], pa.string_view())})
    assert TableEncoder().fit(table).kinds_ == {"x": "category"}


COUNT, SORTED, MIXED = np.arange(1, 241), np.repeat([0, 1, 2], 80), np.arange(240) % 3


@pytest.mark.parametrize(
    ("name", "values", "y", "kind"),
    [
        ("entry", COUNT, SORTED, "identifier"),
        ("0", np.sort(rng.permutation(300)[:240]), SORTED, "identifier"),
        ("Unnamed: 0", rng.permutation(COUNT), MIXED, "identifier"),
        ("customerID", rng.integers(10**8, size=240), MIXED, "identifier"),
        ("index", COUNT, None, "identifier"),
        ("entry", COUNT, MIXED, "number"),
        ("week", COUNT, SORTED, "number"),
        ("depth", COUNT, None, "number"),
        ("x", COUNT, COUNT * 2.0, "number"),
        ("pressure", rng.permutation(COUNT), SORTED, "number"),
        ("consumer index", rng.permutation(COUNT), None, "number"),
        ("paid", rng.integers(10**6, size=240), None, "number"),
        ("lines_of_code", COUNT % 50, None, "number"),
        ("ZipCode", 10_000 + COUNT % 30, None, "category"),
        ("post_code", [f"AB{k % 150} 1CD" for k in COUNT], None, "category"),
        ("store_id", COUNT % 12, None, "category"),
        ("review", [f"这个产品很好{chr(0x4E00 + k)}" for k in COUNT], None, "text"),
    ],
)
def test_identifiers_quantities_and_codes(name, values, y, kind):
    encoder = TableEncoder().fit(pd.DataFrame({name: values, "other": rng.random(240)}), y)
    assert (encoder.kinds_ | encoder.ignored_)[name] == kind


@pytest.mark.filterwarnings("error::rosenblatt.DriftWarning")
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("price", lambda cells: cells.fillna(1) * 1e6, "outside the training range"),
        ("price", lambda cells: cells.mask(cells.index % 10 < 7), r"7\d% are missing"),
        ("colour", lambda cells: "dark " + cells, "unseen in training"),
        ("member", lambda cells: cells.map(lambda _: None), "100% are missing"),
        ("review", lambda cells: cells.str[:0], "100% are missing"),
        ("day", lambda cells: cells - pd.Timedelta(days=9999), "100% are earlier"),
    ],
)
def test_columns_unlike_those_in_training_are_named(name, change, message):
    encoder, new = TableEncoder().fit(shop()[0]), shop(200, seed=1)[0]
    encoder.transform(new.assign(day=new["day"] + pd.Timedelta(days=9999)))
    with pytest.warns(DriftWarning, match=f"'{name}'.*{message}") as warned:
        encoder.transform(new.assign(**{name: change(new[name])}))
    assert len(warned) == 1


@pytest.mark.filterwarnings("error::rosenblatt.DriftWarning")
def test_what_was_usual_in_training_draws_no_warning():
    frame = pd.DataFrame({
        "cabin": np.where(rng.random(4000) < 0.8, np.nan, rng.random(4000)),
        "shop": rng.integers(2500, size=4000).astype(str).astype(object) + "s",
    })  # fmt: skip
    encoder = TableEncoder().fit(frame[:3000])
    for rows in (1000, 40, 1):
        assert encoder.transform(frame[-rows:]).shape[0] == rows


def test_excels_months_are_dates_unless_their_numbers_are_days():
    months, days = (pd.date_range("2009-01-01", periods=90, freq=step) for step in ("MS", "4D"))
    frame = pd.DataFrame({"month": months.strftime("%b-%y"), "day": days.strftime("%b-%d")})
    encoder = TableEncoder().fit(pd.concat([frame] * 3))
    assert encoder.kinds_ == {"month": "date", "day": "category"}
    assert encoder.columns_[0].last == months[-1].timestamp()
