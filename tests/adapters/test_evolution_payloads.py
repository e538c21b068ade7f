import copy
import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels_app.adapters.evolution.payloads import evolution_to_canonical
from channels_app.canonical import CanonicalMessage
from tests.support.business import FIXTURES, sample

EXPECTED = json.loads((FIXTURES / "evolution" / "expected.json").read_text())
NAMES = [name[:2] for name in EXPECTED]


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_gives_its_messages_and_is_left_untouched(name):
    payload = sample(name[:2])
    events = evolution_to_canonical(payload, "chan_1")
    assert payload == sample(name[:2])
    assert [
        {
            "externalId": message.external_id,
            "direction": message.direction,
            "sentAt": message.sent_at,
            "contentType": message.content_type,
            "text": message.text,
            "phone": next((each.value for each in message.identifiers if each.type == "PHONE"), None),
            "name": message.contact_name or None,
        }
        for message in events
        if isinstance(message, CanonicalMessage)
    ] == [each | {"sentAt": datetime.fromisoformat(each["sentAt"])} for each in EXPECTED[name]["messages"]]


def places(value):
    """Every container in a payload, with one of its keys."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if not str(key).isdigit() or isinstance(value, list):
            yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "low", "message"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=500)
@given(st.sampled_from(NAMES), st.lists(st.tuples(st.integers(0, 200), junk), min_size=1, max_size=3))
def test_damaged_payload_never_raises(name, damage):
    payload = sample(name)
    for position, value in damage:
        spots = list(places(payload))
        container, key = spots[position % len(spots)]
        container[key] = copy.deepcopy(value)
    assert all(event.external_id for event in evolution_to_canonical(payload, "chan_1"))


def test_unknown_kind_of_message_is_kept_as_unsupported():
    payload = sample("01")
    payload["data"]["message"] = {"hologramMessage": {"depth": 3}}
    [message] = evolution_to_canonical(payload, "chan_1")
    assert message.content_type == "UNSUPPORTED"
