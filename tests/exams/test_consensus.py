"""From many images of a measure to one value."""

from dataclasses import replace

import pytest

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.record import Record
from fetometry.exams.consensus import agree
from fetometry.exams.doubts import differs_from
from fetometry.scans.scan import NO_SCALE, Header, Scale
from tests.exams.visits import images_of, reasons, sentences, summarise
from tests.helpers import record_of


def size_of(name, *values_mm):
    return agree(MEASURES[name], images_of(**{name: values_mm}))


def head_of(*records):
    return agree(MEASURES["HC"], records)


def changed(record, **fields):
    """With these fields in each of its measurements."""
    found = {name: replace(each, **fields) for name, each in record.measurements.items()}
    return replace(record, measurements=found)


def moved(record, dx, dy):
    points = [[x + dx, y + dy] for x, y in record.measurements["HC"].points]
    return replace(changed(record, points=points), digest="saved again")


# The majority


@pytest.mark.parametrize(("name", "mm", "percent"), [("HC", 200, 6), ("AC", 200, 9), ("FL", 50, 7)])
def test_two_images_agree_within_each_measures_tolerance(name, mm, percent):
    assert size_of(name, mm, mm * (1 + (percent - 0.1) / 100)).value_mm
    disputed = size_of(name, mm, mm * (1 + (percent + 0.1) / 100))
    assert (disputed.value_mm, disputed.interval_mm) == (None, None)
    assert [why for _, why in disputed.left_out] == ["no-majority"] * 2


def test_a_majority_is_more_than_half():
    assert size_of("HC", 174, 176, 230, 300).value_mm is None
    assert size_of("HC", 120, 174, 175, 179, 230).value_mm == 175


def test_of_two_equal_majorities_the_tighter_wins():
    assert size_of("HC", 190, 200, 204).value_mm == 202
    assert size_of("HC", 196, 200, 210).value_mm == 198


def test_the_interval_is_the_median_of_the_images_own():
    assert size_of("HC", 198, 200, 206).interval_mm == pytest.approx((194, 206), abs=0.2)


# The femur


def test_a_lone_long_value_does_not_outweigh_a_group():
    assert size_of("FL", 32, 33, 40).value_mm == 32.5


def test_a_stray_that_pairs_with_the_top_of_a_group_does_not_draw_it_up():
    assert size_of("FL", 31.2, 31.5, 32, 33, 35).value_mm == 31.75
    assert size_of("FL", 28, 28.2, 28.4, 31, 32, 33).value_mm == 32


@pytest.mark.parametrize(
    ("others", "is_agreed"),
    [
        ((40, 50), True),
        ((40, 50, 60), False),
        ((15, 40, 50), False),
        ((12, 15, 20.9), False),
        ((12, 15, 21.1), True),
    ],
)
def test_bones_that_are_longer_or_under_70_percent_must_be_fewer_than_the_group(others, is_agreed):
    assert size_of("FL", 30, 31, 32, *others).value_mm == (31 if is_agreed else None)


def test_a_pair_bears_one_such_bone():
    assert size_of("FL", 30, 31, 40).value_mm == 30.5
    assert size_of("FL", 30, 31, 40, 50).value_mm is None


# Images that have no say


def test_the_same_pixels_count_once_wherever_their_calipers_lie():
    first, again = record_of("HC", 174), record_of("HC", 176, 5, digest="HC0")
    assert head_of(first, again).left_out == ((again, "duplicate"),)


def test_but_not_at_another_scale_nor_where_the_pixels_are_unknown():
    first = record_of("HC", 174)
    assert len(head_of(first, replace(first, scale=Scale.square(0.101, "test"))).used) == 2
    unknown = [replace(record, digest=None) for record in images_of(HC=[174, 176])]
    assert len(head_of(*unknown).used) == 2


@pytest.mark.parametrize("start", [0, 0.3, -0.3])
@pytest.mark.parametrize(
    ("dx", "dy", "count"), [(0.49, 0.49, 1), (-0.49, -0.49, 1), (0.51, 0, 2), (0, -0.51, 2)]
)
def test_calipers_within_half_a_pixel_are_a_copys(start, dx, dy, count):
    first = replace(moved(record_of("HC", 175), start, start), digest="first")
    assert len(head_of(first, moved(first, dx, dy)).used) == count


def test_calipers_that_share_only_some_ends_are_not():
    first = record_of("HC", 175)
    a, b, (cx, cy), (dx, dy) = first.measurements["HC"].points
    wider = changed(first, points=[a, b, [cx + 2, cy + 2], [dx - 2, dy - 2]])
    assert len(head_of(first, replace(wider, digest="another")).used) == 2


def test_of_two_copies_the_reviewed_one_counts():
    plain, other = images_of(HC=[174, 176])
    accepted = replace(plain, review="accepted")
    size = head_of(plain, other, accepted)
    assert size.used == (accepted,)
    assert size.left_out == ((plain, "duplicate"), (other, "unreviewed"))


def test_a_copy_of_a_rejected_image_is_rejected_with_it():
    copy, other = images_of(HC=[174, 176])
    rejected = Record(digest=copy.digest, review="rejected")
    size = head_of(copy, other, rejected)
    assert (size.value_mm, size.left_out) == (176, ((copy, "duplicate-of-rejected"),))
    assert head_of(copy, rejected) is None
    assert head_of(replace(copy, review="accepted"), rejected).value_mm == 174


def test_values_in_pixels_count_toward_nothing():
    unscaled = replace(changed(record_of("HC", 300, 5), unit="px"), scale=NO_SCALE)
    exam = summarise([unscaled, record_of("HC", 175), Record()])
    assert exam.sizes["HC"].value_mm == 175
    assert "in pixels (1 here)" in sentences(exam)
    assert reasons(summarise([unscaled]))[:2] == ["nothing-measured", "unscaled-images"]


def test_nor_does_an_image_of_something_else_in_an_obstetric_exam():
    head = record_of("HC", 175, header=Header(subject="obstetric"))
    liver = record_of("AC", 300, header=Header(subject="other"))
    assert "AC" not in summarise([head, liver]).sizes
    assert summarise([head, liver]).ages
    other = summarise([liver])
    assert (other.sizes["AC"].value_mm, reasons(other)) == (300, ["not-obstetric"])


# Whose value it is


def test_calipers_by_hand_make_it_the_reviewers_with_no_interval_to_dispute():
    first, second = (replace(each, review="accepted") for each in images_of(HC=[174, 176]))
    by_hand = replace(changed(second, low=None, high=None), automatic=second.measurements)
    accepted, mixed = head_of(first, second), head_of(first, by_hand)
    assert (accepted.origin, differs_from(accepted, 200)) == ("automatic", True)
    assert (mixed.origin, mixed.interval_mm, differs_from(mixed, 200)) == ("reviewer", None, False)


def test_nor_is_there_a_dispute_with_an_automatic_value_that_has_no_interval():
    assert not differs_from(head_of(changed(record_of("HC", 175), low=None, high=None)), 200)


def test_values_that_a_site_file_adjusted_say_so():
    exam = summarise([record_of("AC", 150), record_of("HC", 175, site="site-a")])
    assert "(site-a)" in sentences(exam)
