from fetometry.biometry.suggestion import Suggestion, suggest
from fetometry.scans.scan import Scan
from tests.helpers import simulated


def test_a_sagittal_view_is_given_no_other_planes_calipers():
    scan = Scan.from_array(simulated("sagittal").pixels)
    assert suggest(scan, scan.panels[0], None) == Suggestion("sagittal", {})
