"""From any product to calibrated pixels. Training, scoring and detection all read here."""
