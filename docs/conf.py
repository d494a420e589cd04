project = "riemcca"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False
html_theme_options = {
    "description": "Canonical correlation analysis on curved spaces",
    "page_width": "1100px",
}
