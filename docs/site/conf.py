"""Sphinx's settings for the site, which `make docs` builds.

Its source is the repository's root, so the pages link to each other as they do on a repository host. They
hold nothing of Sphinx's: the hooks below add the navigation.
"""

import dataclasses
import re
import shutil
from pathlib import Path

import click
from docutils import nodes
from sphinx import addnodes
from sphinx.util.logging import getLogger

import minrisk
import minrisk.sklearn
from minrisk._cli.main import cli

project = "minrisk"
release = minrisk.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**"]
templates_path = [str(Path(__file__).with_name("templates"))]
exclude_patterns = ["docs/site/templates"]
myst_heading_anchors = 6
smartquotes_action = "D"  # dashes only, since straight quotes mark a column's name

default_role = "py:obj"
autodoc_typehints = "none"  # the docstrings say the types in words
autodoc_member_order = "bysource"
autodoc_default_options = {"exclude-members": "of, set_fit_request, set_predict_request, set_score_request"}
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"minrisk {release}"
html_static_path, html_css_files = ["style.css"], ["style.css"]
html_copy_source = html_show_copyright = False

log = getLogger(__name__)


def add_generated_parts(app, page, source):
    """Give the front page and the API's their lists of pages, and the commands' page its text."""
    if page == root_doc:
        source[0] += toctree(":hidden:", *in_order(app.env.found_docs, source[0]))
    elif page == "docs/api":
        source[0] += toctree(":maxdepth: 2", "site/python", "site/sklearn", "site/commands")
    elif page == "docs/site/commands":
        source[0] += "".join(helps())


def in_order(pages, readme):
    """Return the manual's pages in the order of the README's table, and then any that it leaves out."""
    table = "".join(line for line in readme.splitlines() if line.startswith("|"))
    manual = sorted(page for page in pages if page != root_doc and not page.startswith("docs/site/"))
    return dict.fromkeys([*re.findall(r"\]\(([\w/-]+)\.md\)", table), *manual])


def toctree(*lines):
    return "\n".join(["\n```{toctree}", *lines, "```\n"])


def helps():
    top = click.Context(cli, info_name="minrisk", terminal_width=84, **cli.context_settings)
    for context in top, *(click.Context(command, top, name) for name, command in cli.commands.items()):
        yield f"\n## {context.command_path}\n\n```text\n{context.get_help()}\n```\n"


def publish_only_examples(app, doctree):
    """Turn a link to any other of the repository's files or folders into its text."""
    examples, folder = Path(app.srcdir, "examples"), Path(doctree["source"]).parent
    for link in [*doctree.findall(addnodes.download_reference), *doctree.findall(addnodes.pending_xref)]:
        if link["reftype"] == "myst" and link["refdomain"] != "doc":
            target = (folder / link["reftarget"]).resolve()
            if target.is_dir() or (target.is_file() and target.parent != examples):
                link.replace_self(nodes.inline("", "", *link.children))


def hide_private_constructors(app, what, name, thing, options, signature, returns):
    return ("", None) if what == "class" and dataclasses.is_dataclass(thing) else None


def link_pages_and_types(app, what, name, thing, options, lines):
    """Link the pages that a docstring names, and our classes among its types, which are in italics."""
    classes = "|".join(each for each in minrisk.__all__ if each[0].isupper())
    for at, line in enumerate(lines):
        line = re.sub(r"\b(docs/[\w-]+)\.md", r":doc:`/\1`", line)
        lines[at] = re.sub(rf"(?<!\*)\*((?:\w+ of )?)({classes})\b([\w ,]*)\*", r"\1`\2`\3", line)


def list_the_other_fields(app, what, name, thing, options, lines):
    """Name a result's fields that its docstring does not list in bold, such as those that it inherits."""
    if what == "class" and dataclasses.is_dataclass(thing):
        listed = ", ".join(re.findall(r"\*\*(.+?)\*\*", "\n".join(lines))).split(", ")
        fields = [field.name for field in dataclasses.fields(thing) if not field.name.startswith("_")]
        if others := [f"**{field}**" for field in fields if field not in listed]:
            heading = "Fields" if len(others) == len(fields) else "Other fields"
            lines += [f":{heading}: {', '.join(others)}", ""]


def check_that_every_name_has_a_page(app, env):
    documented = env.domains.python_domain.objects
    for module in minrisk, minrisk.sklearn:
        for name in module.__all__:
            if f"{module.__name__}.{name}" not in documented:
                log.warning(f"{module.__name__}.{name} has no page. List it in a .rst file of docs/site.")


def write_index(app, error):
    if error is None:
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_generated_parts)
    app.connect("doctree-read", publish_only_examples, priority=400)  # before files are collected
    app.connect("autodoc-process-signature", hide_private_constructors)
    for hook in link_pages_and_types, list_the_other_fields:
        app.connect("autodoc-process-docstring", hook, priority=600)  # on the text that napoleon has made
    app.connect("env-check-consistency", check_that_every_name_has_a_page)
    app.connect("build-finished", write_index)
