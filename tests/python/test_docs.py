"""Every sample in the README and in docs/ is run, and every link leads somewhere."""

import ast
import doctest
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

from reference import ROOT
from scripts import api_reference, core_stub

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def samples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```\n", page.read_text(), re.DOTALL))


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if samples(page, language)], ids=lambda page: page.name
    )


def test_every_sample_is_of_a_kind_that_is_tested():
    for page in PAGES:
        assert set(re.findall(r"```(\w*)", page.read_text())[::2]) <= {
            "pycon",
            "sh",
            "cpp",
            "cmake",
        }


@pages_with("pycon")
def test_python_samples_print_what_the_page_shows(page):
    parsed = doctest.DocTestParser().get_doctest(samples(page, "pycon"), {}, page.name, None, 0)
    assert doctest.DocTestRunner().run(parsed).failed == 0


@pytest.mark.parametrize(
    ("language", "example"), [("cpp", "neighbour_max.cpp"), ("cmake", "CMakeLists.txt")]
)
def test_compiled_samples_are_lines_of_the_example_that_is_built_and_run(language, example):
    built = {line.strip() for line in (ROOT / "examples/cpp" / example).read_text().splitlines()}
    shown = {line for page in PAGES for line in samples(page, language).splitlines()}
    assert shown
    assert shown <= built | {""}


@pages_with("sh")
def test_commands_run(page, tmp_path):
    if page.name == "cpp.md":
        pytest.skip("make check-install runs these, since they build the library again")
    (tmp_path / "edges.csv").write_text("from,to\n0,1\n1,2\n")
    np.save(tmp_path / "x.npy", np.ones((3, 2)))
    targets = re.findall(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for line in samples(page, "sh").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "make":
            assert arguments[0] in "".join(targets).split()
        else:
            subprocess.run([sys.executable, "-m", program, *arguments], cwd=tmp_path, check=True)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_api_reference_is_current():
    assert api_reference.PAGE.read_text() == api_reference.page(), "run: make docs"


def test_the_stub_of_the_extension_is_current():
    written, wanted = (
        sorted(map(ast.unparse, tree.body))  # the formatter sorts the imports
        for tree in (ast.parse(core_stub.STUB.read_text()), core_stub.stub())
    )
    assert written == wanted, "run: make docs"
