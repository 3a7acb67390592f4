"""A graph as a drawing or as a table. Also known as `gluonlike.viz`."""

from gluonlike.frontend.visualization.drawing import plot_network
from gluonlike.frontend.visualization.summary import print_summary

__all__ = ["plot_network", "print_summary"]
