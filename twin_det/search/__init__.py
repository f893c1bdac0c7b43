"""From pixels to ships: tiles, screening, the network, merging and measuring."""
