"""A camera that shows what a test chooses."""

PATIENT = {"max_frame_age_ms": 5000, "frame_wait_s": 20}
"""A busy test machine must not pass for a camera fault."""


SURE = {"features": "luminance", "method": "nearest"}
"""Settings that need no weights, and give a taught picture the full score."""


def show(camera, picture):
    """Put a file in the place of the one that a camera plays. With None, the camera fails."""
    if picture is None:
        camera.unlink(missing_ok=True)
    else:
        camera.with_suffix(".new").write_bytes(picture)
        camera.with_suffix(".new").replace(camera)
