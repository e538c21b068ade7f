"""Telling what a mail says from the history quoted under it, in English, Portuguese and Spanish."""

import re

_INTRODUCTION = re.compile(r"(On|Em|El|No dia|Às) .{4,300}(wrote|escreveu|escribió).{0,120}:")
_ORIGINAL = re.compile(r"-{2,} ?(Original Message|Mensagem original|Mensaje original) ?-{2,}", re.IGNORECASE)
_FROM = re.compile(r"\*?(From|De):")
_SENT = re.compile(r"\*?(Sent|Date|Enviad[oa]( em| el)?|Data|Fecha):")
_SUBJECT = re.compile(r"\*?(Subject|Assunto|Asunto):")
_FORWARD = re.compile(
    r"[-_> ]{0,40}(Begin f|F)orwarded message|[-_> ]{0,40}(Mensagem encaminhada|Mensaje reenviado)",
    re.IGNORECASE,
)
_FORWARD_SUBJECT = re.compile(r"(Fwd?|Enc|RV):", re.IGNORECASE)


def split_quote(text: str, subject: str) -> tuple[str, str]:
    """Only a quote at the end is split off. Answers between quoted lines stay, as does a forward, and never nothing."""
    lines = text.strip().split("\n")
    start = (
        len(lines)
        if _FORWARD_SUBJECT.match(subject)
        else _start_of_quote([line.strip()[:500] for line in lines])
    )
    own = "\n".join(lines[:start]).strip()
    return (own, "\n".join(lines[start:]).strip()) if own else (text.strip(), "")


def _start_of_quote(lines: list[str]) -> int:
    end = len(lines)
    for number, line in enumerate(lines):
        if _FORWARD.match(line) and not line.startswith(">"):
            return len(lines)
        below = lines[number + 1 : number + 8]
        if _ORIGINAL.fullmatch(line) or (
            _FROM.match(line) and any(map(_SENT.match, below)) and any(map(_SUBJECT.match, below))
        ):
            end = number
            break
    start = end
    while start and (lines[start - 1].startswith(">") or not lines[start - 1].strip("_")):
        start -= 1
    if any(line.startswith(">") for line in lines[start:end]):
        for length in (1, 2, 3):  # The line before a quote may be wrapped.
            if length <= start and _INTRODUCTION.fullmatch(" ".join(lines[start - length : start])):
                return start - length
    return start
