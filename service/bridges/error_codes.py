"""Errors as the numbers that controllers get. The log has their text."""

from enum import IntEnum


class ErrorCode(IntEnum):
    """These are written into controllers' programs, and never change."""

    BAD_REQUEST = 1
    NO_SUCH_JOB = 2
    NOT_ENABLED = 3
    CAMERA = 4
    MODEL = 5
    CALIBRATION = 6
    OVERLOADED = 7
    TIMED_OUT = 8
    LOOK_AGAIN = 9
    NO_SESSION = 10
    POSE_REFUSED = 11
    CANNOT_FINISH = 12
    OTHER = 99


_CAUSES = {
    ErrorCode.BAD_REQUEST: "no_arm_pose bad_pose",
    ErrorCode.NO_SUCH_JOB: "no_such_job",
    ErrorCode.CAMERA: "camera_lost camera_missing camera_no_signal camera_stalled camera_starting damaged_image",
    ErrorCode.MODEL: "no_such_model no_such_version no_such_label not_trained cannot_detect cannot_inspect "
    "weights_missing",
    ErrorCode.CALIBRATION: "no_lens no_table no_hand_eye no_regions calibration_outdated frame_size_changed "
    "camera_moved no_depth bad_depth lens_changed table_misfits_lens other_frame",
    ErrorCode.OVERLOADED: "overloaded",
    ErrorCode.TIMED_OUT: "timed_out",
    ErrorCode.NO_SESSION: "no_session",
}
_CODES = {cause: number for number, causes in _CAUSES.items() for cause in causes.split()}


def error_code(cause: str, otherwise: ErrorCode = ErrorCode.OTHER) -> ErrorCode:
    """Give the number for the `code` of a problem document."""
    return _CODES.get(cause, otherwise)
