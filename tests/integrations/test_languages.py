import json
import subprocess
import sys
from pathlib import Path

import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from core.language_model import load_identifier
from core.languages import DETECTED_LANGUAGES, detect_language, is_language
from tests.support import clock
from tests.support.business import ok, refused, sample, tables_holding
from tests.support.jobs import Worker, run_jobs
from tests.support.stand_in import HANG_UP, Answer, Model

SPANISH = "Hola, necesito ayuda con mi factura"
ROOT = Path(__file__).parents[2]
CHAT_MESSAGES = json.loads((ROOT / "fixtures/languages/chat_messages.json").read_text())


@pytest.fixture
def ana(shop, whatsapp, model):
    ok(shop.api.patch("/api/organization", {"language": "en", "translation": model.settings}))
    return shop.ingest(SPANISH, channelId=whatsapp.id)


def parts(message, kind="translation"):
    return [part for part in message["parts"] if part["type"] == kind]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (SPANISH, "es"),
        ("Oi, meu pedido ainda não chegou", "pt"),
        ("Me cobraron dos veces", "es"),
        ("注文はどこですか", "ja"),
        ("Where is \x07 my order, please?", "en"),
    ]
    + [
        (text, None)
        for text in (
            "ok",
            "Hola!",
            "Número de pedido 12345",
            "My address is Avenida Paulista 900, Bela Vista, São Paulo",
            "asdfghjkl qwertyuiop",
            "👍" * 20,
            "4812 9931 0042 1177",
            "https://tienda.example/mi-pedido-de-hoy",
        )
    ],
)
def test_detection(text, language):
    assert detect_language(text) == language


@pytest.mark.parametrize("language", sorted(CHAT_MESSAGES.keys() - {"und"}))
def test_chat_message_is_never_taken_for_another_language(language):
    assert {detect_language(text) for text in CHAT_MESSAGES[language]} <= {language, None}


@pytest.mark.parametrize("language", ["pt", "es", "en"])
def test_three_in_four_chat_messages_are_recognised(language):
    detected = [detect_language(text) for text in CHAT_MESSAGES[language]]
    assert detected.count(language) >= 0.75 * len(detected)


def test_names_and_codes_show_no_language():
    assert [text for text in CHAT_MESSAGES["und"] if detect_language(text)] == []


def test_compact_model_answers_as_the_library_does():
    original = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    original.set_languages(DETECTED_LANGUAGES)
    compact = load_identifier(DETECTED_LANGUAGES)
    for texts in CHAT_MESSAGES.values():
        assert [compact.rank(text) for text in texts] == [original.rank(text) for text in texts]


def test_web_process_starts_without_the_model():
    program = "import sys, config.asgi; print(sorted({'numpy', 'py3langid'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).strip() == "[]"


def test_released_and_detected_codes_are_accepted():
    released = (ROOT / "fixtures/languages/codes-0.1.0.txt").read_text().split()
    assert [code for code in [*released, *DETECTED_LANGUAGES, "pt-BR"] if not is_language(code)] == []


def test_off_until_set_up(shop, model):
    said = shop.ingest(SPANISH)
    refused(shop.api.patch("/api/organization", {"translation": model.settings}), 400, "language")
    refused(shop.api.patch("/api/organization", {"language": "english"}), 400, "language")
    refused(shop.api.post(f"/api/messages/{said.message}/translate"), 409)
    run_jobs()
    assert model.calls == []


def test_inbound_text_gains_a_team_translation_in_the_worker(shop, ana, model):
    shop.ingest("ok"), shop.ingest("Thanks, I will wait for your answer")
    assert model.calls == []
    run_jobs()
    message = shop.messages(ana.thread)[0]
    facts = {
        "sourceLanguage": "es",
        "targetLanguage": "en",
        "audience": "team",
        "mode": "auto",
        "modelId": "polyglot",
    }
    assert (message["text"], message["parts"]) == (
        SPANISH,
        [{"type": "translation", "text": SPANISH.upper(), **facts}],
    )
    [call] = model.calls
    instruction, text = call.json["messages"]
    assert "English" in instruction["content"] and text == {"role": "user", "content": SPANISH}
    assert "Translated from Spanish" in shop.browser().get(f"/inbox/{ana.thread}").text
    assert tables_holding(Model.KEY) == set() and Model.KEY not in shop.api.get("/api/organization").text
    moved = {"baseUrl": "http://localhost:1/v1", "model": "polyglot"}
    refused(shop.api.patch("/api/organization", {"translation": moved}), 400, "translation.apiKey")


def test_if_the_endpoint_fails_the_original_stands(shop, ana, model):
    model.script = [Answer(500), Answer(200, b"<html>"), model.says("Hello, I", "length"), Answer(401)]
    run_jobs(rounds=6)
    assert shop.messages(ana.thread)[0]["parts"] == [] and len(model.calls) == 4
    assert "Check the key" in shop.browser().get("/settings/ai").text
    model.script = [model.says("<think>Hm</think>\nHello")]
    [part] = parts(ok(shop.api.post(f"/api/messages/{ana.message}/translate")))
    assert (part["text"], part["mode"]) == ("Hello", "manual")


def test_operators_reply_goes_out_translated_previewed_or_as_written(shop, ana, model, evolution):
    shop.reply(ana.thread, "By the AI")
    translated = shop.reply(ana.thread, "I will check", authorType="OPERATOR")
    shop.reply(ana.thread, "As written", authorType="OPERATOR", translate=False)
    shop.reply(ana.thread, "Claro, ahora mismo reviso su factura", authorType="OPERATOR")
    shop.reply(ana.thread, "A private note", authorType="OPERATOR", visibility="private")
    model.script = [model.says("Visto")]
    preview = ok(shop.api.post(f"{ana.url}/translate", {"text": "Seen"}))["part"]
    shop.reply(ana.thread, "Seen", authorType="OPERATOR", parts=[preview])
    run_jobs()
    assert [call.json["text"] for call in evolution.sent] == [
        "By the AI",
        "I WILL CHECK",
        "As written",
        "Claro, ahora mismo reviso su factura",
        "Visto",
    ]
    [stored] = [each for each in shop.messages(ana.thread) if each["id"] == translated["id"]]
    assert (stored["text"], parts(stored)[0]["audience"], parts(stored)[0]["targetLanguage"]) == (
        "I will check",
        "visitor",
        "es",
    )
    assert len(model.calls) == 3


def test_reply_whose_translation_fails_can_be_sent_untranslated(shop, ana, model, evolution):
    run_jobs()
    model.script = [Answer(500)]
    reply = shop.reply(ana.thread, "I will check", authorType="OPERATOR")
    run_jobs()
    failed = shop.messages(ana.thread)[-1]
    assert failed["deliveryStatus"] == "failed" and "could not be translated" in failed["failureReason"]
    assert evolution.sent == [] and "Send untranslated" in shop.browser().get(f"/inbox/{ana.thread}").text
    ok(shop.api.post(f"/api/messages/{reply['id']}/retry", {"translate": False}))
    run_jobs()
    assert [call.json["text"] for call in evolution.sent] == ["I will check"]


@pytest.mark.parametrize("works", [True, False])
def test_voice_note_is_transcribed_before_a_reply_is_requested(
    shop, whatsapp, evolution, model, subscriber, monkeypatch, works
):
    ok(
        shop.api.patch(
            "/api/organization",
            {"language": "en", "transcription": model.settings, "translation": model.settings},
        )
    )
    monkeypatch.setattr("integrations.language.transcription._ATTEMPTS", 1)
    model.script = [] if works else [Answer(500)]
    shop.subscribe(subscriber.url)
    whatsapp.deliver("voice_note")
    run_jobs()
    clock.advance(seconds=1)
    run_jobs()
    [request], [thread] = subscriber.calls, shop.threads()
    assert model.calls[0].form == {"model": "polyglot", "file": ("voice.ogg", "audio/ogg", evolution.media)}
    [message] = shop.messages(thread["id"])
    page = shop.browser().get(f"/inbox/{thread['id']}").text
    if works:
        assert model.heard in request.json["data"]["context"]["snippet"] and model.heard in page
        assert (message["text"], parts(message)[0]["text"]) == ("", model.heard.upper())
        assert shop.threads(search="fecha entrega") == [thread]
    else:
        assert "Could not be transcribed" in page
        for _ in range(2):
            ok(shop.api.post(f"/api/messages/{message['id']}/transcribe"))
        run_jobs()
        assert [each["text"] for each in parts(shop.messages(thread["id"])[0], "transcription")] == [
            model.heard
        ]
        assert sum("transcriptions" in call.path for call in model.calls) == 2


def test_echo_of_a_translated_reply_settles_it(shop, whatsapp, evolution, model):
    ok(shop.api.patch("/api/organization", {"language": "en", "translation": model.settings}))
    whatsapp.deliver("text")
    run_jobs()
    [thread], echo = shop.threads(), sample("api_echo")
    model.script, evolution.script = [model.says(echo["data"]["message"]["conversation"])], [HANG_UP]
    shop.reply(thread["id"], "Yes, we do", authorType="OPERATOR")
    run_jobs(), whatsapp.deliver(echo)
    assert [(each["text"], each["deliveryStatus"]) for each in shop.messages(thread["id"])[1:]] == [
        ("Yes, we do", "sent")
    ]


def test_undo_gives_each_thread_its_own_language(shop, ana):
    other = shop.ingest("Where is my order, please?", by="b@mail.example")
    merge = shop.merge(other.lead, ana.lead)
    shop.ingest(SPANISH)
    shop.undo(merge)
    assert [ok(shop.api.get(each.url))["language"] for each in (ana, other)] == ["es", "en"]


def test_reply_that_was_merged_into_another_thread_waits_for_one_translation(shop, ana, model, evolution):
    other = shop.ingest("x", by="other@mail.example")
    run_jobs()
    shop.reply(ana.thread, "I will check", authorType="OPERATOR")
    shop.merge(other.lead, ana.lead)
    with Worker() as worker:
        worker.run(worker.take())
        translating = worker.take()
        assert translating.task_name == "translate_reply"
        assert worker.take() is None
        worker.run(translating)
    run_jobs()
    assert shop.all_messages()[-1]["deliveryStatus"] == "sent"


ENGLISH = "Hello, I would like to know when my order will be delivered"
LONG_SPANISH = "Hola, buenas tardes, necesito ayuda con mi factura porque no entiendo los cargos de este mes"


def language_after(shop, *texts):
    ok(shop.api.patch("/api/organization", {"language": "pt-BR"}))
    threads = [shop.ingest(text).thread for text in texts]
    return ok(shop.api.get(f"/api/conversations/{threads[0]}"))["language"]


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        ([LONG_SPANISH, "Me cobraron dos veces", "Número de pedido 12345"], "es"),
        ([ENGLISH, "Rua Augusta 1500, apto 32, Consolação, São Paulo"], "en"),
        (
            [
                ENGLISH,
                "avenida brigadeiro faria lima 3477, itaim bibi, são paulo",
                "rua das acácias 12, fundos, são joão",
            ],
            "en",
        ),
        ([ENGLISH, "Deliver it to Avenida Brigadeiro Faria Lima, Itaim Bibi, São Paulo, please"], "en"),
        (["Rua Augusta 1500, Consolação, São Paulo"], None),
        ([ENGLISH, "não entendi nada"], "en"),
        ([ENGLISH, "não entendi nada", "você fala português?"], "pt"),
        ([ENGLISH, LONG_SPANISH], "es"),
        (["ONDE ESTÁ O MEU PEDIDO, POR FAVOR"], "pt"),
    ],
)
def test_language_holds_until_clear_evidence(shop, texts, language):
    assert language_after(shop, *texts) == language


def test_chosen_language_holds_until_it_is_detected_again(shop, ana):
    assert shop.change(ana.thread, language="fr")["language"] == "fr"
    assert language_after(shop, LONG_SPANISH) == "fr"
    refused(shop.api.patch(ana.url, {"language": "klingon"}), 400, "language")
    for _ in range(2):
        ok(shop.browser().post(f"/inbox/{ana.thread}/act", {"language": ""}), 204)
    assert ok(shop.api.get(ana.url))["language"] == "es"
    assert shop.events(ana.thread) == ["language_changed"] * 2


def test_chosen_language_survives_a_merge_and_its_undoing(shop, ana):
    detected = language_after(shop, LONG_SPANISH)
    other = shop.ingest(by="+5511955550009")
    shop.change(other.thread, language="fr")
    merge = shop.merge(ana.lead, other.lead)
    assert language_after(shop, LONG_SPANISH) == "fr"
    shop.undo(merge)
    assert [ok(shop.api.get(each.url))["language"] for each in (ana, other)] == [detected, "fr"]


@pytest.mark.parametrize(
    ("said", "sent"),
    [
        ("The user wants Spanish.</think>\n\nLo reviso", ["Lo reviso"]),
        ("<think>Hm</think>Lo reviso", ["Lo reviso"]),
        ("<think>Still thinking", []),
        ("Only reasoning</think>", []),
    ],
)
def test_reasoning_never_reaches_the_contact(shop, ana, model, evolution, said, sent):
    run_jobs()
    model.script = [model.says(said)]
    shop.reply(ana.thread, "I will check", authorType="OPERATOR")
    run_jobs()
    assert [call.json["text"] for call in evolution.sent] == sent


def test_busy_model_is_asked_again_and_replies_keep_their_order(shop, ana, model, evolution):
    run_jobs()
    model.script = [Answer(429, headers={"Retry-After": "20"})]
    shop.reply(ana.thread, "I will check", authorType="OPERATOR")
    shop.reply(ana.thread, "As written", authorType="OPERATOR", translate=False)
    assert 20 in run_jobs(3)
    assert [call.json["text"] for call in evolution.sent] == ["I WILL CHECK", "As written"]
