"""The situations that make identity hard. Each gives the sightings of a few people, in the order in which they arrive."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks.people.inventing import Inventor, Route, Sighting

# What staff type when a form insists on an address. Unrelated people all over the data have them.
FILLER_EMAILS = ["naotem@email.example", "cliente@loja.example", "x@x.example"]
FILLER_PHONE = "+5511999990000"
_WITH_DETAILS = [Route.API, Route.CSV]


def one_person(invent: Inventor) -> list[Sighting]:
    [person] = invent.people(1)
    return invent.shuffled(
        [invent.record(person), invent.chat(person), *invent.sometimes(invent.mail(person))]
    )


def two_phones(invent: Inventor) -> list[Sighting]:
    [person] = invent.people(1)
    with_other_phone = replace(person, phone=invent.mobile(), lid=invent.lid())
    both = [person, with_other_phone]
    return invent.shuffled([*map(invent.record, both), *map(invent.chat, both)])


def hidden_number(invent: Inventor) -> list[Sighting]:
    [person] = invent.people(1)
    return invent.shuffled([invent.chat(person, phone=""), invent.chat(person, lid=""), invent.chat(person)])


def family(invent: Inventor) -> list[Sighting]:
    email, sightings = invent.email(), []
    for person in invent.people(invent.chance.choice([2, 2, 2, 3, 4]), related=True):
        sightings += [invent.record(person, email=email), invent.chat(person)]
        sightings += invent.sometimes(invent.record(person, email=email))
    return invent.shuffled(sightings)


def office(invent: Inventor) -> list[Sighting]:
    landline, sightings = invent.landline(), []
    for person in invent.people(invent.chance.choice([2, 3, 5, 20])):
        sightings += [invent.record(person, phone=landline), invent.mail(person)]
    return invent.shuffled(sightings)


def filler(invent: Inventor) -> list[Sighting]:
    [person] = invent.people(1)
    if invent.chance.random() < 0.25:
        return invent.shuffled([invent.record(person, phone=FILLER_PHONE), invent.mail(person)])
    record = invent.record(person, email=invent.chance.choice(FILLER_EMAILS))
    return invent.shuffled([record, invent.chat(person)])


def namesakes_with_tax_ids(invent: Inventor) -> list[Sighting]:
    [father] = invent.people(1)
    both = [father, invent.person(father.first_name, father.surnames)]
    records = [
        invent.record(each, routes=_WITH_DETAILS, email=father.email, tax_id=f"{each.number:011}")
        for each in both
    ]
    return invent.shuffled([*records, *map(invent.chat, both)])


def moved_with_tax_id(invent: Inventor) -> list[Sighting]:
    [person] = invent.people(1)
    both = [person, replace(person, phone=invent.mobile(), email=invent.email(), lid=invent.lid())]
    records = [invent.record(each, routes=_WITH_DETAILS, tax_id=f"{person.number:011}") for each in both]
    return invent.shuffled([*records, invent.chat(both[1])])


def customer_ids(invent: Inventor) -> list[Sighting]:
    both = invent.people(2)
    records = [
        invent.record(each, name="", email=both[0].email, customer_id=f"C{each.number}") for each in both
    ]
    return invent.shuffled([*records, *map(invent.chat, both)])


def impostor(invent: Inventor) -> list[Sighting]:
    victim, visitor, caller = invent.people(3)
    claim = Sighting(visitor, Route.VISITOR, victim.name, phone=victim.phone, email=victim.email)
    same_name = replace(invent.chat(caller), name=victim.name)
    return invent.shuffled([invent.record(victim), invent.mail(victim), claim, same_name])


def recycled_in_records(invent: Inventor) -> list[Sighting]:
    former, new = invent.people(2)
    earlier = invent.shuffled([invent.record(former), invent.chat(former)])
    return [*earlier, *invent.shuffled([invent.record(new, phone=former.phone), invent.mail(new)])]


def recycled_with_lids(invent: Inventor) -> list[Sighting]:
    former, new = invent.people(2)
    return [invent.chat(former), invent.chat(new, phone=former.phone)]


def recycled_without_lids(invent: Inventor) -> list[Sighting]:
    former, new = invent.people(2)
    return [invent.chat(former, lid=""), invent.chat(new, phone=former.phone, lid="")]


def nameless_couple(invent: Inventor) -> list[Sighting]:
    both = invent.people(2)
    return [invent.record(each, name="", email=both[0].email) for each in both]


def namesakes(invent: Inventor) -> list[Sighting]:
    [father] = invent.people(1)
    return [
        invent.record(each, email=father.email)
        for each in (father, invent.person(father.first_name, father.surnames))
    ]


def writes_from_shared_address(invent: Inventor) -> list[Sighting]:
    owner, partner = invent.people(2, related=True)
    return [
        invent.record(owner),
        invent.record(partner, email=owner.email),
        invent.mail(partner, email=owner.email),
    ]


def changed_surname(invent: Inventor) -> list[Sighting]:
    [person] = invent.people(1)
    married = replace(person, surnames=("Quintela",), phone=invent.mobile())
    return [invent.record(person), invent.record(married)]


def nothing_in_common(invent: Inventor) -> list[Sighting]:
    [person] = invent.people(1)
    return invent.shuffled([invent.chat(person), invent.mail(person)])


@dataclass(frozen=True)
class Situation:
    label: str
    invent: Callable[[Inventor], list[Sighting]]
    weight: int
    # The evidence is there to get everybody right.
    is_decidable: bool = True


SITUATIONS = [
    Situation("One person, on several channels, with nicknames", one_person, 40),
    Situation("One person with two phones", two_phones, 5),
    Situation("A number that is sometimes hidden behind a LID", hidden_number, 5),
    Situation("New phone and email, same tax id", moved_with_tax_id, 2),
    Situation("A family with one email", family, 6),
    Situation("An office with one landline", office, 2),
    Situation("A filler email or phone", filler, 15),
    Situation("Namesakes with one email and two tax ids", namesakes_with_tax_ids, 2),
    Situation("Two customer ids with one email, and no names", customer_ids, 2),
    Situation("Impostors with a customer's name and addresses", impostor, 2),
    Situation("A recycled number in two named records", recycled_in_records, 2),
    Situation("A recycled number writes with a new LID", recycled_with_lids, 1, is_decidable=False),
    Situation("A recycled number writes with no LID", recycled_without_lids, 1, is_decidable=False),
    Situation("Two phones with one email, and no names", nameless_couple, 1, is_decidable=False),
    Situation("Namesakes with one email and no tax ids", namesakes, 1, is_decidable=False),
    Situation("A partner writes from the shared email", writes_from_shared_address, 1, is_decidable=False),
    Situation("A new surname and a new phone", changed_surname, 1, is_decidable=False),
    Situation("A phone and an email that never come together", nothing_in_common, 1, is_decidable=False),
]


@dataclass(frozen=True)
class Group:
    situation: Situation
    sightings: list[Sighting]


def invent_groups(people: int, seed: int) -> list[Group]:
    """At least this many people, and each situation at least once."""
    invent, groups, count = Inventor(seed), list[Group](), 0
    weights = [each.weight for each in SITUATIONS]
    while count < people or len(groups) < len(SITUATIONS):
        [situation] = SITUATIONS[len(groups) : len(groups) + 1] or invent.chance.choices(SITUATIONS, weights)
        groups.append(Group(situation, situation.invent(invent)))
        count += len({each.person.number for each in groups[-1].sightings})
    return groups
