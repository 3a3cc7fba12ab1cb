import pytest
from pynetdicom.transport import AssociationSocket

from tests.clinic import visit


@pytest.fixture(autouse=True)
def _closed_sockets(monkeypatch):
    """pynetdicom leaves a socket that the other side has shut to the collector, which warns."""
    shut_down = AssociationSocket._shutdown_socket

    def and_close(self):
        connection = self.socket
        shut_down(self)
        if connection:
            connection.close()

    monkeypatch.setattr(AssociationSocket, "_shutdown_socket", and_close)


@pytest.fixture
def files(tmp_path):
    """An abdomen, a femur and a head, of a small fetus."""
    return sorted(visit(tmp_path / "in", LastMenstrualDate="20260101").iterdir())
