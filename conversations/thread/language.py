"""The contact's language, and which messages need a model to translate or transcribe them.

These decisions are quick and local. The calls to the model are jobs, in `integrations/language/`.
"""

from accounts.models import Organization
from channels_app.canonical import AuthorType, ContentType, Direction
from conversations.models import Conversation
from core.languages import base_of, detect_language, guess_writers_language
from timeline.models import Item
from timeline.parts import Part, own_file_id
from timeline.projection import project

# While a voice note has this part, the request for the AI's reply waits.
PENDING_TRANSCRIPTION = {"type": "transcription", "text": "", "state": "pending"}

# How many of the contact's newest messages are read to find their language again.
_SAMPLED_MESSAGES = 20


def note_language(conversation: Conversation, text: str) -> None:
    """For something that the contact has just said.

    An established language changes only for a whole sentence in another one, or for two short messages in a row.
    """
    if not conversation.organization.language or conversation.language_is_chosen:
        return
    guess = guess_writers_language(text)
    if guess is None:
        return
    is_repeated = guess.code == conversation.language_candidate and not guess.has_numbers
    if guess.is_clear or is_repeated or conversation.language in ("", guess.code):
        conversation.language, conversation.language_candidate = guess.code, ""
    elif not guess.has_numbers:
        conversation.language_candidate = guess.code


def choose_language(conversation: Conversation, code: str | None) -> bool:
    """A chosen language holds whatever the contact writes. None detects it again. Returns whether anything changed."""
    if code == (conversation.language if conversation.language_is_chosen else None):
        return False
    conversation.language, conversation.language_is_chosen = code or "", code is not None
    recompute_language(conversation)
    return True


def recompute_language(conversation: Conversation) -> None:
    """For a conversation that has gained or lost messages in a split or an undo."""
    if conversation.organization.language and not conversation.language_is_chosen:
        inbound = conversation.items.filter(direction=Direction.INBOUND).defer("search")
        conversation.language = conversation.language_candidate = ""
        for message in reversed(inbound.order_by("-position", "-id")[:_SAMPLED_MESSAGES]):
            note_language(conversation, words_of(message))


def reply_language(conversation: Conversation) -> str | None:
    """The contact's language, if replies to them are translated."""
    organization = conversation.organization
    if not organization.language or base_of(conversation.language) in ("", base_of(organization.language)):
        return None
    return conversation.language if _has_model(organization, "translation") else None


def plan_translation(conversation: Conversation, reply: Item, wanted: bool | None) -> None:
    """Marks a new reply that must be translated before it goes out. By default only an operator's is."""
    if wanted is None:
        wanted = reply.author_type == AuthorType.OPERATOR
    shown = project(reply)
    has_fixed_words = (
        shown.parts_of("template") or reply.fact("forwardTo") or shown.translation_for("visitor")
    )
    if not wanted or has_fixed_words or not any(map(str.isalpha, reply.text)):
        return
    target = reply_language(conversation)
    if target and detect_language(reply.text) != base_of(target):
        reply.translate_to = target


def plan_transcription(conversation: Conversation, message: Item) -> None:
    """Marks a new voice note that is to be transcribed."""
    if message.content_type != ContentType.AUDIO or project(message).parts_of("transcription"):
        return
    if audio_part(message) and _has_model(conversation.organization, "transcription"):
        message.parts = [*message.parts, PENDING_TRANSCRIPTION]


def audio_part(message: Item) -> Part | None:
    return next((part for part in project(message).parts_of("file") if own_file_id(part)), None)


def words_of(message: Item) -> str:
    """Its text or, for a voice note, its transcription."""
    shown = project(message)
    return shown.text or " ".join(part["text"] for part in shown.parts_of("transcription"))


def _has_model(organization: Organization, purpose: str) -> bool:
    return organization.model_endpoints.filter(purpose=purpose).exists()
