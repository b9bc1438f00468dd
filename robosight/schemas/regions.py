"""A camera's regions, as the service gives them."""

from pydantic import Field

from robosight.schemas.cameras import Regions


class SavedRegions(Regions):
    """They can be sent back as they came."""

    etag: str = Field("", description="For `If-Match`. It is ignored in a body.")
