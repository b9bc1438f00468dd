"""The cameras, for Prometheus. They go by name alone, since a source may hold a password."""

from collections.abc import Collection, Iterable

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from robosight.camera.reader import Reader


class CameraMetrics(Collector):
    """Asks the readers at each scrape."""

    def __init__(self, readers: Collection[Reader]) -> None:
        self._readers = readers

    def collect(self) -> Iterable[Metric]:
        up = GaugeMetricFamily("robosight_camera_up", "1 while frames are coming.", labels=["camera"])
        frames = CounterMetricFamily("robosight_camera_frames", "Frames read.", labels=["camera"])
        faults = CounterMetricFamily("robosight_camera_faults", "Times that it failed.", labels=["camera"])
        for state in (reader.state() for reader in self._readers):
            up.add_metric([state.name], state.status == "live")
            frames.add_metric([state.name], state.frames)
            faults.add_metric([state.name], state.faults)
        return up, frames, faults
