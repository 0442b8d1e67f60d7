"""A stock Firefox, driven through its own protocol, Marionette. Playwright drives only a patched build."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

PATIENCE = 120
ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
QUIET = {
    # It can look up no name, so it reaches nothing but the test's server.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "browser.search.update": False,
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.server": "",
}


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.05)
    return found


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.send("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._read()
        assert not error, error["message"]
        return result.get("value") if isinstance(result, dict) else result

    def run(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def find(self, selector, condition="true"):
        """Waits for the first element of which the condition on `it` holds."""
        return eventually(lambda: self.run(f"[...document.querySelectorAll({selector!r})].find(it => {condition})"))

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector)[ELEMENT])

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self.find(selector)[ELEMENT], text=text)

    def drag(self, x0, y0, x1, y1):
        start, end = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in ((x0, y0), (x1, y1)))
        steps = [
            start,
            {"type": "pointerDown", "button": 0},
            end | {"duration": 100},
            {"type": "pointerUp", "button": 0},
        ]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])


@contextmanager
def running_firefox(program, folder):
    """Its profile and its downloads go into the folder."""
    (profile := folder / "profile").mkdir()
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    settings = QUIET | downloads | {"browser.download.alwaysOpenPanel": False, "marionette.port": 0}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    switches = ("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "MOZ_REMOTE_SETTINGS_DEVTOOLS", "MOZ_CRASHREPORTER_DISABLE")
    environment = os.environ | dict.fromkeys(switches, "1") | {"HOME": str(folder)}
    with subprocess.Popen(command, env=environment) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(eventually(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), PATIENCE) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
