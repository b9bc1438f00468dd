"""A camera's regions, as the service gives them."""

from pydantic import Field

from robosight.schemas.base import optional
from robosight.schemas.live.calibration import FrameGeometry
from robosight.schemas.live.cameras import Regions


class SavedRegions(Regions):
    """They can be sent back as they came."""

    geometry: FrameGeometry | None = optional("The rotation and flip they were drawn with. By default, the present.")
    outdated: str | None = optional("Why they do not fit the camera as it is set now. It is ignored in a body.")
    etag: str = Field("", description="For `If-Match`. It is ignored in a body.")
