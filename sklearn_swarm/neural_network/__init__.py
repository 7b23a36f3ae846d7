"""Estimators that train one network."""
