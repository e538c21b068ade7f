from channels_app.adapters.evolution.payloads import evolution_to_canonical
from tests.support.business import sample


def test_unknown_kind_of_message_is_kept_as_unsupported():
    payload = sample("text")
    payload["data"]["message"] = {"hologramMessage": {"depth": 3}}
    [message] = evolution_to_canonical(payload, "chan_1")
    assert message.content_type == "UNSUPPORTED"
