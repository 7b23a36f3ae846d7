"""Settings for building the manual with Sphinx."""

project = "sklearn-swarm"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}
numpydoc_show_class_members = False
# scikit-learn's inherited docstrings link to pages of its own manual.
suppress_warnings = ["ref.ref", "ref.term"]
