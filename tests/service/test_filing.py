import io
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fetometry.pipeline.arrivals import file_arrivals
from fetometry.store import layout
from fetometry.store.store import Store
from tests.helpers import dicom

# An object's UID, its patient's ID, and its version.
ARRIVAL = st.tuples(st.sampled_from(["1.1", "1.2"]), st.sampled_from("AB"), st.integers(0, 2))


def content(instance_uid, patient, version):
    pixels = np.full((2, 2), version, np.uint8)
    file = io.BytesIO()
    dicom(pixels, SOPInstanceUID=instance_uid, PatientID=patient).save_as(
        file, enforce_file_format=True
    )
    return file.getvalue()


@given(st.lists(st.tuples(ARRIVAL, st.booleans()), max_size=8))
@settings(max_examples=20)
def test_every_version_is_kept_and_only_the_latest_is_measured(steps):
    with tempfile.TemporaryDirectory() as temporary, Store(out := Path(temporary)) as store:
        (out / layout.ARRIVALS).mkdir()
        for place, (arrival, is_filed) in enumerate(steps):
            (out / layout.ARRIVALS / f"{place}.dcm").write_bytes(content(*arrival))
            if is_filed:
                file_arrivals(store)
        file_arrivals(store)
        latest = {arrival[:2]: content(*arrival) for arrival, _ in steps}
        measured = sorted(map(Path.read_bytes, out.glob("received/*/*")))
        assert measured == sorted(latest.values())
        kept = list(out.glob("received*/*/*"))
        assert set(map(Path.read_bytes, kept)) == {content(*arrival) for arrival, _ in steps}
        assert sum(store.inbox.counts().values()) == len(kept)
        assert not any((out / layout.ARRIVALS).iterdir())
