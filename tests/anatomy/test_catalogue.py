import pytest
from pydicom.sr.codedict import codes

from fetometry.anatomy.catalogue import MEASURES, STRUCTURES, Section, whole
from fetometry.export.dicom_common import coded

# The context groups that PS3.16 allows in each section of TID 5000.
ALLOWED = {
    Section.BIOMETRY: codes.cid12005,
    Section.LONG_BONES: codes.cid12006,
    Section.EARLY_GESTATION: codes.cid12009,
}


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_structures_first_measure_carries_its_calipers_and_decides_agreement(name):
    first, *others = STRUCTURES[name].measures
    assert (first.derive, first.agreement > 0) == (whole, True)
    assert all(measure.agreement is None for measure in others)


@pytest.mark.parametrize("name", MEASURES)
def test_each_code_belongs_in_its_section(name):
    assert coded(MEASURES[name].code) in ALLOWED[MEASURES[name].section]
