"""The app as a process of its own, started the way a user or a Space starts it."""

import os
import socket
import subprocess
from contextlib import contextmanager

import httpx


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, folder, **settings):
    """Yields the address, and the output after the line that names it."""
    port = free_port()
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    listening = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=inherited | listening | settings,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            assert any("is running at" in line for line in process.stdout)
            yield f"http://127.0.0.1:{port}/", process.stdout
        finally:
            process.kill()


class Browser(httpx.Client):
    """Calls the page's server function, as ui/static/app.js does."""

    def __init__(self, address, **options):
        super().__init__(base_url=address, trust_env=False, timeout=120, **options)

    def widget(self):
        components = self.get("config").json()["components"]
        return next(component for component in components if component["type"] == "html")

    def call(self, parameters=None, headers=None, widget=None, **request):
        data = {"parameters": parameters or {}, "visitor": "a-visitor-name"} | request
        body = {"data": data, "fn_name": "respond", "session_hash": "test"}
        body["component_id"] = widget or self.widget()["id"]
        return self.post("gradio_api/component_server", json=body, headers=headers)

    def page(self, **parameters):
        return self.call(parameters).raise_for_status().json()
