from datetime import date

import pytest

from fetometry.anatomy.catalogue import MEASURES, Code
from fetometry.scans.headers import exam_header
from fetometry.scans.own_objects import DEVICE_UID, SIGNATURE, is_own
from fetometry.scans.simulated_dicom import coded, content, item, numeric, report_of, scanner_report
from fetometry.scans.structured_reports import scanner_report_in

STUDY = {"StudyInstanceUID": "1.2.3", "StudyDate": "20260521"}
HC = MEASURES["HC"].code


def modifier(name, value):
    return content("CODE", Code(name, "DCM", "x"), ConceptCodeSequence=coded(Code(*value, "y")))


MEAN = modifier("121401", ("R-00317", "SRT"))
MAXIMUM = modifier("121401", ("56851009", "SCT"))
CHOSEN = modifier("121404", ("121410", "DCM"))


def read(*children):
    return scanner_report_in(report_of(list(children), STUDY))


def test_sizes_and_dates_are_read():
    sizes = {"HC": 175.2, "AC": 150.0, "FL": 32.5, "CRL": 60.0}
    sheet = scanner_report_in(scanner_report(sizes, STUDY, lmp=date(2026, 1, 1)))
    assert (sheet.sizes_mm, sheet.header.lmp, sheet.problem) == (sizes, "2026-01-01", None)
    assert read(content("DATE", Code("11778-8", "LN", "EDD"), Date="20261008")).edd == "2026-10-08"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([(17.5, "cm")], 175),
        ([(170, "mm"), (18, "cm")], 175),
        ([(170, "mm"), (190, "mm", MAXIMUM)], 170),
        ([(170, "mm"), (190, "mm"), (176, "mm", MEAN)], 176),
        ([(170, "mm", CHOSEN), (190, "mm"), (180, "mm", MEAN)], 170),
    ],
)
def test_of_repeats_the_chosen_one_counts_or_else_their_mean(values, expected):
    assert read(*(numeric(HC, *value) for value in values)).sizes_mm == {"HC": expected}


@pytest.mark.parametrize("value", [(6.9, "[in_i]"), (175, "cm"), (-175, "mm")])
def test_a_size_that_is_not_understood_is_named_and_the_rest_stands(value):
    sheet = read(numeric(HC, *value), numeric(MEASURES["FL"].code, 32, "mm"))
    assert sheet.sizes_mm == {"FL": 32}
    assert "HC" in sheet.problem


def test_a_report_of_private_codes_is_named():
    assert read(numeric(Code("1", "99VENDOR", "HC"), 175, "mm")).problem


@pytest.mark.parametrize(
    "code",
    [
        ("371912002", "SCT"),
        ("R-002E1", "SRT"),
        ("373099004", "SCT"),
        ("R-00319", "SRT"),
        ("258090004", "SCT"),
        ("R-41D2D", "SRT"),
        ("414135002", "SCT"),
        ("R-10260", "SRT"),
    ],
)
def test_a_derived_value_is_never_averaged_with_the_tries(code):
    derived = numeric(HC, 160, "mm", modifier("121401", code))
    assert read(numeric(HC, 170, "mm"), derived, numeric(HC, 180, "mm")).sizes_mm == {"HC": 160}


def test_the_best_comes_before_the_mean_and_a_private_derivation_after_the_tries():
    best = numeric(HC, 160, "mm", modifier("121401", ("371912002", "SCT")))
    private = numeric(HC, 190, "mm", modifier("121401", ("LAST", "99VENDOR")))
    assert read(numeric(HC, 170, "mm", MEAN), best).sizes_mm == {"HC": 160}
    assert read(numeric(HC, 170, "mm"), private).sizes_mm == {"HC": 170}


def test_two_means_far_apart_are_not_one_fetuss():
    sheet = read(numeric(HC, 160, "mm", MEAN), numeric(HC, 190, "mm", MEAN))
    assert (sheet.sizes_mm, "HC" in sheet.problem) == ({}, True)


# Dates


def dated(code, day):
    return content("DATE", Code(code, "LN", "x"), Date=day)


@pytest.mark.parametrize(
    ("code", "day", "lmp", "edd"),
    [
        ("8665-2", "20260101", "2026-01-01", None),
        ("11955-2", "20260101", "2026-01-01", None),
        ("11779-6", "20261008", "2026-01-01", None),
        ("11778-8", "20261008", None, "2026-10-08"),
        ("33066-2", "20260101", None, "2026-10-08"),
        ("11780-4", "20261008", None, "2026-10-08"),
        ("11976-8", "20260115", None, "2026-10-08"),
        ("33067-0", "20260115", None, "2026-10-08"),
        ("11781-2", "20261008", None, None),
    ],
)
def test_every_date_code(code, day, lmp, edd):
    sheet = read(dated(code, day))
    assert (sheet.header.lmp, sheet.edd, sheet.unread) == (lmp, edd, {})


def test_a_due_date_that_is_this_scans_size_again_is_not_used():
    sheet = read(dated("11778-8", "20261008"), dated("11781-2", "20261008"))
    assert (sheet.edd, "size again" in sheet.problem) == (None, True)


@pytest.mark.parametrize(
    ("age", "unit", "is_in_step"),
    [(140, "d", True), (141, "d", True), (142, "d", False), (20, "wk", True), (19, "wk", True),
     (18, "wk", False), (19.5, "wk", False), (140, "h", None)],
)  # fmt: skip
def test_its_age_by_the_period_shows_whether_the_studys_date_was_moved(age, unit, is_in_step):
    stated = numeric(Code("11885-1", "LN", "x"), age, unit)
    assert read(dated("8665-2", "20260101"), stated).is_in_step is is_in_step


def test_an_age_in_days_gives_the_period_where_none_is_stated_and_whole_weeks_do_not():
    ages = (numeric(Code("11885-1", "LN", "x"), *each) for each in ((140, "d"), (20, "wk")))
    assert [read(age).header.lmp for age in ages] == ["2026-01-01", None]


@pytest.mark.parametrize(
    "attributes",
    [
        {"LongitudinalTemporalInformationModified": "MODIFIED"},
        {"DeidentificationMethodCodeSequence": coded(Code("113107", "DCM", "x"))},
    ],
)
def test_an_anonymiser_says_that_it_moved_the_dates(attributes):
    assert exam_header(item(**attributes)).dates_shifted
    assert not exam_header(item(PatientIdentityRemoved="YES")).dates_shifted


def test_another_calendars_year_is_kept_to_be_named():
    assert exam_header(item(StudyDate="25690521")).scan_date == "2569-05-21"


# Doppler and the rest


def loinc(code, value, unit="1", *children):
    return numeric(Code(code, "LN", "x"), value, unit, *children)


def group(*children, code=("121070", "DCM")):
    return content("CONTAINER", Code(*code, "x"), *children)


def coded_modifier(name, value):
    return content(
        "CODE",
        Code(*name, "x"),
        ConceptCodeSequence=coded(Code(*value, "y")),
        RelationshipType="HAS CONCEPT MOD",
    )


def site(*code):
    return coded_modifier(("G-C0E3", "SRT"), code)


def side(*code):
    return coded_modifier(("272741003", "SCT"), code)


def test_a_vessel_is_a_containers_name_or_a_finding_site():
    sheet = read(
        group(loinc("12008-9", 1.6), loinc("12023-8", 0.8), code=("T-F1810", "SRT")),
        group(site("17232002", "SCT"), side("7771000", "SCT"), loinc("11726-7", 0.45, "m/s")),
        loinc("12008-9", 1.2, "{ratio}", site("T-45600", "SRT")),
        group(site("91079009", "SCT"), side("G-A101", "SRT"), loinc("12008-9", 0.9)),
        group(side("24028007", "SCT"), loinc("12008-9", 1.1), code=("91079009", "SCT")),
    )
    assert sheet.values[""] == {
        "umbilical_pi": 1.6,
        "umbilical_ri": 0.8,
        "mca_psv_cm_s": 45,
        "mca_pi": 1.2,
        "uterine_left_pi": 0.9,
        "uterine_right_pi": 1.1,
    }


def test_another_vessels_index_is_counted_and_given_to_none():
    ductus = loinc("12008-9", 0.5, "1", site("367624001", "SCT"))
    sheet = read(group(ductus, code=("50536004", "SCT")), loinc("12008-9", 0.7))
    assert (sheet.values, sheet.unread_count) == ({}, 2)


def test_fluid_heart_rate_translucency_and_cervix():
    sheet = read(
        loinc("11627-7", 4.2, "cm"),
        group(loinc("11948-7", 142, "{H.B.}/min"), code=("50536004", "SCT")),
        loinc("33069-6", 1.8, "mm"),
        loinc("11961-0", 1.2, "[in_i]"),
    )
    assert sheet.values[""] == {"afi_mm": 42, "heart_rate_bpm": 142, "nt_mm": 1.8}
    assert "Cervix length" in sheet.problem


def test_private_items_and_comments_are_counted_and_the_scanners_own_weight_is_not():
    private = Code("1", "99VENDOR", "x")
    comment = content("TEXT", Code("121106", "DCM", "Comment"), TextValue="placenta praevia")
    inside = group(numeric(private, 1, "1"), numeric(private, 2, "1"), code=private[:2])
    sheet = read(numeric(HC, 175, "mm", MEAN), inside, comment, loinc("11727-5", 330, "g"))
    assert sheet.unread_count == 3


# Twins


def label(text, code=("121030", "DCM")):
    return content("TEXT", Code(*code, "x"), TextValue=text, RelationshipType="HAS OBS CONTEXT")


def fetus_number(value):
    return numeric(Code("121037", "DCM", "x"), value, "1")


@pytest.mark.parametrize(
    "tree",
    [
        [group(label("A"), numeric(HC, 175, "mm")), group(numeric(HC, 160, "mm"), label("Twin B"))],
        [group(fetus_number(2), numeric(HC, 160, "mm")), group(fetus_number(1), numeric(HC, 175, "mm"))],
        [group(label("1"), numeric(HC, 175, "mm"), label("2"), group(numeric(HC, 160, "mm")))],
        [numeric(HC, 175, "mm", label("I")), numeric(HC, 160, "mm", label("II"))],
        [
            group(label("upper"), fetus_number(1), numeric(HC, 175, "mm")),
            group(label("lower"), fetus_number(2), numeric(HC, 160, "mm")),
        ],
    ],
)  # fmt: skip
def test_each_value_is_the_fetuss_that_its_context_names(tree):
    sheet = read(*tree)
    assert sheet.values == {"A": {"HC": 175}, "B": {"HC": 160}}
    assert (sheet.fetus_count, sheet.sizes_mm, sheet.unread) == (2, {}, {})


def test_at_the_top_a_fetus_id_is_the_fetuss_and_a_subject_id_the_mothers():
    assert read(label("B", ("11951-1", "LN")), numeric(HC, 175, "mm")).values == {"B": {"HC": 175}}
    assert read(label("B"), numeric(HC, 175, "mm")).values == {"": {"HC": 175}}
    of_fetus = coded_modifier(("121024", "DCM"), ("121026", "DCM"))
    assert read(of_fetus, label("B"), numeric(HC, 175, "mm")).labels == ["B"]


def test_a_label_that_could_be_the_mothers_id_is_not_kept():
    sheet = read(group(label("MRN20412"), numeric(HC, 175, "mm")))
    assert "20412" not in repr(sheet)
    assert (sheet.fetus_count, sheet.sizes_mm) == (None, {"HC": 175})


@pytest.mark.parametrize(
    ("tree", "count"),
    [
        ([loinc("11878-6", 2)], 2),
        ([loinc("55281-0", 3)], 3),
        ([loinc("11878-6", 1)], 1),
        ([loinc("11878-6", 1), group(label("B"))], 2),
        ([group(label("A")), group(label("1"))], None),
        ([group(code=("125008", "DCM")), group(code=("125008", "DCM"))], 2),
    ],
)
def test_the_number_of_fetuses(tree, count):
    assert read(*tree).fetus_count == count


@pytest.mark.parametrize(
    ("words", "twins", "in_question"),
    [
        ("OB, previous twins", False, False),
        ("Prior DCDA twin pregnancy", False, False),
        ("singleton, no twins", False, False),
        ("Fetus 4 chamber", False, False),
        ("fetus 3 vessel view", False, False),
        ("r/o twins", True, True),
        ("Dating ?twins", True, True),
        ("twins?", True, True),
        ("Fetus 2", True, False),
        ("twins r/o TTTS", True, False),
        ("twins ?IUGR", True, False),
        ("previous caesarean, twins", True, False),
        ("previous twins, now twins", True, False),
        ("no twin-twin transfusion", True, False),
        ("not MCDA", True, False),
    ],
)
def test_what_words_say_of_twins(words, twins, in_question):
    header = exam_header(item(StudyDescription=words))
    assert (header.twins, header.twins_in_question) == (twins, in_question)


def test_our_own_report_is_known_by_its_device_or_uid_and_never_by_a_word():
    def report(*children, **attributes):
        return report_of([group(*children)], STUDY | attributes)

    def comment(words):
        return content("TEXT", Code("121106", "DCM", "Comment"), TextValue=words)

    assert not is_own(report(comment("Fetometry fits the dates"), SeriesDescription="Fetometry"))
    assert is_own(report(Manufacturer="fetometry"))
    assert is_own(report(comment(SIGNATURE)))
    assert is_own(report_of([content("UIDREF", Code("121012", "DCM", "x"), UID=DEVICE_UID)], STUDY))


@pytest.mark.parametrize("words", ["TwinA", "OB DC/DA", "multifetal growth", "US_TWINS"])
def test_twins_are_known_by_any_usual_name_in_the_request_too(words):
    request = [item(RequestedProcedureDescription=words)]
    assert exam_header(item(SeriesDescription=words)).twins
    assert exam_header(item(RequestAttributesSequence=request)).twins


@pytest.mark.parametrize(
    ("attributes", "subject"),
    [
        ({"BodyPartExamined": "BREAST"}, "other"),
        ({"StudyDescription": "US THYROID"}, "other"),
        ({"BodyPartExamined": "ABDOMEN", "StudyDescription": "OB growth"}, "obstetric"),
        ({"StudyDescription": "Fetal kidneys"}, "obstetric"),
        ({"BodyPartExamined": "ABDOMEN"}, None),
        ({"StudyDescription": "Growth + kidneys"}, None),
        ({"StudyDescription": "Kidneys"}, "other"),
    ],
)
def test_what_a_header_says_the_scan_is_of(attributes, subject):
    assert exam_header(item(**attributes)).subject == subject
