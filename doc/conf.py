"""Build the manual with `sphinx-build -W doc build/html`."""

import re

import skvarpro

project, release = "skvarpro", skvarpro.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
html_theme, html_title, html_show_copyright = "furo", "skvarpro", False
default_role, myst_heading_anchors = "py:obj", 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
templates_path = ["templates"]
exclude_patterns = ["templates"]
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": ".",
    "ignore_pattern": r"(lasso|school)\.py",  # these print text, and one needs a data file
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "ExampleTitleSortKey",
}


def drop_foreign_links(app, what, name, obj, options, lines):
    """Inherited docstrings refer to scikit-learn's own manual."""
    text = re.sub(r":(?:ref|term):`([^`<]*?)\s*(?:<[^>]*>)?`", r"\1", "\n".join(lines))
    lines[:] = text.split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", drop_foreign_links)
