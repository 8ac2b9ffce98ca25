"""Nothing that was released may go: names, arguments, defaults, flags and JSON keys."""

import pytest

from tests.released import interface

RELEASED = interface.RECORD.read_text().splitlines()


@pytest.mark.parametrize(
    ("prefixes", "facts"),
    [
        (("km.", "kernels."), interface.python_facts),
        ("kernelmean", interface.command_facts),
        ("json ", interface.json_facts),
    ],
    ids=["python", "command", "json"],
)
def test_the_released_interface_is_whole(prefixes, facts):
    released = {fact for fact in RELEASED if fact.startswith(prefixes)}
    assert released
    assert sorted(released - set(facts())) == []
