"""How often `compare` finds a new topic among messages, with and without a pretrained encoder.

Each run draws 1,000 messages a side from banking77. In the second sample, 5% come from an intent
that the first lacks. Random splits measure the false alarms. It needs the `models` extra.
"""

import warnings

import numpy as np
from features import ALPHA, SIZE, banking, is_of_intent, with_new_intent
from harness import parser, print_table

import kernelmean as km
from kernelmean.kernels.strings.features import words_of

LIFT = 5  # a word belongs to an intent if it is this many times as common there as elsewhere


def random_split(texts, intents, rng):
    drawn = rng.permutation(texts)
    return list(drawn[:SIZE]), list(drawn[SIZE : 2 * SIZE]), None


def names_intent(feature, spaced, own):
    """Whether a cluster is named by a message of the intent, or a word is typical of the intent."""
    if feature.kind == "cluster":
        return is_of_intent(feature.typical[0])
    has = np.array([f" {feature.name} " in text for text in spaced])
    return has[own].mean() > LIFT * has[~own].mean()


def outcomes(draw, encoder, texts, intents, runs):
    """The shares of runs that reject, name a feature, and show the intent in each of two ways."""
    spaced, found = [f" {' '.join(words_of(text))} " for text in texts], []
    for run in range(runs):
        x, y, own = draw(texts, intents, np.random.default_rng(run))
        result = km.compare(x, y, encoder=encoder, rng=run)
        named = own is not None and any(names_intent(f, spaced, own) for f in result.features)
        shown = named or (own is not None and any(map(is_of_intent, result.typical)))
        rejects = result.pvalue <= ALPHA, result.verdict == "different"
        found.append([*rejects, bool(result.features), named, shown])
    return [f"{share:.3f}" for share in np.mean(found, axis=0)]


def looked_up(name, texts, out):
    """An encoder that looks up the model's vectors, which are computed once and kept in `out`."""
    file = out / f"banking77-{name.replace('/', '-')}.npy"
    if not file.exists():
        out.mkdir(exist_ok=True)
        np.save(file, km.encoder(name)(list(texts)))
    vectors = dict(zip(texts, np.load(file), strict=True))
    return lambda batch: [vectors[text] for text in batch]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    arguments.add_argument("--runs", type=int, default=100)
    arguments.add_argument("--plain", action="store_true", help="also run without an encoder")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    texts, intents = banking(options.data)
    encoders = {options.model: looked_up(options.model, texts, options.out)}
    encoders |= {"none": None} if options.plain else {}
    header = ["Encoder", "Samples", "Ordinary p ≤ 0.05", "`different`", "A feature is named"]
    header += ["A feature is of the intent", "A feature or a typical row is"]
    print_table(
        header,
        (
            [name, title, *outcomes(draw, own, texts, intents, options.runs)]
            for name, own in encoders.items()
            for title, draw in (("new intent", with_new_intent), ("random split", random_split))
        ),
    )


if __name__ == "__main__":
    main()
