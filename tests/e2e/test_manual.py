"""The manual's links lead somewhere, and so do the source's mentions of its pages."""

import os
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from manual import README, prose
from runtimes import SOURCE

PAGES = [README, *sorted((SOURCE / "doc").rglob("*.md"))]
SOURCE_FOLDERS = [".ci", "m4", "packaging", "samples", "schema", "src", "tests"]
BUILD_PRODUCTS = {"bin", "obj", "__pycache__", ".pytest_cache"}
# One that follows a slash is another project's, unless what comes before is the source's root.
MENTION = re.compile(
    r"(?:(?<![\w/.-])|(?<=source_dir/)|(?<=source_dir\"/)|(?<=srcdir\)/))"
    r"(doc/[\w/.-]*\w(?:#[\w-]+)?)"
)


def anchors_of(page):
    """As GitHub makes them: a heading that repeats gets a number."""
    seen, anchors = Counter(), set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        text = re.sub(r"\]\([^)]*\)", "", heading)
        name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return anchors


def links_in(page):
    text = re.sub(r"(`+).*?\1", "code", prose(page))
    inline = re.findall(r"\]\(([^)\s]+)", text)
    by_reference = re.findall(r"^\[[^]]+\]: +(\S+)", text, re.MULTILINE)
    return [link for link in inline + by_reference if not re.match(r"[a-z]+:", link)]


def resolves(link, start):
    """`start` is the page that has the link."""
    path, _, anchor = unquote(link).partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors_of(target))


def source_files():
    yield from (SOURCE / "Makefile.am", SOURCE / "configure.ac")
    for top in SOURCE_FOLDERS:
        for folder, subfolders, names in os.walk(SOURCE / top):
            subfolders[:] = set(subfolders) - BUILD_PRODUCTS
            yield from (Path(folder, name) for name in names)


def test_every_link_resolves():
    links = [(page, link) for page in PAGES for link in links_in(page)]
    assert any("#" in link for _, link in links)
    broken = [f"{p.relative_to(SOURCE)}: {link}" for p, link in links if not resolves(link, p)]
    assert not broken, "\n".join(broken)


def test_every_page_that_the_source_names_exists():
    mentions = [
        (file, mention)
        for file in source_files()
        for mention in MENTION.findall(file.read_text(errors="replace"))
    ]
    assert mentions
    broken = [f"{f.relative_to(SOURCE)}: {m}" for f, m in mentions if not resolves(m, README)]
    assert not broken, "\n".join(broken)
