"""The small types that every request and reply is made of."""

import binascii
import operator
import unicodedata
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

LONGEST_LABEL = 200
DEFAULT_MODEL = "default"


class Strict(BaseModel):
    """Something that a user wrote. An unknown key is a mistake, so it is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Reply(BaseModel):
    """Something that the service wrote. Unknown keys pass, so that an old client reads a new service."""

    model_config = ConfigDict(frozen=True)


def optional(description: str) -> Any:
    """Declare a field of a reply that is left out when it is None."""
    return Field(default=None, description=description, exclude_if=partial(operator.is_, None))


def clean_label(text: str) -> str:
    """Give the one spelling of a label: NFC, trimmed."""
    label = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(label) <= LONGEST_LABEL:
        raise ValueError(f"a label has 1 to {LONGEST_LABEL} characters, and this has {len(label)}")
    if any(unicodedata.category(letter) == "Cs" for letter in label):
        raise ValueError("a label must be valid Unicode")
    return label


Label = Annotated[str, AfterValidator(clean_label), Field(examples=["mug"])]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Score = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class Rectangle(NamedTuple):
    """Whole pixels of the upright source image."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return ",".join(map(str, self))


def _rectangle(value: Any) -> Rectangle:
    """Take `[x, y, width, height]` or `"x,y,width,height"`, and round it to whole pixels."""
    try:
        x, y, width, height = (round(float(n)) for n in (value.split(",") if isinstance(value, str) else value))
    except (TypeError, ValueError, OverflowError):
        raise ValueError("a box is four numbers: x, y, width, height") from None
    if width < 1 or height < 1:
        raise ValueError("a box is x, y, width, height, with a width and height of at least 1 pixel")
    return Rectangle(x, y, width, height)


Box = Annotated[Rectangle, BeforeValidator(_rectangle)]


class LabelledBox(Strict):
    """One object in a scene."""

    label: Label
    box: Box


def describe(error: ValidationError) -> str:
    """Put what pydantic found into one line for a person."""
    return describe_faults(error.errors())


def describe_faults(faults: Any) -> str:
    """Put a list of pydantic's faults into one line for a person."""
    lines = []
    for fault in faults[:10]:
        place = ".".join(str(part) for part in fault["loc"] if part not in ("body", "query"))
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        lines.append(f"{place}: {cause}".removeprefix(": ").replace("Value error, ", ""))
    return "; ".join(lines)


def _from_base64(text: bytes) -> bytes:
    """Take it as `base64` writes it, in lines, or as a browser does, in a data URL."""
    try:
        return binascii.a2b_base64(b"".join(text.rpartition(b";base64,")[2].split()), strict_mode=True)
    except binascii.Error as error:
        raise ValueError(f"this is not base64 ({error})") from None


Base64 = Annotated[bytes, AfterValidator(_from_base64)]


class VersionChoice(Strict):
    """The part of a request that says which version answers."""

    version: int | None = Field(None, ge=1, lt=2**53, description="Ask this version. By default, the active one.")
