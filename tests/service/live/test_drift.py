import itertools

import cv2
import numpy as np
import pytest

from robosight.camera.appearance import appearance, typical
from robosight.camera.picture import ArrayPicture
from robosight.camera.rendered import close_up, scene
from robosight.schemas.live.drift import TaughtAppearance
from robosight.service.inference.sampling import FrameSample
from robosight.service.live.drift import DriftTracker
from tests.running import Service, eventually, photo

MUG, EMPTY = close_up("mug", 40, (320, 240)), scene([], 1, (320, 240))[0]
USUAL = typical([appearance(ArrayPicture(close_up("mug", seed, (320, 240))), None)[0] for seed in range(5)])


def lit(rgb, gain):
    return cv2.convertScaleAbs(rgb, alpha=gain)


def changes_after(*stretches):
    """Show a tracker (pixels, label, frames) in turn, and give each different state that it was in."""
    tracker, states, random = (
        DriftTracker(TaughtAppearance(**dict(USUAL), labels={"mug": (USUAL, USUAL)})),
        [],
        np.random.default_rng(0),
    )
    for rgb, label, frames in stretches:
        noisy = (np.clip(rgb + random.normal(0, 3, rgb.shape), 0, 255).astype(np.uint8) for _ in range(4))
        measured = [appearance(ArrayPicture(one), None) for one in noisy]
        for figures, layout in itertools.islice(itertools.cycle(measured), frames):
            about = {"model": "m", "camera": "c", "version": 1, "status": "match" if label else "unknown"}
            tracker.add(FrameSample(**about, label=label, appearance=figures, layout=layout.tolist()))
            states.append(tracker.changes)
    return [state for state, _ in itertools.groupby(states)]


@pytest.mark.parametrize("label", ["mug", None], ids=["still named", "no longer named"])
@pytest.mark.parametrize(("rgb", "change"), [(lit(MUG, 0.5), "darker"), (cv2.GaussianBlur(MUG, (0, 0), 7), "blurrier")])
def test_a_change_is_told_within_twenty_frames_and_so_is_its_end(rgb, change, label):
    assert changes_after((MUG, "mug", 100), (rgb, label, 20), (MUG, "mug", 30)) == [[], [change], []]


def test_an_hour_of_the_same_frames_a_passing_shadow_and_a_dark_empty_belt_are_no_drift():
    belt = lit(EMPTY, 0.3)
    assert changes_after((MUG, "mug", 7200), (lit(MUG, 0.5), "mug", 8), (MUG, "mug", 9), (belt, None, 500)) == [[]]


def test_light_that_comes_back_to_what_was_taught_is_not_brighter():
    assert changes_after((lit(MUG, 0.4), None, 50), (MUG, "mug", 50)) == [[]]


def test_a_watch_the_route_and_the_metrics_tell_that_the_light_has_halved(live, show):
    client = live.taught()
    show(MUG)
    events = client.cameras.watch("bench")
    next(event for event in events if event.state.status == "watching")
    show(lit(MUG, 0.5))
    event = next(event for event in events if event.type == "drift")
    events.close()
    assert (event.drift.detail, event.state.drift) == ("darker than when taught", ["darker"])
    (state,) = client.manage.drift()
    assert state.recent.brightness == pytest.approx(state.taught.brightness / 2, rel=0.15)
    metrics = live.http.get("/metrics").text
    assert f'robosight_drift{{camera="bench",change="darker",model="{client.model}"}} 1.0' in metrics
    assert f'robosight_score_count{{model="{client.model}",task="classify"}}' in metrics
    client.train()
    assert client.manage.drift() == []


def test_workers_report_their_frames_to_the_owner(tmp_path):
    with Service(tmp_path, "--workers", "2", api_key="secret") as service:
        client = service.taught()
        client.classify(photo("mug", 0))
        (state,) = eventually(client.manage.drift)
    assert (state.camera, state.frames, state.match) == (None, 1, 1)
