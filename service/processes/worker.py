"""What every process that answers requests is made of. Only routes see it whole."""

from robosight.service.config import Config
from robosight.service.inference.decoder import Decoder
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.metrics import Metrics
from robosight.service.store import Store


class Worker:
    """It only reads the store."""

    def __init__(self, config: Config, store: Store) -> None:
        self.config, self.store = config, store
        self.metrics, self.decoder = Metrics(), Decoder(config)
        self.dispatcher = Dispatcher(config, store, self.decoder, self.metrics)

    async def start(self) -> None:
        """Start what runs on the event loop."""

    async def stop(self) -> None:
        """Let go of threads and files."""
        self.dispatcher.close()
