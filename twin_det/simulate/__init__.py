"""A simulated radar with known ships, for training, the demo, the tests and the benchmarks."""

from .imaging import render_rows, simulated_picture
from .sensor import Sensor
from .ships import SimulatedShip, scatter_ships

__all__ = ["Sensor", "SimulatedShip", "render_rows", "scatter_ships", "simulated_picture"]
