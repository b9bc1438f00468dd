"""Features, recognizers, calibration and detection: arrays in, arrays out."""

import os

# Unless told before they load, ONNX Runtime reports to Microsoft, and the hub's client asks the hub what to report.
# Every use of either lies under this package.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
