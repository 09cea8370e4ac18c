"""Sphinx's settings, for scripts/build_site.py."""

project = html_title = "hashkit"
# MathJax with its fonts, as in JupyterLab. KaTeX's extension would fetch its own from the web.
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
html_theme = "furo"
html_show_copyright = html_copy_source = False
html_static_path = ["static"]
html_css_files = ["site.css"]
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 2
nb_execution_mode = "off"
nb_render_markdown_format = "myst"
