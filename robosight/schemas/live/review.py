"""The frames that a model was unsure of, kept for a user to look at."""

from datetime import datetime

from pydantic import Field

from robosight.schemas.answering.answers import Answer
from robosight.schemas.base import Box, Reply


class ReviewFrame(Reply):
    """One frame whose answer was `uncertain` or `unknown`."""

    id: int
    created_at: datetime
    box: Box | None = Field(description="The region that was asked about.")
    answer: Answer
    suggestion: str | None = Field(
        None, description="What the first candidate is called now. Null if the model no longer has that object."
    )


class ReviewFrames(Reply):
    """A model's kept frames, newest first."""

    capacity: int = Field(description="The setting `review_frames`. At 0, no new frames are kept.")
    total: int
    frames: list[ReviewFrame]
