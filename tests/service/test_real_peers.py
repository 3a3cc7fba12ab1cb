"""DCMTK as the scanner, and Orthanc as the PACS."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

from fetometry.store.store import Store
from tests.clinic import rows_in
from tests.helpers import free_port, wait_until
from tests.service.network import LOOPBACK, serving

OWN_NETWORK = "unshare", "--net", "--map-root-user"
MANUAL = Path(__file__).parents[2] / "docs/service.md"


def ran_on_its_own_network(program):
    """Orthanc listens on every interface, so where it can, the test runs with only a loopback."""
    can_unshare = subprocess.run([program("unshare"), *OWN_NETWORK[1:], "true"]).returncode == 0
    if os.environ.get("FETOMETRY_OWN_NETWORK") or not can_unshare:
        return False
    script = f'{program("ip")} link set lo up && exec "$@"'
    again = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__
    environment = os.environ | {"FETOMETRY_OWN_NETWORK": "1"}
    subprocess.run([*OWN_NETWORK, "sh", "-c", script, "sh", *again], env=environment, check=True)
    return True


def test_orthanc_forwards_a_study_from_storescu_and_gets_its_results(files, out, tmp_path, program):
    # pynetdicom installs a storescu and an echoscu too, so DCMTK's are found by their neighbour.
    dcmtk = Path(program("dcmsend")).parent
    storescu, echoscu = dcmtk / "storescu", dcmtk / "echoscu"
    orthanc, dciodvfy = program("Orthanc"), program("dciodvfy")
    if ran_on_its_own_network(program):
        return
    web, theirs = free_port(), free_port()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path):
        with opener.open(f"http://{LOOPBACK}:{web}/{path}", timeout=20) as reply:
            return json.load(reply)

    def store_with_dcmtk(title, port, *paths):
        call = [storescu, "-xy", "-aet", "US1", "-aec", title, LOOPBACK, str(port), *paths]
        subprocess.run(call, check=True)

    allowed = [f"US1@{LOOPBACK}", f"PACS@{LOOPBACK}"]
    log = tmp_path / "orthanc.log"
    with serving(out, send_to=f"PACS@{LOOPBACK}:{theirs}", allow=allowed, quiet_seconds=1) as port:
        (tmp_path / "forward.lua").write_text(
            MANUAL.read_text("utf-8").split("```lua")[1].split("```")[0]
        )
        settings = {
            "HttpPort": web,
            "RemoteAccessAllowed": False,
            "DicomAet": "PACS",
            "DicomPort": theirs,
            "DicomCheckModalityHost": True,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomModalities": {
                "fetometry": ["FETOMETRY", LOOPBACK, port],
                "us": ["US1", LOOPBACK, 1],
            },
            "LuaScripts": [str(tmp_path / "forward.lua")],
            "StorageDirectory": str(tmp_path / "db"),
        }
        (tmp_path / "orthanc.json").write_text(json.dumps(settings))
        with (
            log.open("w") as file,
            subprocess.Popen([orthanc, tmp_path / "orthanc.json"], stderr=file) as server,
            Store(out) as store,
        ):
            try:
                wait_until(lambda: "Orthanc has started" in log.read_text())
                echo = [echoscu, "-aet", "US1", "-aec", "FETOMETRY", LOOPBACK, str(port)]
                subprocess.run(echo, check=True)
                store_with_dcmtk("FETOMETRY", port, files[0])
                store_with_dcmtk("PACS", theirs, *files[1:])
                wait_until(lambda: store.inbox.counts().get("measured") == 3)
                # Orthanc sends our report back, and that must be the end of it.
                wait_until(
                    lambda: (
                        not (store.inbox.open_studies() or store.changes.stale_links())
                        and not store.outbox.backlog()
                        and store.inbox.counts().get("own")
                    )
                )
                (found,) = ask("studies?expand")
                kinds = {each["MainDicomTags"]["Modality"] for each in ask("series?expand")}
                assert len(ask("instances")) == 2 + store.outbox.sent_count()
            finally:
                server.terminate()
    assert found["MainDicomTags"]["StudyInstanceUID"] == "1.2.3.154.999"
    assert kinds == {"US", "SR", "SEG", "OT"}
    assert rows_in(out)[0]["images"] == "3"
    for path in out.glob("reports/*/*.dcm"):
        done = subprocess.run([dciodvfy, path], capture_output=True, text=True, errors="replace")
        assert (done.returncode, "Error" in done.stderr) == (0, False), done.stderr
