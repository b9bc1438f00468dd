"""A real mosquitto on loopback, and a client that keeps what it hears."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.programs import need
from tests.running import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Broker:
    """It keeps retained messages across a restart."""

    def __init__(self, folder, *lines):
        self.port, self._folder = free_port(), folder
        self.url = f"mqtt://127.0.0.1:{self.port}"
        own = [f"listener {self.port} 127.0.0.1", "set_tcp_nodelay true", "user root", "log_dest none"]
        own += ["persistence true", f"persistence_location {folder}/", *(lines or ["allow_anonymous true"])]
        (folder / "mosquitto.conf").write_text("\n".join(own) + "\n")

    def __enter__(self):
        self.process = subprocess.Popen([need("mosquitto"), "-c", self._folder / "mosquitto.conf"])
        eventually(self._listening)
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait(30)

    def _listening(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    @contextmanager
    def peer(self, prepare=lambda client: None):
        peer = Peer()
        prepare(peer.client)
        peer.client.connect("127.0.0.1", self.port)
        peer.client.loop_start()
        try:
            assert peer.subscribed.wait(60)
            yield peer
        finally:
            peer.client.disconnect()
            peer.client.loop_stop()


class Peer:
    def __init__(self):
        heard = self.heard = []
        subscribed = self.subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: heard.append(message)

    def on(self, topic):
        return [message for message in self.heard if message.topic == topic]

    def json(self, topic):
        return [json.loads(message.payload) for message in self.on(topic)]

    def wait_for_status(self, status, prefix="robosight"):
        eventually(lambda: [message.payload for message in self.on(f"{prefix}/status")][-1:] == [status])

    def ask(self, task, payload, on="robosight/reply", prefix="robosight", **properties):
        """Send a request, and give the next message on the topic `on`."""
        packed, before = Properties(PacketTypes.PUBLISH), len(self.on(on))
        for name, value in properties.items():
            setattr(packed, name, value)
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        self.client.publish(f"{prefix}/request/{task}", payload, qos=1, properties=packed)
        return eventually(lambda: self.on(on)[before:])[0]
