"""The one error tree. Each class is an HTTP status; `code` names the cause and never changes."""

from typing import Any


class RobosightError(Exception):
    """Something that the caller can act on. `detail` says what happened and what to do."""

    status = 500
    code = "internal_error"

    def __init__(self, detail: str, *, code: str | None = None, **more: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.more = more
        """Further members of the problem document, such as an upload's `rejected`."""
        if code is not None:
            self.code = code

    def about(self, name: str) -> "RobosightError":
        """Give the same error with the name of the file that caused it."""
        return self.for_status(self.status, f"{name}: {self.detail}", self.code, **self.more)

    @staticmethod
    def for_status(status: int, detail: str, code: str, **more: Any) -> "RobosightError":
        """Rebuild an error that crossed a process boundary."""
        kinds = {kind.status: kind for kind in RobosightError.__subclasses__()}
        error = kinds.get(status, RobosightError)(detail, code=code, **more)
        error.status = status
        return error


class Unauthorized(RobosightError):
    """The API key is missing or wrong."""

    status = 401
    code = "unauthorized"


class Forbidden(RobosightError):
    """The caller is known, and may not do this."""

    status = 403
    code = "forbidden"


class NotFound(RobosightError):
    """No such model, image, label, version, job or camera."""

    status = 404
    code = "not_found"


class TimedOut(RobosightError):
    """The caller stopped sending."""

    status = 408
    code = "timed_out"


class Conflict(RobosightError):
    """The request is sound, but not in the present state: the model is untrained, say."""

    status = 409
    code = "conflict"


class ChangedMeanwhile(RobosightError):
    """What was to be replaced is no longer what the caller read: its `If-Match` does not hold."""

    status = 412
    code = "changed_meanwhile"


class TooLarge(RobosightError):
    """Input is past a stated limit."""

    status = 413
    code = "too_large"


class Unsupported(RobosightError):
    """Input is not in a format that is read."""

    status = 415
    code = "unsupported_format"


class BadInput(RobosightError):
    """Input or settings cannot be used."""

    status = 422
    code = "bad_input"


class Unavailable(RobosightError):
    """Overload, a camera fault, missing weights or no connection: the same request may work later."""

    status = 503
    code = "unavailable"


class StorageFault(RobosightError):
    """The data folder is full, read-only or damaged."""

    status = 507
    code = "storage_fault"
