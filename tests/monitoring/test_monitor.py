"""What a monitor of tables finds, and the input that it takes."""

import json
import weakref

import numpy as np
import polars as pl
import pytest

import kernelmean as km
from benchmarks.streams import flights, rates
from kernelmean.monitoring import state
from tests.monitoring.orders import first, orders

pytestmark = pytest.mark.filterwarnings("ignore:Only gaps:kernelmean.KernelMeanWarning")

TODAY, price = orders(30), pl.col("price")
SPOILED = {
    "price is missing in 100% of rows; usually": price.cast(pl.Null, strict=False),
    "price is missing in 10% of rows. It is the only missing cell": first(20, None, "price"),
    "count is exactly 0 in 20% of rows; usually 0%.": first(40, 0, "count"),
    "count is exactly -999 in 10% of rows; usually 0%.": first(20, -999, "count"),
    "count is above": first(12, 100 * pl.col("count"), "count"),
    "price is above": (price * 2.5).round(2),
    "count is infinity in 20% of rows; usually 0%.": first(40, np.inf, "count"),
    "price is a whole number in 100% of rows": price.round(0),
    "shipped holds numbers; usually it holds dates.": pl.col("shipped").dt.weekday(),
    "shipped is stored as numbers; usually it is stored as dates.": pl.col("shipped").cast(int),
    "price holds text; usually it holds numbers.": price.cast(pl.String) + " or so, or 9",
    "shop is 'north' in 0% of rows; usually": pl.col("shop").replace("north", "top"),
    "paid is 'true' in 18%": first(150, False, "paid"),
    "shipped is a placeholder, such as a date in 1970, in 15%": first(
        30, pl.date(1970, 1, 1), "shipped"
    ),
    "shipped repeats its commonest value in >99%": pl.col("shipped").max(),
    "order_id repeats an earlier value in 14% of rows": first(30, pl.lit("A000000"), "order_id"),
    "The length of order_id is at most 5 in 100%": pl.col("order_id").str.slice(3),
    "The length of note is": pl.col("note").str.slice(0, 25),
    "extra is a new column.": pl.lit(1).alias("extra"),
}


def test_columns_get_the_types_that_compare_gives_them(monitor):
    assert monitor.columns == {
        "day": "date",
        "order_id": "id",
        "shipped": "date",
        "price": "number",
        "weight": "number",
        "count": "number",
        "shop": "category",
        "paid": "category",
        "note": "text",
    }


def test_an_ordinary_day_is_quiet(monitor):
    check = monitor.check(TODAY)
    assert (check.alarm, check.findings, check.rows, check.reference) == (False, (), 200, 24)
    assert 0 < check.score < 1
    assert {column.name for column in check.columns} == set(TODAY.columns)
    assert not any(column.unusual or column.summary for column in check.columns)
    assert monitor.check(TODAY.to_pandas()).to_dict() == check.to_dict()


@pytest.mark.parametrize("message", SPOILED)
def test_a_fault_in_a_column_is_described_and_no_other_column_is_named(monitor, message):
    check = monitor.check(TODAY.with_columns(SPOILED[message]))
    assert check.alarm
    assert check.columns[0].summary.startswith(message)
    assert [column.unusual for column in check.columns[:2]] == [True, False]
    assert json.loads(json.dumps(check.to_dict(), allow_nan=False))["type"] == "check"


@pytest.mark.parametrize(
    ("batch", "kind", "message"),
    [
        (TODAY[:20], "rows", "There are 20 rows; usually 200."),
        (TODAY[:0], "rows", "The batch is empty."),
        ([], "rows", "The batch is empty."),
        (pl.concat([TODAY[:160], TODAY[:40]]), "duplicates", "Copies of other rows make up 20%"),
        (TODAY.drop("shop"), "schema", "shop is absent; usually it is there."),
        (TODAY.rename({"shop": "store"}), "schema", "shop is absent, and store is new."),
        (pl.DataFrame({"other": range(200)}), "schema", "day is absent"),
        (TODAY.with_columns(pl.col("count").shuffle(0)), "values", "The rank correlation of price"),
    ],
)
def test_a_fault_in_the_whole_batch_is_a_finding(monitor, batch, kind, message):
    finding = monitor.check(batch).findings[0]
    assert (finding.kind, finding.message[: len(message)]) == (kind, message)


def test_a_share_says_which_rows_it_is_of(monitor):
    spoiled = TODAY.with_columns(first(80, 0, "count")).with_columns(first(40, None, "count"))
    assert "count is exactly 0 in 25% of non-missing rows" in str(monitor.check(spoiled))


def test_a_column_that_is_always_empty_does_not_hide_lone_gaps(days):
    *reference, last = (own.select("price", "weight", spare=None) for own in [*days, TODAY])
    [finding] = (
        km.Monitor.learn(reference).check(last.with_columns(first(20, None, "price"))).findings
    )
    assert finding.message.startswith("price is missing in 10% of rows. It is the only missing")


def test_an_absent_column_is_not_blamed_on_one_whose_gaps_go_with_it(monitor):
    gappy = TODAY.with_columns(first(25, None, "price"), first(25, None, "weight"))
    assert [own.columns for own in monitor.check(gappy.drop("price")).findings] == [("price",)]


def test_dates_and_truth_values_may_be_stored_in_any_way(monitor):
    other = TODAY.with_columns(pl.col("day", "shipped").cast(str), pl.col("paid").cast(int))
    with pytest.warns(km.KernelMeanWarning, match="read as true and false"):
        assert monitor.check(other).columns == monitor.check(TODAY).columns


def test_numbers_that_are_now_stored_as_text_raise_an_alarm(monitor):
    with pytest.warns(km.KernelMeanWarning, match="is read as numbers"):
        [finding] = monitor.check(TODAY.with_columns(pl.col("count").cast(str))).findings
    assert finding.message == "count is stored as text; usually it is stored as numbers."


def test_a_declared_category_is_kept_as_written_but_for_the_writers_spelling(days, tmp_path):
    types = dict.fromkeys(["paid", "count", "shop"], "category")
    monitor = km.Monitor.learn(days[:9], alpha=0.1, columns=list(types), types=types)
    other = TODAY.with_columns(pl.col("count").cast(float), pl.col("shop").str.to_uppercase())
    other.write_csv(tmp_path / "other.csv")
    with pytest.warns(km.KernelMeanWarning, match="read as one level"):
        check = monitor.check(tmp_path / "other.csv")
    assert [own.name for own in check.columns if own.unusual] == ["shop"]


def test_the_groups_of_a_dataframe_are_batches(days):
    table = pl.concat(days[:9]).select(pl.col("day").cast(str), "price")
    for groups in table.group_by("day", maintain_order=True), table.to_pandas().groupby("day"):
        assert km.Monitor.learn(groups, alpha=0.1, ignore="day").batches[1] == "2024-01-02"


def test_a_shuffled_column_is_ranked_before_the_columns_that_it_goes_with(rng):
    *batches, last = rng.normal(size=(21, 300, 1)) + 0.5 * rng.normal(size=(21, 300, 5))
    last[:, 3] = rng.permutation(last[:, 3])
    check = km.Monitor.learn(batches).check(last)
    assert check.columns[0].name == "3"
    assert len(check.findings) == 1


def test_an_update_accepts_its_batch_and_nothing_else(monitor):
    changed = TODAY.with_columns(price * 2.5, pl.col("shop").replace("north", "top"), extra=1.5)
    updated = monitor.update(changed)
    assert len(updated.batches) == len(monitor.batches) + 1
    assert (monitor.check(changed).alarm, updated.check(changed).alarm) == (True, False)
    assert not updated.check(TODAY).alarm
    assert updated.check(changed.with_columns(first(40, 0, "count"))).columns[0].name == "count"


def test_updating_with_ordinary_batches_equals_learning_from_them(rng):
    *batches, last = rng.normal(size=(23, 100, 3))
    updated = km.Monitor.learn(batches[:20]).update(batches[20]).update(batches[21])
    assert updated.check(last + 1).to_dict() == km.Monitor.learn(batches).check(last + 1).to_dict()


def test_the_order_of_rows_and_columns_does_not_matter(monitor):
    shuffled = TODAY.sample(fraction=1, shuffle=True, seed=0).select(TODAY.columns[::-1])
    assert monitor.check(shuffled).to_dict() == monitor.check(TODAY).to_dict()


def test_files_a_mapping_and_one_table_give_the_same_monitor(days, tmp_path):
    paths = [tmp_path / f"{day}.csv" for day in range(len(days))]
    for day, path in zip(days, paths, strict=True):
        day.write_csv(path)
    spoiled = TODAY.with_columns(price * 2.5)
    monitors = [
        km.Monitor.learn(paths, ignore="day"),
        km.Monitor.learn(dict(enumerate(days)), ignore="day"),
        km.Monitor.learn(pl.concat(days[::-1]), time="day"),
    ]
    assert [own.batches[1] for own in monitors] == ["1.csv", "1", "2024-01-02"]
    a, b, c = (own.check(spoiled).to_dict() for own in monitors)
    assert a == b == c


def test_learning_holds_one_large_batch_at_a_time(rng):
    references = []

    def batches():
        for _ in range(20):
            assert sum(own() is not None for own in references) <= 1
            references.append(weakref.ref(batch := rng.normal(size=10_000)))
            yield batch

    assert len(km.Monitor.learn(batches()).batches) == 20


def test_only_the_latest_batches_are_kept(rng, monkeypatch):
    monkeypatch.setattr(state, "MOST_BATCHES", 20)
    with pytest.warns(km.KernelMeanWarning, match="keeps only its last 20"):
        monitor = km.Monitor.learn(list(rng.normal(size=(23, 30))))
    assert (monitor.batches[0], len(monitor.batches)) == ("batch 4", 20)
    assert monitor.update(rng.normal(size=30)).batches[0] == "batch 5"


def test_small_batches_are_typed_together(rng):
    """Alone, each batch's airports would look like ids, and its row numbers like measurements."""
    airports = [f"airport {letter}{other}" for letter in "abcdefgh" for other in "stuvwxyz"]
    batches = [pl.DataFrame({"n": range(50), "to": rng.choice(airports, 50)}) for _ in range(20)]
    assert km.Monitor.learn(batches).columns == {"n": "id", "to": "category"}


def test_a_file_whose_codes_happen_to_be_digits_keeps_them_as_categories(rng, tmp_path):
    def codes(*levels):
        return pl.DataFrame({"code": rng.choice(["01", "02", "03", *levels], 100)})

    monitor = km.Monitor.learn([codes(*"AB"[: day % 3]) for day in range(21)])
    codes().write_csv(tmp_path / "digits.csv")
    assert not monitor.check(tmp_path / "digits.csv").alarm


def test_a_file_saved_in_another_way_gives_the_same_check(monitor, tmp_path):
    TODAY.write_csv(tmp_path / "clean.csv")
    retyped = TODAY.with_columns(pl.col("shop").str.to_uppercase()).rename(str.title)
    text = retyped.write_csv(separator=";", decimal_comma=True, date_format="%d %b %Y")
    (tmp_path / "other.csv").write_text("Orders of the day\n\n" + text.replace("true", "TRUE"))
    with pytest.warns(km.KernelMeanWarning):
        other = monitor.check(tmp_path / "other.csv")
    assert other.columns == monitor.check(tmp_path / "clean.csv").columns


def test_a_note_is_not_repeated_for_every_batch(rng):
    batches = [pl.DataFrame({"mass": [f"{v:.2f} kg" for v in rng.random(50)]}) for _ in range(20)]
    with pytest.warns(km.KernelMeanWarning) as caught:
        km.Monitor.learn(batches)
    assert [str(own.message)[:24] for own in caught] == [
        "Column 'mass' of batch 1",
        "Later batches give notes",
    ]


@pytest.mark.parametrize(
    ("batches", "options", "message"),
    [
        ([TODAY] * 4, {}, "at least 5 reference batches .* and 19 to promise its level; got 4"),
        ([], {}, "no rows to learn from"),
        (TODAY, {}, "Expected several batches"),
        ([TODAY] * 5, {"time": "day"}, "cuts one table into batches"),
        ([TODAY] * 5, {"every": "1d"}, "needs time="),
        ([TODAY] * 5, {"ignore": "pryce"}, "has no column 'pryce'"),
        ([TODAY] * 5, {"columns": ["price", "pryce"]}, "has no column 'pryce'"),
        ([TODAY] * 5, {"types": {"pryce": "id"}}, "Cannot set the type of 'pryce'"),
        ([TODAY] * 5, {"alpha": 5}, "alpha must be"),
        ([TODAY] * 5, {"kernel": km.kernels.Gaussian()}, "Tables need none"),
        ([TODAY, ["a", "b"]], {}, "Give batches of one kind"),
        ([["a", "b"]] * 20, {"columns": "a"}, "apply only to tables"),
    ],
)
def test_bad_input_is_refused(batches, options, message):
    with pytest.raises(km.InputError, match=message):
        km.Monitor.learn(batches, **options)


def test_the_flights_of_a_year_meet_the_targets(data, tmp_path):

    stream = flights(data)
    with pytest.warns(km.KernelMeanWarning, match="unlike the others"):  # a blizzard
        monitor = km.Monitor.learn(stream.reference)

    def judge(batch):
        check = monitor.check(batch)
        unusual = [column.name for column in check.columns if column.unusual]
        return check.alarm, [column.name for column in check.columns], unusual

    alarms, caught = rates(stream, judge)
    assert np.mean(alarms) <= 0.1
    assert np.mean(caught) >= 0.9
    monitor.save(tmp_path / "flights")
    assert (tmp_path / "flights").stat().st_size < 1e6
