"""The limits on what the service takes in and keeps. Each is a setting."""

from pydantic import Field

from robosight.camera.decode import MAX_PIXELS
from robosight.schemas.base import Strict

MB = 1 << 20


class ServiceLimits(Strict):
    """Sizes are in bytes, times in seconds."""

    max_image_bytes: int = Field(64 * MB, ge=1, description="One image file.")
    max_image_pixels: int = Field(MAX_PIXELS, ge=1, description="One image.")
    max_upload_bytes: int = Field(2048 * MB, ge=1, description="One upload or import, after unpacking.")
    max_upload_files: int = Field(20_000, ge=1, description="One upload or import.")
    max_labels: int = Field(1000, ge=1, description="One model.")
    max_images: int = Field(50_000, ge=1, description="One model.")
    max_batch_images: int = Field(256, ge=1, description="Images or regions in one batch.")
    max_batch_bytes: int = Field(256 * MB, ge=1, description="One batch.")
    max_decoding_pixels: int = Field(MAX_PIXELS, ge=1, description="Being decoded at once, per worker.")
    max_waiting_bytes: int = Field(512 * MB, ge=1, description="Request bodies in memory, per worker.")
    max_wait_seconds: float = Field(1, gt=0, description="A request's wait for its turn; then a 503.")
    max_stall_seconds: float = Field(30, gt=0, description="Silence in the middle of a body; then a 408.")
    keep_versions: int = Field(20, ge=1, description="A model's newest versions that are kept.")
    loaded_versions: int = Field(16, ge=1, description="Versions kept in memory, per worker.")


def readable(size: int) -> str:
    """Write a number of bytes for a message."""
    return f"{size / MB:g} MB" if size >= MB else f"{size} bytes"
