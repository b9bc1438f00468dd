"""Features, recognizers, calibration and detection: arrays in, arrays out."""
