"""How often `compare` names a pipeline fault in one random half of the hotel bookings.

The table gains an id and a column of free text, so that faults in those can be tried too.
"""

import warnings
from functools import partial

import harness
import numpy as np
import pandas as pd
import problems

import kernelmean as km

PRICE, DATE = "avg_price_per_room", "arrival_date"


def some(table, share, rng):
    return rng.random(len(table)) < share


def changed(column, function):
    """A fault that replaces one column by a function of it and of a generator."""
    return lambda table, rng: table.assign(**{column: function(table[column], rng)})


def joined(share, copies):
    return lambda t, rng: t.loc[t.index.repeat(np.where(some(t, share, rng), copies, 1))]


def overwritten(column, share, function):
    return changed(column, lambda own, rng: own.mask(some(own, share, rng), function(own)))


# Each fault, with the kind of finding that it should raise and the column that this should name.
FAULTS = {
    "None": (lambda t, rng: t, None, None),
    "Column dropped": (lambda t, rng: t.drop(columns="lead_time"), "schema", "lead_time"),
    "Column renamed": (lambda t, rng: t.rename(columns={PRICE: "adr"}), "schema", PRICE),
    "Numbers stored as text": (changed(PRICE, lambda c, rng: c.astype(str)), "schema", PRICE),
    "Turned into words": (changed(PRICE, lambda c, rng: "p" + c.astype(str)), "schema", PRICE),
    "30% of rows doubled by a join": (joined(0.3, 2), "duplicates", None),
    "5% of rows repeated 8 times": (joined(0.05, 8), "duplicates", None),
    "90% of rows lost": (lambda t, rng: t[some(t, 0.1, rng)], "rows", None),
    "Dates emptied": (overwritten(DATE, 1, lambda c: None), "missing", DATE),
    "Dates set to 1970": (overwritten(DATE, 1, lambda c: "1970-01-01"), "values", DATE),
    "Ids emptied": (overwritten("booking_id", 1, lambda c: None), "missing", "booking_id"),
    "Text cut to 20 characters": (changed("remark", lambda c, rng: c.str[:20]), "values", "remark"),
    "Unit changed": (changed(PRICE, lambda c, rng: c * 1.1), "values", PRICE),
    "3% of values times 100": (overwritten(PRICE, 0.03, lambda c: 100 * c), "values", PRICE),
    "20% emptied": (overwritten("lead_time", 0.2, lambda c: np.nan), "missing", "lead_time"),
    "20% set to zero": (overwritten(PRICE, 0.2, lambda c: 0), "values", PRICE),
    "Level renamed": (changed("country", lambda c, _: c.replace("gbr", "uk")), "levels", "country"),
    "Level lost": (changed("country", lambda c, rng: c.replace("irl", "gbr")), "levels", "country"),
    "Column shuffled": (changed(PRICE, lambda c, rng: rng.permutation(c)), "values", PRICE),
    "Values rounded": (changed(PRICE, lambda c, rng: c.round()), "values", PRICE),
}


def halves(table, rng):
    words = np.array(["late", "quiet", "room", "view", "cot", "please", "near", "lift", "sea"])
    remarks = [" ".join(rng.choice(words, count)) for count in rng.integers(5, 15, len(table))]
    ids = [f"B{number:06}" for number in range(len(table))]
    table = table.assign(booking_id=ids, remark=remarks).sample(frac=1, random_state=rng)
    return table[: len(table) // 2], table[len(table) // 2 :]


def outcome(table, name, seed):
    """Whether `--fail-on all` fails, the fault is named, and an untouched column is blamed."""
    (fault, kind, column), rng = FAULTS[name], np.random.default_rng(seed)
    a, b = halves(table, rng)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", km.KernelMeanWarning)
        result = km.compare(a, fault(b, rng), rng=seed)
    findings = [finding for finding in result.findings if finding.kind != "shared"]
    named = any(f.kind == kind and (column is None or column in f.columns) for f in findings)
    # A duplicates finding may name the id. A shuffled column is named together with a partner.
    blamed = [set(finding.columns) for finding in findings if finding.kind != "duplicates"]
    if name in ("Column shuffled", "Column renamed"):
        blamed = [columns for columns in blamed if column not in columns]
    return bool(findings), named, any(columns - {column} for columns in blamed)


def main():
    arguments = harness.parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=20)
    options = arguments.parse_args()
    table = pd.read_csv(options.data / "tables" / "hotel_rates.csv.gz")
    with problems.workers() as pool:
        shares = (
            np.mean(list(pool.map(partial(outcome, table, name), range(options.seeds))), axis=0)
            for name in FAULTS
        )
        rows = (
            [name, *(f"{x:.2f}" for x in own)] for name, own in zip(FAULTS, shares, strict=True)
        )
        harness.print_table(["Fault", "Fails", "Named", "Another column blamed"], rows)


if __name__ == "__main__":
    main()
