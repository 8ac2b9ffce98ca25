"""False alarms, faults caught, time and memory of `Monitor`. See monitoring_peers.py for peers."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import best_time, machine, parser, peak_memory, print_table
from streams import flights, hotel, rates, simulated, spoiled

import kernelmean as km
from kernelmean.monitoring.scoring import choice, ranges, reference, thresholds


def streams(data):
    """Each setting, as a function that makes its streams."""

    def many(count, **settings):
        return lambda: [simulated(seed=seed, **settings) for seed in range(count)]

    def starts(*days, **settings):
        return lambda: [flights(data, start=day, **settings) for day in days]

    return {
        "Flights, from the first 56 days": starts(0),
        "Flights, from 56 days in spring, summer or autumn": starts(90, 180, 270),
        "Flights, from 21 days": starts(0, 60, 120, 180, 240, reference=21),
        "Flights, 200 rows a day": starts(0, 150, rows=200),
        "Flights, 50 rows a day": starts(0, 150, rows=50),
        "Hotel, 50 consecutive bookings": lambda: [hotel(data, rows=50, seed=s) for s in (0, 1)],
        "Hotel, 50 random bookings": lambda: [hotel(data, rows=50, shuffled=True)],
        "Independent, 50 rows": many(8, rows=50, later=60),
        "Means move by 0.3": many(12, rows=1000, between=0.3, reference=25, later=36),
        "Means move with heavy tails": many(
            16, rows=500, between=0.2, tails=3, reference=20, later=30
        ),
        "Only 5 reference batches": many(30, rows=500, between=0.2, reference=5, later=12),
        "2 faulty among 20 reference batches": lambda: [
            with_faulty_reference(own) for own in many(6, rows=200, reference=20, later=36)()
        ],
    }


def with_faulty_reference(stream):
    batches, rng = list(stream.reference), np.random.default_rng(0)
    batches[3] = spoiled(batches[3], "20% emptied", "price", rng)
    batches[11] = spoiled(batches[11], "level renamed", "shop", rng)
    return replace(stream, reference=batches)


def measured(made):
    """The number of untouched batches, the share with an alarm, and the share of faults caught."""
    alarms, caught = [], []
    for stream in made:
        monitor = km.Monitor.learn(stream.reference)

        def judge(batch, monitor=monitor):
            check = monitor.check(batch)
            unusual = [column.name for column in check.columns if column.unusual]
            return check.alarm, [column.name for column in check.columns], unusual

        own = rates(stream, judge)
        alarms, caught = alarms + own[0], caught + own[1]
    return len(alarms), f"{np.mean(alarms):.3f}", f"{np.mean(caught):.2f}"


def ablations(data):
    """Each choice in the method, switched off on a stream that needs it."""
    settings = streams(data)
    first, others = list(settings)[:2]
    plain = thresholds.thresholds
    every = choice.measures_of

    def without(kind):
        return lambda *given: (own for own in every(*given) if type(own) is not kind)

    def one_threshold(scores, *rest):
        shared = plain(scores.max(axis=1, keepdims=True), *rest)
        return shared._replace(values=np.repeat(shared.values, scores.shape[1]))

    faulty = "2 faulty among 20 reference batches"
    changes = [
        ("No least drift", others, ranges, "DRIFT", 0),
        ("No least factor", first, thresholds, "_LEAST_FACTOR", 1),
        ("No largest factor", faulty, thresholds, "_LARGEST_FACTOR", np.inf),
        ("One threshold for all measures", first, reference, "thresholds", one_threshold),
        (
            "No measure of extremes",
            list(settings)[5],
            reference,
            "measures_of",
            without(choice.Extremes),
        ),
    ]
    for name, setting, module, attribute, value in changes:
        with patch.object(module, attribute, value):
            yield name, setting, *measured(settings[setting]())[1:]
    yield "Nothing", "A jump of 8 in means that move by 1", "", far_apart()
    with patch.object(reference, "measures_of", without(choice.Median)):
        yield "No measure of the median", "The same", "", far_apart()


def far_apart():
    """The share of jumps that are caught among batches that lie far apart beside their spread."""
    rng, caught = np.random.default_rng(0), []
    for _ in range(100):
        *batches, last = rng.normal(size=(31, 1)) + 0.2 * rng.normal(size=(31, 500))
        caught.append(km.Monitor.learn(batches).check(last + 8).alarm)
    return f"{np.mean(caught):.2f}"


def items(data):
    """False alarms on items without columns, and alarms when another class is mixed in."""
    messages = pl.read_csv(data / "text/banking77.csv")
    molecules = km.read(data / "graphs/MUTAG")
    demand = km.read(data / "series/ItalyPowerDemand_TEST.ts")
    texts, intents = (messages[name].to_list() for name in messages.columns)
    cases = [
        ("Messages, 200 a batch; 30% of one intent", texts, intents, 200, 0.3),
        ("Molecules, 50 a batch; 50% of the other class", molecules, molecules.classes, 50, 0.5),
        ("Series, 50 a batch; 30% of the other class", demand, demand.classes, 50, 0.3),
    ]
    rng = np.random.default_rng(0)
    for name, everything, classes, size, share in cases:
        is_odd = np.array(classes) == classes[0]

        def batch(mixed=0, everything=everything, is_odd=is_odd, size=size):
            odd, usual = np.flatnonzero(is_odd), np.flatnonzero(~is_odd)
            return [
                everything[i] for i in [*rng.choice(odd, mixed), *rng.choice(usual, size - mixed)]
            ]

        found = []
        for _ in range(4):
            monitor = km.Monitor.learn([batch() for _ in range(25)], rng=rng)
            pairs = ((batch(), batch(int(share * size))) for _ in range(25))
            found += [[monitor.check(own).alarm for own in pair] for pair in pairs]
        yield name, len(found), *(f"{rate:.2f}" for rate in np.mean(found, axis=0))


def learn_files(paths):
    return best_time(lambda: km.Monitor.learn(paths), 1, warm_up=lambda: None)[0]


def costs(data):
    stream = flights(data)
    seconds, monitor = best_time(lambda: km.Monitor.learn(stream.reference))
    yield "Learn 56 days of flights", f"{seconds:.2f} s"
    batch = pl.concat(stream.later[:2])[:1000]
    yield "Check 1,000 rows", f"{1000 * best_time(lambda: monitor.check(batch), 20)[0]:.0f} ms"
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "monitor")
        year = km.Monitor.learn(data / "tables/flights.parquet", time="date")
        for name, own in ("56 days", monitor), ("365 days", year):
            own.save(saved)
            seconds = best_time(lambda: km.Monitor.load(saved))[0]
            size = saved.stat().st_size / 1000
            yield f"The saved monitor of {name}", f"{size:.0f} kB, loaded in {seconds:.2f} s"
        large = Path(folder, "large.parquet")
        pl.concat(stream.later).sample(1_000_000, with_replacement=True, seed=0).write_parquet(
            large
        )
        for count in 6, 60:
            megabytes, seconds = peak_memory(learn_files, [large] * count)
            yield f"Learn {count} files of a million rows", f"{seconds:.0f} s, {megabytes:.0f} MB"


def main():
    arguments = parser(__doc__)
    parts = ["tables", "items", "ablations", "costs"]
    arguments.add_argument("--only", choices=parts, nargs="+", default=parts)
    given = arguments.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    if "tables" in given.only:
        rows = ((name, *measured(make())) for name, make in streams(given.data).items())
        print_table(["Stream", "Batches", "Alarms", "Faults caught"], rows)
    if "items" in given.only:
        print_table(["Items", "Batches", "Alarms", "Changes caught"], items(given.data))
    if "ablations" in given.only:
        print_table(["Change", "Stream", "Alarms", "Faults caught"], ablations(given.data))
    if "costs" in given.only:
        print(machine(), end="\n\n")
        print_table(["Work", "Cost"], costs(given.data))


if __name__ == "__main__":
    main()
