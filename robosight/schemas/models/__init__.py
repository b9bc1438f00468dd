"""What a service keeps of a model: its pictures, thresholds and versions."""
