"""The one process that writes the store, and holds the cameras, the watchers and the jobs."""

from robosight.models.features.networks.runtime import check_provider
from robosight.service.config import Config
from robosight.service.fleet.offer import Links
from robosight.service.ingest.uploads import Uploads
from robosight.service.live import Live
from robosight.service.processes.worker import Worker
from robosight.service.store import Store
from robosight.service.training.jobs import JobQueue


class Owner(Worker):
    """With one worker, the default, the owner is that worker too."""

    def __init__(self, config: Config, store: Store) -> None:
        check_provider(config)
        super().__init__(config, store)
        self.uploads = Uploads(store, config)
        self.jobs = JobQueue(self)
        self.live = self.frames = Live(self)
        self.links = Links(self)

    async def start(self) -> None:
        await super().start()
        await self.live.start()
        await self.links.start()

    def end_streams(self) -> None:
        """End the replies that never would by themselves, so that a shutdown can wait for the rest."""
        self.live.end_streams()

    async def stop(self) -> None:
        await self.links.stop()
        await self.jobs.stop()
        await self.uploads.stop()
        await self.live.stop()
        await super().stop()
