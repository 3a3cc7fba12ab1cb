"""Telling one woman from another under one patient ID."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.exams.identity import Identity, Pseudonyms, links_visits, women_among
from tests.exams.visits import PSEUDONYMS, woman

BORN = "19900304"
BORN_LATER = "19950607"
NAMES = "", "Smith^Anna", "Smyth^Ana", "Jones^Anna", "Smith^A", "Okafor^Grace"
IDENTITIES = st.builds(
    woman,
    st.sampled_from(NAMES),
    st.sampled_from(["", BORN, BORN_LATER]),
    st.sampled_from(["", "North", "South"]),
)


def count(*identities):
    return len(women_among(identities))


def groups(*identities):
    return set(map(frozenset, women_among(identities)))


# Issuers and birth dates


def test_another_issuer_means_another_woman():
    assert count(woman("Smith^Anna", BORN, "North"), woman("Smith^Anna", BORN, "South")) == 2
    assert count(woman("Smith^Anna", issuer="North"), woman("Smith^Anna", issuer="South")) == 2


@pytest.mark.parametrize("issuer", ["", "NORTH"])
def test_an_issuer_that_is_missing_or_in_capitals_parts_nobody(issuer):
    assert count(woman("Smith^Anna", BORN, "North"), woman("Smith^Anna", BORN, issuer)) == 1


def test_another_birth_date_means_another_woman_whatever_her_name():
    assert count(woman("Smith^Anna", BORN), woman("Smith^Anna", BORN_LATER)) == 2


@pytest.mark.parametrize("issuer", ["", "North"])
def test_with_one_birth_date_no_name_parts_them(issuer):
    assert count(woman("Smith^Anna", BORN), woman("Okafor^Grace", BORN, issuer)) == 1


@pytest.mark.parametrize(("name", "women"), [("", 1), ("Smyth^Ana", 1), ("Okafor^Grace", 2)])
def test_where_one_has_no_birth_date_the_name_decides(name, women):
    assert count(woman("Smith^Anna", BORN), woman(name)) == women


@pytest.mark.parametrize("name", ["Smith^Anna", "Okafor^Grace", "Smith^A", "Okafor"])
def test_any_name_that_went_with_her_birth_date_is_hers(name):
    assert count(woman("Smith^Anna", BORN), woman("Okafor^Grace", BORN), woman(name)) == 1


def test_a_strangers_exam_does_not_part_two_with_one_birth_date():
    hers = woman("Smith^Anna", BORN, "North"), woman("Jones^Hannah", BORN)
    assert any(set(hers) <= group for group in groups(*hers, woman("Smith^Anna")))


# Names, where there is no birth date

ONE_WOMAN = {
    "case and spaces": ("SMITH^ANNA^^^", " smith ^ anna"),
    "vowels": ("Meyer^Maria", "Maier^Marya"),
    "vowels, with an initial": ("Meyer^M", "Maier^Maria"),
    "a surname alone, in two scripts": ("Yamada=山田", "Yamada^Hanako"),
    "doubled letters": ("Bennett^Ellen", "Benet^Elen"),
    "ph and f": ("Smith^Sophie", "Smith^Sofie"),
    "ch and k": ("Smith^Christina", "Smith^Kristina"),
    "c and k": ("Smith^Catherine", "Smith^Katherine"),
    "q and k": ("Khan^Qamar", "Khan^Kamar"),
    "z and s": ("Smith^Elizabeth", "Smith^Elisabeth"),
    "w and v": ("Nowak^Ewa", "Novak^Eva"),
    "y, j and i": ("Petrova^Yulia", "Petrova^Julia"),
    "accents": ("Núñez^Inés", "Nunez^Ines"),
    "an umlaut written out": ("Müller^Jördis", "Mueller^Joerdis"),
    "a stroke through o": ("Hansen^Bjørg", "Hansen^Bjorg"),
    "a stroke through l": ("Nowak^Małgorzata", "Nowak^Malgorzata"),
    "a stroke through d": ("Nguyen^Đào", "Nguyen^Dao"),
    "ligatures": ("Lebœuf^Mærta", "Leboeuf^M"),
    "a ligature first": ("Hansen^Æsa", "Hansen^Aesa"),
    "a dotless i": ("Kaya^Ayl\N{LATIN SMALL LETTER DOTLESS I}n", "Kaya^Aylin"),
    "a hyphen": ("Smith^Anna-Maria^Rose", "Smith^Annamaria"),
    "an initial, and the given name first": ("Anna Smith", "Smith^A"),
    "an initial, and the given name last": ("Smith Anna", "Smith^A"),
    "half of a double name": ("Smith^Anna-Maria", "Smith^Anna"),
    "particles, with the given name first": ("van der Berg^Anna", "Anna van der Berg"),
    "particles, with the given name last": ("Vanderberg^Anna", "van der Berg Anna"),
    "half-width kana": ("ﾔﾏﾀﾞ^ﾊﾅｺ", "ヤマダ^ハナコ"),
    "a second script": ("Yamada^Hanako=山田^花子", "Yamada^Hanako"),
    "no first script": ("^=山田^花子", "山田^花子^一"),
    "a surname in two words": ("De Luca^A", "Deluca^Anna"),
    "names swapped": ("Smith^Anna", "Anna^Smith"),
    "no separator": ("Smith^Anna", "Anna Smith"),
    "no separator, and a middle name": ("Smith^Anna", "Anna Maria Rose Smith"),
    "spaces for separators": ("Smith^Anna^Maria", "Smith Anna Maria"),
    "a comma": ("Jones^Anna", "Smith, Anna Maria"),
    "a middle name": ("Smith^Anna", "Smith^Anna^Maria"),
    "an initial": ("Smith^Anna", "Smith^A."),
    "a surname alone": ("Smith^Anna", "Smyth"),
    "marriage": ("Smith^Anna", "Jones^Anna"),
    "marriage, with a short name": ("Smith^Jo", "Jones^Jo"),
    "one numbered name": ("Anonymous^017", "ANONYMOUS 017"),
    "a name of separators": ("Smith^Anna", "^^^=^"),
}
TWO_WOMEN = {
    "nothing alike": ("Smith^Anna", "Okafor^Grace"),
    "sisters": ("Smith^Anna", "Smith^Grace"),
    "another first sound": ("Smith^Anna", "Smith^Nina"),
    "another second sound": ("Smith^Clara", "Smith^Cara"),
    "another initial": ("Smith^Anna", "Smith^G"),
    "only an initial alike": ("Smith^A", "Jones^A"),
    "only a middle name alike": ("Smith^Anna^Maria", "Jones^Grace^Maria"),
    "only a surname alike, with no separator": ("Anna Smith", "Grace Smith"),
    "her given name is the other's surname": ("Smith^Rose", "Rose^Anna"),
    "two surnames": ("Smith", "Jones"),
    "another script": ("Иванова^Анна", "Петрова^Ольга"),
    "numbered": ("Anonymous^017", "Anonymous^018"),
    "numbered, in one word": ("Patient12", "Patient21"),
    "numbered, with a given name": ("Doe1^Jane", "Doe2^Jane"),
    "only numbers": ("1001", "1002"),
}


@pytest.mark.parametrize("names", ONE_WOMAN.values(), ids=ONE_WOMAN)
def test_one_name_written_in_two_ways(names):
    assert count(*map(woman, names)) == 1


@pytest.mark.parametrize("names", TWO_WOMEN.values(), ids=TWO_WOMEN)
def test_plainly_different_names(names):
    assert count(*map(woman, names)) == 2


def test_an_initial_and_a_married_name_are_both_hers():
    assert count(woman("Smith^Anna"), woman("Smith^A"), woman("Jones^Anna")) == 1


# An exam that could be of either


@pytest.mark.parametrize("name", ["", "Smith"])
def test_one_that_fits_two_women_joins_neither(name):
    three = woman("Smith^Anna", BORN), woman("Smith^Grace", BORN_LATER), woman(name)
    assert count(*three) == 3


def test_one_that_fits_only_one_of_two_women_joins_her():
    anna, again, grace = woman("Smith^Anna", BORN), woman("Smith^A"), woman("Smith^Grace", "1995")
    assert groups(anna, again, grace) == {frozenset({anna, again}), frozenset({grace})}


def test_past_fifty_spellings_none_are_compared():
    spellings = [woman("Smith^Ann" + "a" * length) for length in range(51)]
    assert (count(*spellings[:50]), count(*spellings)) == (1, 51)


# Whatever the identities


@given(st.lists(IDENTITIES, max_size=6), st.randoms())
def test_their_order_and_repeats_do_not_matter(identities, random):
    assert groups(*identities) == groups(*random.sample(identities * 2, 2 * len(identities)))


@given(st.lists(IDENTITIES, max_size=6))
def test_each_is_one_womans_and_no_woman_has_two_birth_dates_or_issuers(identities):
    women = women_among(identities)
    assert set().union(*women) == set(identities)
    assert sum(map(len, women)) == len(set(identities))
    for hers in women:
        assert len({each.birth_date for each in hers} - {""}) <= 1
        assert len({each.issuer for each in hers} - {""}) <= 1


def test_merged_keeps_what_any_file_says():
    parts = [woman("Smith^Anna", patient_id=""), woman(born=BORN), woman(issuer="North")]
    assert Identity.merged([*parts, Identity()]) == woman("Smith^Anna", BORN, "North")


# IDs and hashes


@pytest.mark.parametrize("patient_id", ["", " ", "ANONYMOUS", " anon ", "Unknown", "N/A", "0000"])
def test_an_id_that_everyone_is_given_links_no_visits(patient_id):
    assert not links_visits(PSEUDONYMS.of_id(patient_id))


@pytest.mark.parametrize("patient_id", ["P-1", "anon017", "0001", "Testa"])
def test_any_other_id_does(patient_id):
    assert links_visits(woman(patient_id=patient_id).patient_id)
    assert PSEUDONYMS.of_id(f" {patient_id} ") == PSEUDONYMS.of_id(patient_id)


def test_hashes_depend_on_the_key_and_stay_the_same_for_stored_ones_to_match():
    # The second case of RFC 4231, cut to 128 bits.
    text = "what do ya want for nothing?"
    assert Pseudonyms(b"Jefe").of_id(text) == "5bdcc146bf60754e6a042426089575c7"
    assert PSEUDONYMS.of_id(text) != Pseudonyms(b"Jefe").of_id(text)


def test_a_name_that_could_not_be_decoded_still_has_a_hash():
    assert count(woman("Sm\udcffth^Anna"), woman("Smith^Anna")) == 1


def test_an_identity_is_stored_whole_and_unreadably():
    identity = woman("Smith^Anna", BORN, "North")
    stored = json.dumps(identity.to_json())
    assert Identity.from_json(json.loads(stored)) == identity
    assert json.loads(stored)["names"] == sorted(identity.names)
    assert not any(word in stored.lower() for word in ("smith", "anna", BORN, "north", "p-1"))
