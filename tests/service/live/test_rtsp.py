import time

from robosight.camera.decode import EncodedPicture
from robosight.camera.rendered import close_up
from tests.rigs.rtsp import RtspCamera, counter_age_s
from tests.running import Service, eventually


def test_every_fault_of_a_real_rtsp_server_is_a_503_and_heals_with_no_restart(tmp_path):
    camera = RtspCamera(tmp_path)
    with Service(tmp_path, "--camera", f"door={camera.url}", log_level="debug") as service:
        service.taught("default")
        replies = []

        def ask(query=""):
            replies.append(service.http.post(f"/v1/classify?camera=door&accept=0{query}"))
            return replies[-1]

        def refused(*codes):
            time.sleep(0.6)  # Frames that were on their way arrive, and pass the age limit.
            for query in ("", "&fresh=false", ""):
                reply = ask(query)
                assert reply.status_code == 503
                assert reply.json()["code"] in codes
                assert reply.elapsed.total_seconds() < 3

        def heals(label, size):
            assert eventually(lambda: ask().json().get("label")) == label
            snapshot = eventually(lambda: (r := service.http.get("/v1/cameras/door/snapshot")).is_success and r)
            picture = EncodedPicture(snapshot.content)
            assert picture.size == size
            return counter_age_s(picture.rgb())

        try:
            refused("camera_missing")
            camera.start(close_up("mug", 0))
            heals("mug", (320, 240))

            time.sleep(10)
            assert heals("mug", (320, 240)) < 2

            camera.pause()
            refused("camera_stalled")
            camera.resume()
            assert heals("mug", (320, 240)) < 2

            camera.kill()
            refused("camera_lost", "camera_missing", "camera_stalled")
            camera.start(close_up("can", 0), (480, 360))
            heals("can", (480, 360))
            replies += [service.http.get("/v1/cameras"), service.http.get("/metrics")]
        finally:
            camera.kill()
    assert "cannot be reached" in service.log
    assert "s3cret" not in service.log + "".join(reply.text for reply in replies)
