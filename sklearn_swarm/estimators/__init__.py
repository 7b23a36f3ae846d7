"""The classes that users import: parameters, docstrings and a short `fit`."""
