"""The cameras and their drift, for Prometheus. They go by name alone, since a source may hold a password."""

from collections.abc import Collection, Iterable
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from robosight.camera.reader import Reader
from robosight.schemas.answering.answers import Status
from robosight.schemas.live.drift import Appearance, Change
from robosight.service.live.drift import DriftMonitor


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


class DriftMetrics(Collector):
    """Asks the monitor at each scrape. Pictures that were sent in requests have an empty `camera`."""

    def __init__(self, monitor: DriftMonitor) -> None:
        self._monitor = monitor

    def describe(self) -> Iterable[Metric]:
        return ()  # Or registering it would read the store.

    def collect(self) -> Iterable[Metric]:
        def gauge(name: str, text: str, label: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"robosight_{name}", text, labels=["model", "camera", label])

        alarm = gauge("drift", "1 while the frames differ in this way from what was taught.", "change")
        shares = gauge("recent_share", "Of the recent frames.", "status")
        looks = {name: gauge(name, f"The median {name}.", "of") for name in Appearance.model_fields}
        for state in self._monitor.states():
            key = [state.model, state.camera or ""]
            for change in get_args(Change):
                alarm.add_metric([*key, change], change in state.changes)
            for status in get_args(Status):
                shares.add_metric([*key, status], getattr(state, status))
            for name, family in looks.items():
                for which in ("recent", "taught") if state.taught else ("recent",):
                    family.add_metric([*key, which], getattr(getattr(state, which), name))
        return alarm, shares, *looks.values()
