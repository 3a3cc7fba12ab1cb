from fetometry.export.pictures import png_bytes
from tests.helpers import simulated
from tests.pipeline.test_zips import zip_at
from tests.review.driving import press, stored, visit


def test_a_scan_in_a_zip_is_shown_and_decided(page, serve, tmp_path, out):
    archive = zip_at(tmp_path / "a.zip", {"x/head.png": png_bytes(simulated("head").pixels)})
    visit(page, serve(archive, "-o", out)[1], 1)
    press(page, "Enter")
    assert stored(out)["head.png"].review == "accepted"
