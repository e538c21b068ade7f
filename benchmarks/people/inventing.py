"""Inventing people, and the records and messages in which a business meets them."""

import itertools
import random
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

# Some are nearly alike, as real ones are.
_FIRST_NAMES = """
    Ana Antônio Beatriz Bruna Bruno Camila Carla Carlos Cláudia Cláudio Daniel Daniela Débora Eduarda Eduardo Fábio Felipe
    Fernanda Fernando Francisco Gabriel Gabriela Gustavo Helena Igor Isabela João Joana José Júlia Juliana Júlio Larissa
    Leonardo Letícia Lucas Luís Luísa Marcelo Márcia Marcos Maria Mariana Mário Matheus Otávio Patrícia Paula Paulo Pedro
    Rafael Rafaela Renata Renato Ricardo Roberto Rodrigo Sebastião Simone Thiago Vanessa Vinícius
"""
_SURNAMES = """
    Abreu Almeida Alves Araújo Barbosa Barros Campos Cardoso Carvalho Castro Correia Costa Dias Duarte Ferreira Freitas Gomes
    Lima Lopes Machado Martins Melo Mendes Monteiro Moreira Nascimento Nóbrega Nunes Oliveira Pereira Pinto Ramos Ribeiro
    Rocha Rodrigues Santos Silva Soares Souza Teixeira Teles Vieira
"""
_SHORT_FORMS = {"José": "Zé", "Beatriz": "Bia", "Francisco": "Chico", "Thiago": "Tiago", "Gabriela": "Gabi"}
_NICKNAMES = [
    "Deus é fiel",
    "Mãe do Theo",
    "Gatinha 🌸",
    "Doces da Vó",
    ".",
    "Tigrão",
    "Amor",
    "Nova Era Reformas",
]


class Route(StrEnum):
    WHATSAPP = "an Evolution webhook"
    MAIL = "a mail webhook"
    INGEST = "the ingest API"
    VISITOR = "a web visitor's claim"
    API = "POST /api/leads"
    CSV = "a row of a file"


@dataclass(frozen=True)
class Person:
    number: int
    first_name: str
    surnames: tuple[str, ...]
    phone: str
    email: str
    lid: str

    @property
    def name(self) -> str:
        return " ".join([self.first_name, *self.surnames])


@dataclass(frozen=True)
class Sighting:
    """One message or record. Only `person` tells whose it truly is, and the hub is never given that."""

    person: Person
    route: Route
    name: str = ""
    phone: str = ""
    email: str = ""
    lid: str = ""
    customer_id: str = ""
    tax_id: str = ""
    # For a message through the ingest API: it came from the email, and not from the phone.
    by_mail: bool = False


class Inventor:
    def __init__(self, seed: int) -> None:
        self.chance, self._numbers = random.Random(seed), itertools.count(1)

    def people(self, count: int, *, related: bool = False) -> list[Person]:
        """They have different first names. Relatives have the same surnames."""
        family = self._surnames()
        return [
            self.person(first, family if related else self._surnames())
            for first in self.chance.sample(_FIRST_NAMES.split(), count)
        ]

    def person(self, first_name: str, surnames: tuple[str, ...]) -> Person:
        return Person(next(self._numbers), first_name, surnames, self.mobile(), self.email(), self.lid())

    def mobile(self) -> str:
        return f"+551198{next(self._numbers):07}"

    def landline(self) -> str:
        return f"+55113{next(self._numbers):07}"

    def email(self) -> str:
        return f"p{next(self._numbers)}@mail.example"

    def lid(self) -> str:
        return f"2048{next(self._numbers):011}"

    def spelling(self, person: Person) -> str:
        """One of the ways in which their name gets typed."""
        first, last = person.first_name, person.surnames[-1]
        plain = unicodedata.normalize("NFKD", person.name).encode("ascii", "ignore").decode()
        usual = [person.name, person.name, plain.upper(), plain.lower(), f"{first} {last}"]
        return self.chance.choice([*usual, f"{_SHORT_FORMS.get(first, first)} {last}"])

    def record(
        self, person: Person, *, routes: Sequence[Route] = (), name: str | None = None, **facts: str
    ) -> Sighting:
        """What a business system knows of them. `facts` has their own phone and email unless it says otherwise."""
        route = self.chance.choice(routes or [Route.INGEST, Route.API, Route.CSV, Route.CSV])
        facts = {"phone": person.phone, "email": person.email} | facts
        by_mail = facts["phone"] != person.phone and facts["email"] == person.email
        return Sighting(
            person, route, self.spelling(person) if name is None else name, by_mail=by_mail, **facts
        )

    def chat(self, person: Person, *, phone: str | None = None, lid: str | None = None) -> Sighting:
        name = self.chance.choice([person.first_name, person.name, self.chance.choice(_NICKNAMES)])
        phone, lid = person.phone if phone is None else phone, person.lid if lid is None else lid
        return Sighting(person, Route.WHATSAPP, name, phone=phone, lid=lid)

    def mail(self, person: Person, *, email: str = "") -> Sighting:
        name = self.chance.choice([self.spelling(person), person.first_name, ""])
        return Sighting(person, Route.MAIL, name, email=email or person.email)

    def shuffled(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        return self.chance.sample(sightings, len(sightings))

    def sometimes(self, sighting: Sighting) -> list[Sighting]:
        return [sighting] if self.chance.random() < 0.5 else []

    def _surnames(self) -> tuple[str, ...]:
        return tuple(self.chance.sample(_SURNAMES.split(), self.chance.randint(1, 2)))
