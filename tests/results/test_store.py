import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fetometry import FetometryError
from fetometry.results.store import Store
from tests.helpers import record_of

SPLIT = [record_of("HC", 175), record_of("AC", 150, panel=1)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1))
def test_a_file_cut_anywhere_resumes_with_nothing_lost_or_doubled(tmp_path, share):
    journal, paths = tmp_path / "results.jsonl", [tmp_path / name for name in "abc"]

    def run():
        store = Store(tmp_path)
        for path in paths:
            if not store.holds(path, "stamp"):
                store.append(path, "stamp", SPLIT)
        store.compact()
        return journal.read_bytes()

    journal.unlink(missing_ok=True)
    whole = run()
    journal.write_bytes(whole[: round(share * len(whole))])
    assert run() == whole


def test_a_new_result_replaces_the_old_and_keeps_its_code(tmp_path):
    store = Store(tmp_path)
    codes = [
        store.append(tmp_path / name, stamp, SPLIT[:1])[0].image_code
        for name, stamp in ("a1", "b1", "a2")
    ]
    store.compact()
    assert codes == ["image-0001", "image-0002", "image-0001"]
    assert len((tmp_path / "results.jsonl").read_text().splitlines()) == len(list(store)) == 2
    assert Store(tmp_path).holds(tmp_path / "a", "2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 2}\n', "newer"),
        ('{"mine": 1}\n', "not stored by"),
        ("notes\n", "not stored by"),
    ],
)
def test_a_foreign_file_is_refused_rather_than_rewritten(tmp_path, content, message):
    (tmp_path / "results.jsonl").write_text(content)
    with pytest.raises(FetometryError, match=message):
        Store(tmp_path)
