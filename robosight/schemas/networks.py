"""Where pretrained networks come from and how they run. Each field is a setting of the service."""

from pathlib import Path

from pydantic import Field

from robosight.schemas.base import Strict


class NetworkConfig(Strict):
    """The settings that belong to the machine, not to a model."""

    weights: Path | None = Field(None, description="A folder that stands in for the model hub.")
    provider: str = Field("CPUExecutionProvider", description="The ONNX Runtime execution provider.")
    threads: int = Field(1, ge=1, description="Threads for one run of a network.")
