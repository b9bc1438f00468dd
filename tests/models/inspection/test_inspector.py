from functools import partial

import cv2
import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput
from robosight.models.dataset import Dataset, Example
from robosight.models.inspection import fit
from robosight.models.inspection.framing_fit import fit_framings
from robosight.models.predictor import Predictor
from robosight.models.serialization import from_bytes, to_bytes
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.schemas.answering.inspection import InspectOptions
from robosight.schemas.base import Rectangle
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.trainings.training import TrainSettings
from tests.models.inspection.assemblies import FAULTS, assembly, row


def examples(pictures, label="plate", first=0, box=None):
    numbered = enumerate(pictures, first)
    return [Example(n, f"{n}.png", label, f"{n:04}", partial(ArrayPicture, rgb), box) for n, rgb in numbered]


def plates(seeds, fault=None, **how):
    return [assembly(seed, fault, **how)[0] for seed in seeds]


def taught(good, bad=()):
    settings = TrainSettings(inspect=True, features="luminance", detect=False)
    model, report = train(Dataset(good, bad=bad), settings, TrainingContext())
    predictor = Predictor("m", 1, from_bytes(to_bytes(model), NetworkConfig()), Thresholds())
    return lambda rgb, **options: predictor.inspect(ArrayPicture(rgb), InspectOptions(**options)), report.inspection


@pytest.fixture(scope="module")
def ask():
    return taught(examples(plates(range(6), turn=30)))[0]


@pytest.mark.parametrize("fault", FAULTS)
def test_each_kind_of_fault_fails_and_is_boxed_where_it_is(ask, fault):
    pixels, points = assembly(40, fault, turn=30)
    verdict = ask(pixels)
    x, y, width, height = verdict.defects[0].box
    assert verdict.status == "fail"
    assert any(x - 8 < px < x + width + 8 and y - 8 < py < y + height + 8 for px, py in points)
    assert width * height < 100 * 100


def test_turns_that_were_taught_pass_and_the_wrong_way_round_fails(ask):
    (good,) = plates([41], turn=30)
    assert ask(good).status == "pass"
    assert ask(good[::-1, ::-1].copy()).status == "fail"


@pytest.mark.parametrize("backdrop", [(20, 90, 40), (245, 245, 245)])
def test_another_backdrop_and_litter_on_it_are_no_defect(ask, backdrop):
    good, bad = (assembly(41, fault, turn=30, backdrop=backdrop)[0] for fault in (None, "scratched"))
    cv2.circle(good, (25, 25), 12, (220, 40, 40), -1)
    assert (ask(good).status, ask(bad).status) == ("pass", "fail")


def test_faint_scuffs_on_a_smooth_belt_beside_the_part_hardly_count(ask):
    clean = assembly(41, turn=30)[0]
    lines = np.zeros(clean.shape[:2], np.uint8)
    for x in range(-320, 320, 9):
        cv2.line(lines, (x, 0), (x + 320, 320), 12)
    belt = np.abs(clean - np.median(clean, axis=(0, 1))).max(axis=2) < 20
    belt = cv2.floodFill(cv2.erode(belt.view(np.uint8), np.ones((3, 3))), None, (0, 0), 2)[1] == 2
    assert ask(clean + (lines * belt)[..., None]).anomaly < min(ask(clean).anomaly + 0.1, 0.5)


def test_a_part_that_lies_loose_before_clutter_is_followed_and_its_surroundings_still_count():
    how = {"turn": 15, "shift": 30, "cluttered": True}
    ask, report = taught(examples(plates(range(6), **how)))
    (good,) = plates([41], **how)
    assert (report.labels[0].follows_part, ask(good).status) == (True, "pass")
    for fault in ("missing", "added"):
        pixels, (point,) = assembly(42, fault, **how)
        x, y, width, height = ask(pixels).defects[0].box
        assert np.abs(point - (x + width / 2, y + height / 2)).max() < 15
    good[:50, :50] = np.random.default_rng(0).integers(0, 255, (50, 50, 3))
    assert max(ask(good).defects[0].box[:2]) < 50


def test_each_of_several_loose_parts_is_inspected():
    pair = partial(row, plates=2, turn=15, shift=30, light=0, cluttered=True)
    ask, _ = taught(examples(map(pair, range(5))))
    assert ask(pair(20)).status == "pass"
    assert ask(pair(20, "missing")).defects[0].box.x < 320 < ask(pair(21, "missing")).defects[0].box.x


def test_a_speck_that_only_a_large_picture_shows_fails():
    def sheet(seed):
        grain = np.random.default_rng(seed).normal(150, 12, (100, 100, 1)).repeat(3, axis=2)
        return cv2.resize(grain.astype(np.uint8), (1800, 1800), interpolation=cv2.INTER_CUBIC)

    ask, _ = taught(examples(map(sheet, range(4))))
    pixels = sheet(9)
    assert ask(pixels).status == "pass"
    pixels[1250:1252, 450:452] = 70
    assert [one.box for one in ask(pixels).defects] == [(400, 1200, 100, 100)]


def test_a_part_is_followed_on_a_tray_that_stands_on_a_plain_table():
    def framings(pictures):
        return fit_framings([(partial(ArrayPicture, rgb), None) for rgb in pictures])

    trays = plates(range(4), turn=15, shift=30, cluttered=True)
    tray, part = framings([np.pad(one, ((90, 90), (90, 90), (0, 0))) for one in trays])
    assert tray.following
    assert part.template
    assert len(framings(plates(range(4), turn=15, shift=30))) == 1


def test_a_bad_part_cannot_pass_beside_a_good_one_and_an_empty_place_fails(ask):
    pair = np.hstack([assembly(41, light=0)[0], assembly(42, "missing", light=0)[0]])
    assert ask(pair).defects[0].box.x > 320
    assert ask(np.full_like(pair, 55)).reason == "No part was found."


def test_a_part_that_is_too_short_fails(ask):
    (good,) = plates([41], turn=0)
    assert ask(np.hstack([good[:, :115], good[:, 135:], good[:, :20]])).status == "fail"


@pytest.mark.parametrize(("length", "word"), [(0.9, "shorter"), (1.1, "longer")])
def test_a_part_whose_length_is_a_little_wrong_fails_and_is_told_so(ask, length, word):
    (good,) = plates([41], turn=0)
    verdict = ask(
        cv2.warpAffine(good, np.array([[length, 0, 160 * (1 - length)], [0, 1, 0]]), (320, 320), borderMode=1)
    )
    assert verdict.status == "fail"
    assert verdict.reason in [f"It is {share}% {word} than the good parts." for share in (7, 8)]


def test_corrections_turn_both_kinds_of_mistake(ask):
    def marked(seed, strength):
        (pixels,) = plates([seed], turn=30, shift=0)
        spot = cv2.circle(pixels.copy(), (125, 160), 4, (60, 60, 60), -1, cv2.LINE_AA)
        return cv2.addWeighted(spot, strength, pixels, 1 - strength, 0)

    stamped = [cv2.circle(one, (160, 160), 8, (20, 150, 20), -1) for one in plates([41, 42], turn=30, shift=0)]
    faint = next(s for s in (0.08, 0.05, 0.04, 0.03, 0.02, 0.01) if ask(marked(41, s)).status == "pass")
    assert ask(stamped[1]).status == "fail"
    bad = examples([marked(41, faint)], first=50, box=Rectangle(119, 154, 12, 12))
    corrected, report = taught(examples([*plates(range(6), turn=30), stamped[0]]), bad)
    assert (corrected(stamped[1]).status, corrected(marked(41, faint)).status) == ("pass", "fail")
    assert [one.name for one in report.labels[0].suspects] == ["6.png"]
    assert any("too few to measure" in line for line in report.advice)


def test_a_moving_camera_is_lined_up_with_what_it_was_taught():
    scene = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 30, 3), np.uint8), (400, 400), interpolation=2)

    def shot(seed, pixels=scene):
        random = np.random.default_rng(seed)
        move = cv2.getRotationMatrix2D((200, 200), random.uniform(-20, 20), 1)
        move[:, 2] += random.uniform(-15, 15, 2) - 60
        return cv2.warpAffine(pixels, move, (280, 280)), move

    ask, _ = taught(examples([shot(seed)[0] for seed in range(5)]))
    swapped = scene.copy()
    swapped[180:220, 180:220] = scene[120:160, 220:260]
    pixels, move = shot(9, swapped)
    x, y, width, height = ask(pixels).defects[0].box
    assert np.abs(move @ (200, 200, 1) - (x + width / 2, y + height / 2)).max() < 15
    assert ask(shot(9)[0]).status == "pass"


def test_with_several_labels_a_stranger_fails_with_no_label_and_too_few_pictures_are_named():
    lids = [255 - one for one in plates(range(2))]
    ask, report = taught(examples(plates(range(3))) + examples(lids, "lid", 10))
    stranger = ask(np.random.default_rng(0).integers(0, 255, (320, 320, 3), np.uint8))
    assert (stranger.status, stranger.label) == ("fail", None)
    assert stranger.anomaly > 0.5
    assert "fewer than 3" in ask(lids[0], label="lid").reason
    assert any(line.startswith('"lid" has fewer') for line in report.advice)
    with pytest.raises(BadInput, match="at least 3"):
        taught(examples(lids))


def test_of_very_many_pictures_a_bounded_number_is_used_with_the_newest(monkeypatch):
    monkeypatch.setattr(fit, "_MOST_GOOD", 3)
    odd = assembly(7, "added")[0]
    ask, report = taught(examples([*plates(range(7)), odd]))
    assert (report.labels[0].good, report.labels[0].used, ask(odd).status) == (8, 3, "pass")
