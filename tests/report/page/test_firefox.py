"""The report in Firefox, which is driven through its own Marionette protocol."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from report_inputs import lopsided_pair

import segscore

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
# Port 0 lets Firefox choose a free one, which it then writes into its profile.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "webgl.force-enabled": True}

OPEN_AND_MEASURE = """
const until = async (holds) => { while (!holds()) await new Promise((done) => setTimeout(done, 50)); };
return (async () => {
    await until(() => document.body.dataset.state === "complete");
    document.querySelector("#rows .open").click();
    await until(() => document.querySelector("#viewer[open][aria-busy=false]"));
    const counts = [...document.querySelectorAll("#viewer canvas")].map((canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((value, at) => at % 4 === 0 && Math.abs(value - data[at + 2]) > 100).length;
    });
    const note = document.querySelector(".why").textContent;
    history.back();
    await until(() => !document.querySelector("#viewer").open);
    return [counts, note];
})();
"""


@contextmanager
def firefox(profile):
    """Gives a function that sends a command, and returns its answer."""
    profile.mkdir()
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in PREFERENCES.items()))
    command = [PROGRAM, "--headless", "--offline", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
            while not (port.is_file() and port.read_text()):
                assert time.monotonic() < deadline and process.poll() is None, "Firefox did not start"
                time.sleep(0.1)
            with (
                socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as link,
                link.makefile("rb") as lines,
            ):

                def receive():
                    length = b"".join(iter(lambda: lines.read(1) or b":", b":"))
                    return json.loads(lines.read(int(length)))

                def send(name, **parameters):
                    message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
                    link.sendall(b"%d:%s" % (len(message), message))
                    _, _, error, answer = receive()
                    assert not error, error
                    return answer

                receive()
                send("NewSession")
                yield send
        finally:
            process.terminate()


@pytest.mark.skipif(not PROGRAM, reason="Firefox is not installed")
def test_the_viewer_draws_and_goes_back(tmp_path):
    reference, prediction, scan = lopsided_pair(tmp_path)
    run = segscore.evaluate_cohort(reference, prediction, image=scan, output=tmp_path / "run")
    with firefox(tmp_path / "profile") as send:
        send("Navigate", url=(run.folder / "report.html").as_uri())
        coloured_pixels, note = send("ExecuteScript", script=OPEN_AND_MEASURE, args=[])["value"]
    assert len(coloured_pixels) == (3 if "no WebGL" in note else 4)
    assert min(coloured_pixels) > 20
