import pickle
import sys
from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import kernelmean as km
from kernelmean import kernels
from kernelmean.kernels.encoded import memory


def letters(texts):
    return np.array([[text.count(letter) for letter in "abcd"] for text in texts], dtype=float)


class Recorder:
    def __init__(self, encoder=letters):
        self.encoder, self.batches = encoder, []

    def __call__(self, items):
        self.batches.append(items)
        return self.encoder(items)

    @property
    def seen(self):
        return [item for batch in self.batches for item in batch]


@pytest.fixture
def words(rng):
    return ["".join(rng.choice(list("abcd"), 12)) for _ in range(60)]


@pytest.mark.parametrize("base", [None, kernels.Linear(), kernels.Laplace() + kernels.Energy()])
def test_it_is_the_base_kernel_on_the_vectors(base, words):
    kernel = kernels.Encoded(letters, base)
    kernels.check_kernel(kernel, words)
    plain = (base or kernels.Gaussian()).fit(letters(words))
    np.testing.assert_allclose(kernel.fit(words)(words), plain(letters(words)))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y, k: km.mmd(x, y, k),
        lambda x, y, k: km.robust_mmd(x, y, k, rng=0).value,
        lambda x, y, k: km.two_sample_test(x, y, k, rng=0).statistic,
        lambda x, y, k: km.independence_test(x, np.arange(30), k, rng=0).statistic,
        lambda x, y, k: km.ConditionalEmbedding(k, ridge=0.1).fit(x, np.arange(30.0)).predict(y),
    ],
)
def test_estimators_give_what_they_do_on_vectors_and_encode_each_item_once(call, words):
    encoder, x, y = Recorder(), words[:30], words[30:]
    found = call(x, y, kernels.Encoded(encoder))
    np.testing.assert_allclose(found, call(letters(x), letters(y), kernels.Gaussian()), atol=1e-9)
    assert set(Counter(encoder.seen).values()) == {1}


def test_the_order_of_encoding_does_not_depend_on_the_samples():
    texts = ["a" * length for length in range(600)]
    first, second = Recorder(), Recorder()
    km.mmd(texts[:300], texts[300:], kernels.Encoded(first))
    km.mmd(texts[::-2], texts[::2] * 2, kernels.Encoded(second))
    assert first.batches == second.batches
    assert len(first.batches) == 3
    assert 0.4 < np.mean([len(text) < 300 for text in first.batches[0]]) < 0.6


def test_objects_that_look_alike_are_not_confused():
    class Hidden:
        def __init__(self, value):
            self._value = value

    kernel = kernels.Encoded(lambda items: [item._value for item in items], kernels.Linear())
    assert kernel.diagonal([Hidden(2), Hidden(3)]).tolist() == [4, 9]


def test_an_item_that_was_changed_is_encoded_again():
    kernel, bag = kernels.Encoded(lambda bags: list(map(len, bags)), kernels.Linear()), ["a"]
    assert kernel.diagonal([bag]) == 1
    bag.append("b")
    assert kernel.diagonal([bag]) == 4


def test_the_memory_is_bounded_and_is_not_pickled(words, monkeypatch):
    monkeypatch.setattr(memory, "_MOST_BYTES", 100)
    kernel = kernels.Encoded(letters).fit(words)
    kernel(["ab", words[0]])
    assert len(kernel._memory._known) == 2
    copy = pickle.loads(pickle.dumps(kernel))
    assert copy == kernel
    assert not copy._memory._known


@pytest.mark.parametrize("form", [sparse.csr_array, np.ndarray.tolist, list, np.float32])
def test_the_output_may_take_any_form_of_matrix(form, words):
    kernel = kernels.Encoded(lambda texts: form(letters(texts)), kernels.Linear())
    np.testing.assert_allclose(kernel(words), letters(words) @ letters(words).T)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda texts: np.ones((3, 2)), r"shape \(3, 2\) for 256 items"),
        (lambda texts: np.ones((len(texts), 2, 2)), "a row for each"),
        (lambda texts: [[1] * len(text) for text in texts], "different lengths"),
        (lambda texts: np.eye(len(texts)), "rest of the batch"),
        (lambda texts: texts, "real numbers"),
        (lambda texts: None, "returned None"),
        (lambda texts: [np.nan if text == "7" else 1 for text in texts], "NaN .* item '7'"),
        (3, "name of a pretrained model, or a function"),
    ],
)
def test_a_faulty_encoder_is_refused(encoder, message):
    with pytest.raises(km.InputError, match=message):
        kernels.Encoded(encoder).fit(list(map(str, range(300))))


def test_a_monitor_with_an_encoder_cannot_be_saved(rng, tmp_path):
    batches = [["".join(rng.choice(list("abcd"), 12)) for _ in range(20)] for _ in range(20)]
    monitor = km.Monitor.learn(batches, kernel=kernels.Encoded(letters), rng=0)
    with pytest.raises(km.InputError, match="holds an encoder"):
        monitor.save(tmp_path / "words.km")
    assert not (tmp_path / "words.km").exists()


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(km.InputError, match=r'pip install "\.\[models\]"'):
        km.encoder("sentence-transformers/all-MiniLM-L6-v2")
