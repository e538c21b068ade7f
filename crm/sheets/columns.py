"""What the columns of a contacts file mean, by their headers."""

import re
from dataclasses import dataclass
from enum import StrEnum

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core import limits
from core.db.fulltext import split_words
from core.errors import Invalid

# Marks an attribute whose name would otherwise be taken for one of the columns below.
ATTRIBUTE_PREFIX = "attribute: "


class Role(StrEnum):
    NAME = "name"
    FIRST_NAME = "first name"
    MIDDLE_NAME = "middle name"
    LAST_NAME = "last name"
    EMAIL = "email"
    PHONE = "phone"
    EXTERNAL = "customer id"
    CONTACT_PHONE = "other phone"
    PIPELINE = "pipeline"
    STAGE = "stage"
    IGNORED = "ignored"
    ATTRIBUTE = "attribute"


ROLE_LABELS = {
    **dict.fromkeys([Role.NAME, Role.FIRST_NAME, Role.MIDDLE_NAME, Role.LAST_NAME], gettext_lazy("Name")),
    Role.EMAIL: gettext_lazy("Email"),
    Role.PHONE: gettext_lazy("Phone"),
    Role.EXTERNAL: gettext_lazy("Customer id"),
    Role.CONTACT_PHONE: gettext_lazy("Other phone"),
    Role.PIPELINE: gettext_lazy("Pipeline"),
    Role.STAGE: gettext_lazy("Stage"),
    Role.IGNORED: gettext_lazy("Left out"),
    Role.ATTRIBUTE: gettext_lazy("Detail"),
}
IDENTIFYING = (Role.EXTERNAL, Role.PHONE, Role.EMAIL)

_PHONE = r"(tele)?(phone|fone)s?|tel|cel(ular(es)?)?|cell|mobile|movel|whats( ?app)?|wpp|zap"
_WHICH = (
    r"home|work|business|other|primary|main|contact|customer|pessoal|principal|comercial|residencial|fixo"
)
_ABOUT = (
    rf"{_WHICH}|numbers?|numero|n|no|address|endereco|value|valor|contato|cliente|d[eo]|com|ddd|or|ou|\d+"
)
# Matched against a header's words, without case, accents or punctuation. The first that fits counts.
_HEADERS = {
    Role.CONTACT_PHONE: r"contact phone text",
    Role.IGNORED: (
        r"id|(created|updated) at|(other|unconfirmed) identifiers|photo|ip address|.* \d+ (label|type|tipo|marcador)"
    ),
    Role.NAME: r"(full|display|contact|customer) name|name|nome( completo| do (contato|cliente))?",
    Role.FIRST_NAME: r"(first|given) ?name|primeiro nome",
    Role.MIDDLE_NAME: r"(middle|additional) ?name|nome do meio",
    Role.LAST_NAME: r"(last|family) ?name|surname|sobrenome|ultimo nome",
    Role.EMAIL: rf"(({_ABOUT}) )*e ?mails?\d*(address)?( ({_ABOUT}))*",
    Role.PHONE: rf"(({_ABOUT}) )*({_PHONE})\d*(number|phone)?( ({_ABOUT}|{_PHONE}))*",
    Role.EXTERNAL: r"identifier|identificador|(external|customer) ?id|id externo|(id|codigo) do cliente",
    Role.PIPELINE: r"pipeline|funil",
    Role.STAGE: r"stage|etapa",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _HEADERS.items()}


@dataclass(frozen=True)
class Column:
    header: str
    role: Role


def role_of(header: str) -> Role:
    words = " ".join(split_words(header[: limits.ATTRIBUTE_NAME_CHARACTERS]))
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(words)), Role.ATTRIBUTE)


def read_header(cells: list[str]) -> list[Column]:
    if len(cells) > limits.CSV_COLUMNS:
        raise Invalid(_("A file may have at most %(n)d columns.") % {"n": limits.CSV_COLUMNS}, field="file")
    columns: list[Column] = []
    for number, cell in enumerate(cells, 1):
        role, header = role_of(cell), " ".join(cell.removeprefix(ATTRIBUTE_PREFIX).split())
        header = header[: limits.ATTRIBUTE_NAME_CHARACTERS - 6] or f"Column {number}"
        if Column(header, role) in columns:
            header = f"{header} ({number})"
        columns.append(Column(header, role))
    return columns
