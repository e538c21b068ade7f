"""Sending sightings to a running hub, each by its own route."""

import asyncio
import csv
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from email.message import EmailMessage
from email.utils import formataddr
from typing import Any

from tqdm import tqdm

from benchmarks.hub import Hub
from benchmarks.people.inventing import Route, Sighting
from benchmarks.people.situations import Group
from benchmarks.wire import Wire
from benchmarks.writing import WEBHOOK_SECRET, evolution_channel, evolution_message

INTERNAL_SECRET = "a-secret-for-this-simulation-only-0123456789"
_TAX_ID = "CPF"
_MAILBOX = "support@hub.example"
# A file is imported between each two rounds of messages.
_ROUNDS = 6
# A port on which nothing listens. No reply is sent.
_NOWHERE = "http://127.0.0.1:9"


class Sender:
    def __init__(self, hub: Hub, clients: int) -> None:
        self.hub, self.clients, self.numbers = hub, clients, itertools.count()
        self.made = json.loads(hub.run("create_org", "Shop", "--owner", "a@shop.example", "--json"))

    async def send(self, groups: Sequence[Group]) -> None:
        """Each group's sightings arrive in order within a round, and different groups at the same time."""
        await self._set_up()
        with tqdm(total=sum(len(each.sightings) for each in groups), disable=None) as self.progress:
            for number in range(_ROUNDS):
                shares = [_share(each.sightings, number) for each in groups]
                waiting = iter(shares)
                await asyncio.gather(*(self._keep_sending(waiting) for _ in range(self.clients)))
                self._import([each for share in shares for each in share if each.route == Route.CSV])

    def _wire(self) -> Wire:
        return Wire(
            self.hub.port, Authorization=f"Bearer {self.made['apiToken']}", X_Webhook_Secret=WEBHOOK_SECRET
        )

    async def _set_up(self) -> None:
        agent = self.made["agentId"]
        mailbox = {"address": _MAILBOX, "webhookSecret": WEBHOOK_SECRET}
        channels = [
            evolution_channel(agent, _NOWHERE),
            {"provider": "EMAIL", "name": "Mail", "agentId": agent, "config": mailbox},
        ]
        with closing(self._wire()) as wire:
            await wire.ask("/api/organization", {"uniqueDetails": [_TAX_ID], "region": "BR"}, "PATCH")
            self.whatsapp, self.mailbox = [
                json.loads(await wire.ask("/api/channels", each))["id"] for each in channels
            ]

    async def _keep_sending(self, shares: Iterator[Sequence[Sighting]]) -> None:
        internal = Wire(self.hub.port, Authorization=f"Bearer {INTERNAL_SECRET}")
        with closing(self._wire()) as wire, closing(internal):
            for sighting in itertools.chain.from_iterable(shares):
                if sighting.route != Route.CSV:
                    path, body = self._request(sighting)
                    await (internal if path.startswith("/api/internal/") else wire).ask(path, body)
                    self.progress.update()

    def _request(self, sighting: Sighting) -> tuple[str, Any]:
        """The text of a message is its true author's number, for the judge to read."""
        text, external_id = str(sighting.person.number), f"M{next(self.numbers)}"
        if sighting.route == Route.WHATSAPP:
            return f"/webhooks/evolution/{self.whatsapp}", _chat(sighting, text, external_id)
        if sighting.route == Route.MAIL:
            return f"/webhooks/email/{self.mailbox}", _mail(sighting, text, external_id)
        contact = {"name": sighting.name, "identifiers": _identifiers(sighting)}
        if sighting.route == Route.API:
            return "/api/leads", contact | {
                "attributes": {_TAX_ID: sighting.tax_id} if sighting.tax_id else {}
            }
        provider = "WEB" if sighting.route == Route.VISITOR else "EMAIL" if sighting.by_mail else "TWILIO"
        message = {"provider": provider, "externalId": external_id, "direction": "INBOUND", "text": text}
        destination = {name: self.made[name] for name in ("organizationId", "agentId")}
        return "/api/internal/conversations/ingest", destination | {"message": message | {"contact": contact}}

    def _import(self, rows: Sequence[Sighting]) -> None:
        if not rows:
            return
        path = self.hub.folder.with_suffix(".csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=";")
            writer.writerow(["Nome", "Celular", "E-mail", "Customer id", _TAX_ID])
            writer.writerows(
                [
                    each.name,
                    f"({each.phone[3:5]}) {each.phone[5:]}",
                    each.email,
                    each.customer_id,
                    each.tax_id,
                ]
                for each in rows
            )
        self.hub.run("import_leads", str(path), "--org", self.made["organizationId"], "-v0")
        self.progress.update(len(rows))


def _share(sightings: Sequence[Sighting], number: int) -> Sequence[Sighting]:
    return sightings[len(sightings) * number // _ROUNDS : len(sightings) * (number + 1) // _ROUNDS]


def _identifiers(sighting: Sighting) -> list[dict[str, Any]]:
    addresses = [("PHONE", sighting.phone), ("EMAIL", sighting.email)]
    given = [*(reversed(addresses) if sighting.by_mail else addresses), ("EXTERNAL", sighting.customer_id)]
    is_visitor = sighting.route == Route.VISITOR
    identifiers = [{"type": kind, "value": value, "claimed": is_visitor} for kind, value in given if value]
    visitor = [{"type": "VISITOR", "value": f"v{sighting.person.number}"}] if is_visitor else []
    return [*visitor, *identifiers]


def _chat(sighting: Sighting, text: str, external_id: str) -> dict[str, Any]:
    payload = evolution_message(sighting.phone, text, external_id)
    payload["data"]["pushName"] = sighting.name
    if sighting.lid:
        payload["data"]["key"]["remoteJidAlt" if sighting.phone else "remoteJid"] = f"{sighting.lid}@lid"
    return payload


def _mail(sighting: Sighting, text: str, external_id: str) -> bytes:
    mail = EmailMessage()
    mail["From"], mail["To"] = formataddr((sighting.name, sighting.email)), _MAILBOX
    mail["Message-ID"] = f"<{external_id}@mail.example>"
    mail.set_content(text)
    return bytes(mail)
