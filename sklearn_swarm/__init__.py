"""Ant-colony networks and particle-swarm ensembles for scikit-learn."""

__version__ = "0.1.0"
