"""Running networks, for both tools: devices, weights files, checkpoints and compiled inference."""
