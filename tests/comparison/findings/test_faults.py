"""Each pipeline fault is named with the right kind and column, and nothing else is blamed."""

import numpy as np
import pandas as pd
import pytest

import kernelmean as km

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")

ROWS = 1000


def orders(rng, start=0):
    size = rng.normal(size=ROWS)
    words = np.array(["late", "quiet", "door", "please", "ring", "twice", "gift"])
    return pd.DataFrame(
        {
            "order_id": [f"N{start + row}" for row in range(ROWS)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, ROWS), "D"),
            "note": [" ".join(rng.choice(words, count)) for count in rng.integers(6, 12, ROWS)],
            "price": np.round(50 + 8 * size + 4 * rng.normal(size=ROWS), 2),
            "weight": np.round(20 + 3 * size, 3),
            "items": rng.poisson(3, ROWS),
            "shop": rng.choice(["north", "south", "east", "web"], ROWS, p=[0.4, 0.3, 0.2, 0.1]),
        }
    )


@pytest.fixture
def tables(rng):
    return orders(rng), orders(rng, ROWS)


def first(share):
    return np.arange(ROWS) < share * ROWS


def named(result):
    return {(finding.kind, *finding.columns) for finding in result.findings}


FAULTS = {
    "none": (lambda t: t, set(), ""),
    "later dates": (lambda t: t.assign(day=t.day + pd.Timedelta(days=90)), set(), ""),
    "dropped": (lambda t: t.drop(columns="items"), {("schema", "items")}, "only in x"),
    "added": (lambda t: t.assign(tax=1.5), {("schema", "tax")}, "only in y"),
    "renamed": (
        lambda t: t.rename(columns={"price": "cost", "shop": "site"}),
        {("schema", "price", "cost"), ("schema", "shop", "site")},
        "renamed",
    ),
    "words": (lambda t: t.assign(price="n" + t.price.astype(str)), {("schema", "price")}, "text"),
    "as text": (lambda t: t.astype({"price": str}), {("schema", "price")}, "stored as numbers"),
    "join": (
        lambda t: t.loc[t.index.repeat(1 + first(0.3))],
        {("duplicates",), ("duplicates", "order_id")},
        "1,000 of 1,300",
    ),
    "ids reused": (
        lambda t: t.assign(order_id=t.order_id.mask(first(0.2), "N0")),
        {("duplicates", "order_id")},
        "0% → 20%",
    ),
    "rows lost": (lambda t: t[first(0.1)], {("rows",)}, "100 rows"),
    "no dates": (lambda t: t.assign(day=pd.NaT), {("missing", "day")}, "0% → 100%"),
    "1970": (lambda t: t.assign(day=pd.Timestamp(0)), {("values", "day")}, "1970-01-01"),
    "seconds as milliseconds": (
        lambda t: t.assign(day=pd.to_datetime(1.7e9 + 7000 * t.index, unit="ms")),
        {("values", "day")},
        "placeholders such as 1970-01-20",
    ),
    "some dates": (
        lambda t: t.assign(day=t.day.mask(first(0.2), pd.Timestamp("2099-12-31"))),
        {("values", "day")},
        "2099-12-31 in 0% → 20%",
    ),
    "no ids": (lambda t: t.assign(order_id=None), {("missing", "order_id")}, "0% → 100%"),
    "cut text": (lambda t: t.assign(note=t.note.str[:25]), {("values", "note")}, "→ 25."),
    "unit": (lambda t: t.assign(weight=t.weight * 2.2), {("values", "weight")}, "median"),
    "tail": (
        lambda t: t.assign(price=t.price.mask(first(0.03), t.price * 100)),
        {("values", "price")},
        "values above ",
    ),
    "emptied": (lambda t: t.assign(price=t.price.mask(first(0.2))), {("missing", "price")}, "20%"),
    "no levels": (lambda t: t.assign(shop=t.shop.mask(first(0.2))), {("missing", "shop")}, "20%"),
    "zeros": (
        lambda t: t.assign(price=t.price.mask(first(0.2), 0)),
        {("values", "price")},
        "the value 0: 0% → 20%",
    ),
    "level": (
        lambda t: t.replace({"shop": {"web": "online"}}),
        {("levels", "shop"), ("values", "shop")},
        "'web' only in x",
    ),
    "shuffled": (
        lambda t: t.assign(price=np.roll(t.price, 1)),
        {("values", "price", "weight")},
        "rank correlation",
    ),
    "rounded": (lambda t: t.round({"weight": 1}), {("values", "weight")}, "rounded to 1 decimal"),
}


@pytest.mark.parametrize(("fault", "expected", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named(tables, fault, expected, words):
    result = km.compare(tables[0], fault(tables[1]), rng=0)
    assert named(result) == expected
    assert words in " ".join(finding.message for finding in result.findings)


def test_a_second_fault_hides_nothing_and_does_not_lower_the_effect(tables):
    a, b = tables[0], FAULTS["shuffled"][0](tables[1])
    one = km.compare(a, b, rng=0)
    two = km.compare(a, b.assign(items=b["items"].mask(first(0.05))), rng=0)
    assert named(two) == {("values", "price", "weight"), ("missing", "items")}
    assert two.effect >= one.pairs[0].effect == two.pairs[0].effect > 0.3


def test_faults_within_the_allowance_are_no_findings(tables):
    a, b = tables
    b = b.assign(price=b.price.mask(first(0.04)), shop=b.shop.mask(first(0.04), "test"))
    assert {("missing", "price"), ("levels", "shop")} <= named(km.compare(a, b, rng=0))
    assert not km.compare(a, b, contamination=0.04, rng=0).findings


def test_a_fifth_of_500_levels_replaced_is_named(rng):
    a, b = rng.integers(0, 500, (2, 5000))
    b = np.where(b % 5 == 0, b + 1000, b)
    a, b = (pd.DataFrame({"town": [f"t{i}" for i in own], "v": rng.random(5000)}) for own in (a, b))
    result = km.compare(a, b, rng=0)
    assert [column.name for column in result.columns if column.changed] == ["town"]
    assert named(result) == {("levels", "town"), ("values", "town")}
    assert result.findings[0].effect == pytest.approx(0.2, abs=0.03)


def test_a_sample_that_collapsed_is_not_merged_away(rng):
    x, y = rng.normal(size=(2, 600, 3))
    result = km.compare(x, y[np.arange(600) % 40], rng=0)
    assert "40 of 600 are distinct" in result.findings[0].message
    assert result.findings[0].kind == "duplicates"
    assert result.columns[0].effect > 0.1


def test_leaked_rows_are_counted_but_discrete_rows_are_no_finding(tables, rng):
    a, b = tables
    result = km.compare(a, pd.concat([b[:700], a[:300]]).assign(order_id=b.order_id.values), rng=0)
    assert (result.shared_rows, named(result)) == (300, {("shared",)})
    result = km.compare(a[["items", "shop"]], b[["items", "shop"]], rng=0)
    assert result.shared_rows > 950
    assert not result.findings


def test_a_second_fault_does_not_hide_leaked_rows(tables):
    a, b = tables
    b = pd.concat([b[:700], a[:300]]).assign(day=pd.NaT).round({"weight": 1})
    assert named(km.compare(a, b, rng=0)) == {("shared",), ("missing", "day"), ("values", "weight")}


def test_truncated_ids_are_found(tables):
    a, b = (table.assign(order_id=table.order_id + "@example.org") for table in tables)
    result = km.compare(a, b.assign(order_id=b.order_id.str[:-4]), rng=0)
    assert named(result) == {("values", "order_id")}


def test_one_day_against_a_few_is_no_collapse(tables):
    days = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(ROWS) % 5, "D")
    assert not km.compare(tables[0].assign(day=days[0]), tables[1].assign(day=days), rng=0).findings


@pytest.mark.parametrize("alpha", [0.003, 0.00025])
def test_a_small_alpha_can_still_be_reached(tables, alpha):
    a, b = (table[["price", "weight"]][:300] for table in tables)
    result = km.compare(a, FAULTS["shuffled"][0](b), alpha=alpha, rng=0)
    assert named(result) == {("values", "price", "weight")}


def test_strings_have_findings_too(rng):
    x, y = (["".join(word) for word in own] for own in rng.choice(list("ACGT"), (2, 80, 30)))
    assert named(km.compare(x, x[:30] + y[30:], rng=0)) == {("shared",)}
    assert named(km.compare(x, [word[:20] + 10 * "A" for word in y], rng=0)) == {("values",)}


def test_a_change_in_the_rows_per_group_is_found(rng):
    x, y = rng.normal(size=200), rng.normal(size=300)
    result = km.compare(x, y, groups=(np.arange(200) // 4, 100 + np.arange(300) // 6), rng=0)
    assert named(result) == {("rows",)}
    assert "mean 4 → 6" in result.findings[0].message


def test_findings_do_not_depend_on_the_order_of_the_rows(tables, rng):
    a, b = (table[["day", "order_id", "items", "shop"]] for table in tables)
    b = b.assign(day=b.day.mask(first(0.025)), order_id=b.order_id.mask(first(0.025)))
    one, two = (km.compare(a, own, rng=0) for own in (b, b.sample(frac=1, random_state=rng)))
    assert one.findings == two.findings != ()


def test_declared_types_decide_how_a_column_is_compared(tables):
    types = {"items": "category", "shop": "id"}
    kinds = {column.name: column.kind for column in km.compare(*tables, types=types).columns}
    assert kinds == {"price": "number", "weight": "number", "items": "category"}
    with pytest.raises(km.InputError, match="Cannot set the type of 'zip'"):
        km.compare(*tables, types={"zip": "category"})
    with pytest.raises(km.InputError, match="only to two tables"):
        km.compare([1.0, 2.0], [3.0, 4.0], types={"0": "category"})
