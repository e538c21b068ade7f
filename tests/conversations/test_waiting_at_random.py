"""Seeded runs of messages, replies, failures, handovers, pauses, merges and late arrivals, beside a simple model."""

import random
from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from django.utils import timezone

from core.formats.times import format_time
from tests.conversations.test_undelivered import REFUSAL
from tests.support import clock
from tests.support.business import ok
from tests.support.jobs import run_jobs, run_periodic

PHONES = ["+5511955550001", "+5511955550002", "+5511955550003"]
LIMIT = timedelta(seconds=120)
STEPS = 45


@dataclass
class Question:
    id: str
    sent_at: object
    # Since when the AI has had it to answer.
    with_ai_since: object = None


@dataclass
class Run:
    shop: object
    whatsapp: object
    evolution: object
    chance: random.Random
    # By phone: the questions that nothing has answered, and the times of the replies from the business's phone.
    unanswered: dict = field(default_factory=lambda: {phone: [] for phone in PHONES})
    from_phone: dict = field(default_factory=lambda: {phone: [] for phone in PHONES})
    merge: object = None
    # The times of questions that were only resolved. They wait again if the conversation is reopened.
    put_aside: list = field(default_factory=list)

    def thread_of(self, phone):
        [thread] = [
            x for x in self.shop.threads() if phone in [each["value"] for each in x["lead"]["identifiers"]]
        ]
        return thread

    def in_thread_with(self, phone):
        return PHONES[:2] if self.merge and phone in PHONES[:2] else [phone]

    def settle(self, phone, before=None):
        for each in self.in_thread_with(phone):
            self.unanswered[each] = [x for x in self.unanswered[each] if before and x.sent_at > before]

    def write(self, phone, minutes_late=0):
        sent_at, thread = timezone.now() - timedelta(minutes=minutes_late), self.thread_of(phone)
        message = self.shop.ingest(by=phone, channelId=self.whatsapp.id, sentAt=sent_at.isoformat()).message
        if not any(reply > sent_at for each in self.in_thread_with(phone) for reply in self.from_phone[each]):
            self.unanswered[phone].append(
                Question(message, sent_at, None if thread["aiPaused"] else timezone.now())
            )

    def write_late(self, phone):
        self.write(phone, self.chance.choice([1, 30]))

    def reply(self, phone, *, is_refused=False):
        thread = self.thread_of(phone)
        author = "OPERATOR" if thread["aiPaused"] or self.chance.random() < 0.4 else "AGENT"
        self.evolution.script = [REFUSAL] if is_refused else []
        self.shop.reply(thread["id"], authorType=author)
        resolves = self.chance.random() < 0.3
        if resolves:
            self.shop.change(thread["id"], state="resolved")
        if not is_refused:
            self.settle(phone)

    def reply_that_is_refused(self, phone):
        self.reply(phone, is_refused=True)

    def late_reply_from_the_phone(self, phone):
        sent_at = timezone.now() - timedelta(minutes=self.chance.choice([2, 20]))
        self.shop.ingest(
            by=phone,
            channelId=self.whatsapp.id,
            direction="OUTBOUND",
            authorType="OPERATOR",
            sentAt=sent_at.isoformat(),
        )
        self.from_phone[phone].append(sent_at)
        self.settle(phone, before=sent_at)

    def send_notice(self, phone):
        self.shop.reply(self.thread_of(phone)["id"], authorType="SYSTEM")

    def write_note(self, phone):
        self.shop.reply(self.thread_of(phone)["id"], visibility="private")

    def hand_over(self, phone):
        thread = self.thread_of(phone)
        ok(self.shop.api.post(f"/api/conversations/{thread['id']}/handover", {}))
        if not (thread["needsPerson"] and thread["aiPaused"]):
            assert self.thread_of(phone)["waitingSince"]

    def resolve(self, phone):
        self.put_aside += [
            format_time(x.sent_at) for each in self.in_thread_with(phone) for x in self.unanswered[each]
        ]
        self.shop.change(self.thread_of(phone)["id"], state="resolved")
        self.settle(phone)

    def need_no_reply(self, phone):
        ok(self.shop.api.post(f"/api/conversations/{self.thread_of(phone)['id']}/no-reply-needed", {}))
        self.settle(phone)

    def pause_or_resume(self, phone):
        thread = self.thread_of(phone)
        self.shop.change(thread["id"], aiPaused=not thread["aiPaused"])

    def wait(self, phone):
        clock.advance(minutes=self.chance.choice([1, 3, 61]))

    def merge_or_undo(self, phone):
        if self.merge:
            self.shop.undo(self.merge)
            self.merge = None
        else:
            self.merge = self.shop.merge(*(self.thread_of(each)["lead"]["id"] for each in PHONES[:2]))

    def check(self):
        awaiting = [each["id"] for each in self.shop.threads(state="open", awaitingReply="true")]
        for phone in PHONES:
            thread = self.thread_of(phone)
            questions = [x for each in self.in_thread_with(phone) for x in self.unanswered[each]]
            if questions:
                assert thread["id"] in awaiting
            elif thread["waitingSince"]:
                handovers = [
                    x["createdAt"]
                    for x in self.shop.timeline(thread["id"])
                    if "participant_requested" in str(x)
                ]
                assert thread["waitingSince"] in handovers + self.put_aside
            for question in questions:
                if thread["aiPaused"] or thread["needsPerson"]:
                    question.with_ai_since = None
                elif question.with_ai_since:
                    assert timezone.now() - question.with_ai_since <= LIMIT


ACTIONS = {
    Run.write: 6,
    Run.write_late: 2,
    Run.reply: 3,
    Run.reply_that_is_refused: 2,
    Run.late_reply_from_the_phone: 2,
    Run.send_notice: 1,
    Run.write_note: 1,
    Run.hand_over: 1,
    Run.resolve: 1,
    Run.need_no_reply: 1,
    Run.pause_or_resume: 1,
    Run.wait: 3,
    Run.merge_or_undo: 2,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_unanswered_contact_is_always_in_sight(shop, whatsapp, evolution, subscriber, seed):
    clock.stop()
    shop.subscribe(subscriber.url)
    run = Run(shop, whatsapp, evolution, random.Random(seed))
    for phone in PHONES:
        shop.reply(shop.ingest(by=phone, channelId=whatsapp.id).thread)
    run_jobs()
    for action in run.chance.choices(list(ACTIONS), list(ACTIONS.values()), k=STEPS):
        phone = run.chance.choice(PHONES)
        print(action.__name__, phone)
        action(run, phone)
        clock.advance(seconds=7)
        run_periodic("wake_conversations")
        run.check()
