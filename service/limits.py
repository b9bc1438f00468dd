"""The limits on what the service takes in and keeps. Each is a setting."""

from pydantic import Field

from robosight.camera.decode import MAX_PIXELS
from robosight.errors import TooLarge
from robosight.files.archives import ArchiveLimits
from robosight.files.sizes import MB, readable
from robosight.schemas.base import Strict

ENVELOPE = MB
"""Room for what a form or a JSON document wraps around its files."""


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

    @property
    def upload(self) -> ArchiveLimits:
        """The limits of one upload or import."""
        return ArchiveLimits(self.max_upload_files, self.max_upload_bytes)

    def check_image(self, size: int) -> None:
        """Refuse an image file of so many bytes if that is past the limit."""
        if size > self.max_image_bytes:
            raise TooLarge(f"The image is over the limit of {readable(self.max_image_bytes)}.")

    def check_model(self, *, images: int = 0, labels: int = 0) -> None:
        """Refuse to let a model hold so many, if that is past the limits."""
        for what, count, most in (("images", images, self.max_images), ("labels", labels, self.max_labels)):
            if count > most:
                raise TooLarge(
                    f"A model holds at most {most} {what}. Delete some, use another model, or raise max_{what}.",
                    code=f"too_many_{what}",
                )
