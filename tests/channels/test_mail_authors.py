"""Whose mail it is, when a web form, a mailing list or a Reply-To stands between the author and the business."""

from dataclasses import replace
from unittest import mock

import pytest

from channels_app.adapters.mail.payloads import email_to_canonical
from tests.channels.test_email import letter, read
from tests.support.business import ok, refused, tables_holding
from tests.support.jobs import run_jobs

BIA, DAVI = "bia@um.example", "davi@dois.example"
TO_BIA = f"Reply-To: Bia Prado <{BIA}>"
LIST = ["List-Id: <garden.lists.example>", "List-Post: <mailto:garden@lists.example>"]


def address_of(*arguments, **options):
    [identifier] = read(*arguments, **options).identifiers
    return identifier.value


@pytest.mark.parametrize(
    ("sender", "headers", "text"),
    [
        ("Loja <mailer@shopfront.example>", [], "Oi"),
        ("submissions@formspree.example", [], "Oi"),
        ("relay@market.example", [], "Oi"),
        ("form-submission@builder.example", [], "Oi"),
        ("shop.noreply@builder.example", [], "Oi"),
        ("nao-responda@loja.example", [], "Oi"),
        ("www-data@server7.example", [], "Oi"),
        ("support@hub.example", [], "Oi"),
        (
            "notifications@market.example",
            ["List-Unsubscribe: <https://a.example>", "In-Reply-To: <1@a>"],
            "Oi",
        ),
        ("Bia Prado <contato@loja.example>", [], "Oi"),
        ("Bia Prado via Vitrine <x7@vitrine.example>", [], "Oi"),
        ("Site Aurora <aurora@host.example>", [], "Oi"),
        ("aurora@host.example", ["X-Mailer: PHPMailer 6.9"], "Oi"),
        ("aurora@host.example", ["Auto-Submitted: auto-generated"], "Oi"),
        ("aurora@host.example", ["Subject: =?utf-8?q?Formul=C3=A1rio_de_contato?="], "Oi"),
        ("aurora@host.example", [], "Nome: Bia Prado\nOi"),
        ("aurora@um.example", [], f"*Your email*\n{BIA}\nOi"),
        ("'Loja' via Help <help@hub.example>", [LIST[0], "X-Original-Sender: mailer@shop.example"], "Oi"),
    ],
)
def test_forms_mail_belongs_to_reply_to(sender, headers, text):
    message = read(text, TO_BIA, *headers, sender=sender)
    assert [each.value for each in message.identifiers] == [BIA]
    assert (message.contact_name, message.automatic, message.parts[0]["verified"]) == (
        "Bia Prado",
        False,
        False,
    )


@pytest.mark.parametrize(
    ("sender", "headers", "text"),
    [
        ("ana@mail.example", [TO_BIA], "Oi"),
        ("ana@mail.example", [TO_BIA], f"Please answer Bia Prado, at {BIA}."),
        ("ana@mail.example", ["Reply-To: ana@work.example"], "Oi\n--\nEmail: ana@work.example"),
        ("ana.lima@firm.example", ["Reply-To: Ana <a7@home.example>", "Subject: Your contact form"], "Oi"),
        ("ana@mail.example", [TO_BIA, "In-Reply-To: <1@a>"], "Nome: Bia Prado"),
        ("ana@mail.example", [TO_BIA], "Oi\n\n> Nome: Bia Prado"),
        ("ana@mail.example", ["Reply-To: support@hub.example"], "Oi"),
        ("abbot.formiga@mail.example", [TO_BIA], "Oi"),
        ("vendas@um.example", [TO_BIA], "Oi"),
        ("info@firm.example", [TO_BIA, "Auto-Submitted: auto-replied"], "Away"),
        (
            "hello@brand.example",
            ["Reply-To: desk@help.example", "List-Unsubscribe: <https://a.example>"],
            "Sale",
        ),
        ("notifications@code.example", ["Reply-To: reply+7f@reply.code.example", LIST[0]], "News"),
        ("ana@mail.example", ["Reply-To: garden@lists.example", *LIST], "Oi"),
        ("mailer@shopfront.example", [], "No Reply-To"),
    ],
)
def test_other_mail_belongs_to_from(sender, headers, text):
    assert address_of(text, *headers, sender=sender) == sender


@pytest.mark.parametrize(
    "headers",
    [
        [TO_BIA],
        [f"Reply-To: garden@lists.example, {BIA}"],
        ["Reply-To: garden@lists.example", f"Cc: Davi <{DAVI}>, Bia Prado <{BIA}>"],
        ["Reply-To: garden@lists.example", f"X-Original-From: Bia Prado <{BIA}>"],
        ["Reply-To: garden@lists.example", f"X-Original-Sender: {BIA}"],
    ],
)
def test_list_that_rewrites_from_gives_its_author(headers):
    message = read("Oi", *LIST, *headers, sender="Bia Prado via Garden <garden@lists.example>")
    assert (message.contact_name, message.identifiers[0].value, message.parts[0]["bulk"]) == (
        "Bia Prado",
        BIA,
        True,
    )


def test_business_in_reply_to_is_passed_over():
    assert address_of("Oi", f"Reply-To: support@hub.example, {BIA}", sender="mailer@shop.example") == BIA


def threads_by_address(shop):
    return {address: each["id"] for each in shop.threads() for address in shop.values(each["lead"]["id"])}


def test_each_customer_of_a_form_has_a_thread_and_gets_the_reply(shop, mail):
    mail.deliver("form_relay_first", "form_relay_second", "form_relay_first")
    threads = threads_by_address(shop)
    assert threads.keys() == {BIA, DAVI}
    assert shop.texts(threads[BIA]) == ["Nome: Bia Prado\nMeu pedido 101 veio trocado."]
    shop.reply(threads[BIA])
    shop.reply(threads[DAVI])
    run_jobs()
    assert [(each.recipients, each["In-Reply-To"]) for each in mail.sent] == [
        ([BIA], "<real4@sender.example>"),
        ([DAVI], "<real5@sender.example>"),
    ]


def test_threading_headers_keep_customers_apart(shop, mail):
    same_root = ["References: <form@shop.example>", "In-Reply-To: <form@shop.example>", "Message-ID: <1@a>"]
    for address in (BIA, DAVI):
        mail.deliver(letter("Call me", f"Reply-To: {address}", *same_root, sender="mailer@shop.example"))
    threads = threads_by_address(shop)
    shop.reply(threads[BIA], "For Bia")
    run_jobs()
    answering = f"In-Reply-To: {mail.sent[0]['Message-ID']}"
    mail.deliver(letter("From Davi", answering, sender=DAVI), letter("From Bia", answering, sender=BIA))
    assert shop.texts(threads[BIA]) == ["Call me", "For Bia", "From Bia"]
    assert shop.texts(threads[DAVI]) == ["Call me", "From Davi"]


def test_forged_reply_to_gets_no_answer_and_merges_nobody(shop, mail):
    stranger = "mallory@evil.example"
    mail.deliver(letter("Private", sender=BIA), letter("Mine", sender=stranger))
    mail.deliver(
        letter("As a person", TO_BIA, sender=stranger),
        letter("With her From", f"Reply-To: {stranger}", sender=BIA),
        letter("As a form", f"Reply-To: {BIA}, {stranger}", f"Cc: {stranger}", sender="forms@evil.example"),
    )
    threads = threads_by_address(shop)
    assert shop.texts(threads[stranger]) == ["Mine", "As a person"]
    assert (len(shop.leads()), shop.suggestions()) == (2, [])
    *_, forged_from, as_form = shop.messages(threads[BIA])
    assert "replyTo" not in as_form["parts"][0]
    assert (
        "Through forms@evil.example. The author is not verified."
        in shop.browser().get(f"/inbox/{threads[BIA]}").text
    )
    shop.reply(threads[BIA])
    shop.reply(threads[BIA], inReplyTo=forged_from["id"])
    run_jobs()
    assert [each.recipients for each in mail.sent] == [[BIA], [BIA]]


@pytest.mark.parametrize("entry", ["Aurora@Host.example", "@host.example"])
def test_admin_names_a_form_that_shows_no_sign(shop, mail, entry):
    path = f"/api/channels/{mail.id}"
    refused(shop.api.patch(path, {"config": {"formSenders": ["host"]}}), 400)
    ok(shop.api.patch(path, {"config": {"formSenders": [entry]}}))
    mail.deliver(letter("Oi", TO_BIA, sender="aurora@host.example"))
    assert threads_by_address(shop).keys() == {BIA}


def test_forms_mail_that_an_earlier_version_stored_is_still_a_repeat(shop, mail):
    def as_released(*arguments):
        [message] = email_to_canonical(*arguments)
        return [replace(message, wider_key=message.former_key, former_key="")]

    with mock.patch("channels_app.adapters.mail.adapter.email_to_canonical", as_released):
        mail.deliver("form_relay_first")
    mail.deliver("form_relay_first")
    assert len(shop.all_messages()) == 1


def test_erasing_a_forms_customer_leaves_the_others(shop, mail):
    mail.deliver("form_relay_first", "form_relay_second")
    [bia] = shop.leads(search=BIA)
    assert shop.api.delete(f"/api/leads/{bia['id']}").status_code < 300
    mail.deliver("form_relay_first")
    assert tables_holding(BIA, "pedido 101") == set()
    assert "channels_app_delivery" in tables_holding("pedido 202")


def test_mail_that_was_filed_under_a_form_can_be_moved_to_its_author(shop, mail):
    mail.deliver(letter("Oi", TO_BIA, sender="aurora@host.example"))
    [message] = shop.all_messages()
    ok(shop.browser().post(f"/inbox/messages/{message['id']}/bind", {"email": BIA, "move": "1"}), 302)
    thread = threads_by_address(shop)[BIA]
    shop.reply(thread)
    run_jobs()
    assert (shop.texts(thread), mail.sent[0].recipients) == (["Oi", "Olá"], [BIA])
