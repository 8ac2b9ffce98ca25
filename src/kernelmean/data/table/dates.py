"""Parses dates to seconds since 1970, and times to seconds. A time without a zone is UTC."""

import re

import polars as pl

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {name[:n]: i for i, name in enumerate(_MONTHS, 1) for n in (3, 4, 9)}
_PART = r"[0-9]{1,4}|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
_TIME = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-6][0-9](?:[.,][0-9]+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?"
)
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<a>{_PART})(?:st|nd|rd|th)?(?P<gap>[-/. 年]|[.,] )(?P<b>{_PART})(?:st|nd|rd|th)?"
    r"(?:(?:[-/. 月]|[.,] )(?P<c>[0-9]{1,4})日?)?"
    rf"(?:(?:t|,? +| at ){_TIME})?$"
)
# As spreadsheets write them (96:29:20, -0:05), and Python and pandas (4 days, 0:29:20).
_DURATION = (
    r"(?:(?P<days>-?[0-9]{1,5}) days?,? \+?)?(?P<minus>-)?(?P<hour>[0-9]{1,6}):"
    r"(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?"
)
_spelling, _clock, _duration = map(re.compile, (_SPELLING, _TIME, _DURATION))
_FIELDS = "year", "month", "day"
_DAY = 86_400
_SERIAL_1970 = 25_569  # a spreadsheet's number for 1 January 1970


def looks_like_date(cell: str) -> bool:
    return bool(_spelling.match(cell.lower()))


def looks_like_time(cell: str) -> bool:
    return bool(_clock.fullmatch(cell.lower()) or _duration.fullmatch(cell.lower()))


def parse_times(cells: pl.Series) -> pl.Series:
    """Read times such as 2:05 pm and durations such as 96:29:20 as seconds. Others are null."""
    cells = cells.str.to_lowercase()
    parts = cells.str.extract_groups(f"^{_TIME}$").struct.unnest()
    ranged = (pl.col("east") == "-") & (pl.col("second").is_null())  # as in 09:00-17:00
    valid = pl.col("hour").is_not_null() & ~ranged.fill_null(False)
    return _durations(cells).fill_null(
        parts.select(pl.when(valid).then(_time() % _DAY)).to_series()
    )


def _durations(cells: pl.Series) -> pl.Series:
    parts = cells.str.extract_groups(f"^{_DURATION}$").struct.unnest()
    days, hour, minute, second = map(_field, ("days", "hour", "minute", "second"))
    sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    seconds = days * _DAY + sign * (hour * 3600 + minute * 60 + second)
    return parts.select(pl.when(pl.col("hour").is_not_null()).then(seconds)).to_series()


def parse_dates(cells: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """Read text as dates, under the order of day, month and year that fits the most cells.

    There are two readings if the cells fit both 'dmy' and 'mdy', and `order` is neither.
    """
    if (iso := _iso(cells)) is not None:
        return {"ymd": iso}
    parts = cells.str.to_lowercase().str.extract_groups(_SPELLING).struct.unnest()
    time = parts.select(_time()).to_series()
    readings = [(days * _DAY + time).alias(name) for name, days in _days(parts).items()]
    fewest = min(reading.null_count() for reading in readings)
    best = {r.name: r for r in readings if r.null_count() == fewest}
    if order in best:
        return {order: best[order]}
    if len(best) > 1:
        best.pop("ymd", None)  # two-digit years come first only if nothing else fits
    first, *others = best
    if not others or best[first].equals(best[others[0]]) or (parts["gap"] == ".").all():
        return {first: best[first]}
    return best


def _iso(cells: pl.Series) -> pl.Series | None:
    """The fast route, for cells that are all like 2024-01-31 or all like 2024-01-31 12:00:00."""
    if cells.str.contains("^[0-9]{4}-").all():
        for form in ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f"):
            times = cells.str.to_datetime(form, time_unit="us", strict=False)
            if times.null_count() == cells.null_count():
                return times.dt.epoch("us") / 1e6
    return None


def _days(parts: pl.DataFrame) -> dict[str, pl.Series]:
    """Days since 1970 under each order, which applies only where a cell's form leaves it open."""
    a, b, c, gap = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("gap")
    a_named, b_named = a.str.contains("^[a-z]"), b.str.contains("^[a-z]")
    a_long, b_long, c_long = (part.str.contains("^[0-9]{4}$") for part in (a, b, c))
    padded = (a + b + c).str.len_bytes() == 6
    by_order = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
    one = pl.lit("1")
    forms = [
        (c.is_null() & a_long & (b_named | ((gap == "-") & (b.str.len_bytes() == 2))), (a, b, one)),
        (c.is_null() & b_long & a_named, (b, a, one)),
        (a_long & (b_named | (gap != " ")), by_order["ymd"]),
        (a_named, by_order["mdy"]),
        (b_named, by_order["dmy"]),
    ]
    # 1.2.10 is a version and 1-2-10 a code, but 01.02.10 and 1/2/10 are dates
    numeric = (gap != " ") & (c_long | padded | (gap == "/"))
    # Polars would compute an expression again wherever it is used, so these become columns.
    parts = parts.with_columns(
        numeric=numeric,
        **{
            name: pl.coalesce(pl.when(fits).then(fields[i]) for fits, fields in forms)
            for i, name in enumerate(_FIELDS)
        },
    )
    return {
        order: parts.select(
            pl.coalesce(name, pl.when("numeric").then(field))
            for name, field in zip(_FIELDS, fields, strict=True)
        )
        .select(_day_number())
        .to_series()
        for order, fields in by_order.items()
    }


def _day_number() -> pl.Expr:
    """Days since 1970, from the year, month and day as they are written."""
    year, month, day = map(pl.col, _FIELDS)
    century = pl.when(year.str.len_bytes() == 2).then(
        pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    )
    month = month.replace({name: str(number) for name, number in _MONTH_NUMBERS.items()})
    written = pl.concat_str(century.fill_null("") + year, month, day, separator="-")
    plausible = pl.when(written.str.contains("^[0-9]{4}-")).then(written)
    return plausible.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64)


def _field(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)


def _time() -> pl.Expr:
    names = "hour", "minute", "second", "hours", "minutes"
    hour, minute, second, hours, minutes = map(_field, names)
    half = pl.col("half")
    clock = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    ahead = pl.when(pl.col("east") == "-").then(-1).otherwise(1) * (hours * 3600 + minutes * 60)
    return pl.when(hour <= 24).then(clock * 3600 + minute * 60 + second - ahead)


def numbers_as_dates(numbers: pl.Series) -> pl.Series:
    """Read spreadsheet day numbers (1927 to 2119) and numbers like 20240131. Others are null."""
    eight_digits = numbers.set(~numbers.is_between(1e7, 1e8).fill_null(False), None)
    days = eight_digits.cast(pl.String).str.to_date("%Y%m%d.0", strict=False).cast(pl.Float64)
    serial = numbers.is_between(10_000, 80_000).fill_null(False)
    return (numbers - _SERIAL_1970).zip_with(serial, days) * _DAY


def any_numbers_as_dates(numbers: pl.Series) -> pl.Series:
    """As `numbers_as_dates`, but also read years, and Unix times in seconds down to nanoseconds."""
    years = numbers.is_between(1000, 2999).fill_null(False)
    days = numbers_as_dates((numbers * 10_000 + 101).zip_with(years, numbers))
    number = pl.lit(numbers)
    unix = [
        pl.when(number.abs().is_between(1e8 * per_second, 1e11 * per_second)).then(
            number / per_second
        )
        for per_second in (1, 1e3, 1e6, 1e9)
    ]
    return pl.select(pl.coalesce(days, *unix, pl.when(number == 0).then(0.0))).to_series()
