import gc
import warnings

import pytest

from tests.clinic import visit


@pytest.fixture(autouse=True)
def _peers_sockets():
    """As a scanner or a PACS, pynetdicom leaves open a socket that the other side has shut."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "unclosed <(ssl.SSLS|socket.s)ocket", ResourceWarning)
        yield
        gc.collect()


@pytest.fixture
def files(tmp_path):
    """An abdomen, a femur and a head, of a small fetus."""
    return sorted(visit(tmp_path / "in", LastMenstrualDate="20260101").iterdir())
