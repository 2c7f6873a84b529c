"""MkDocs' hooks. The pages are also read in the checkout, and link to files all over it."""

import re
from pathlib import Path

import api_reference
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
MOVED = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"(?<=\]\()(?!https:)[\w./-]+(?=[#)])")
LANGUAGES = {".py": "python", ".cpp": "cpp", ".hpp": "cpp", ".txt": "cmake", "": "text"}


def listing(source: Path) -> str:
    """A page that shows a file, or each file in a folder."""
    files = sorted(filter(Path.is_file, source.iterdir())) if source.is_dir() else [source]
    return "".join(
        f"## {file.name}\n\n```{LANGUAGES[file.suffix]}\n{file.read_text()}```\n\n"
        for file in files
    )


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {}

    def place_of(source: Path) -> str:
        if source.is_relative_to(DOCS):
            return source.name
        if source in MOVED:
            return MOVED[source]
        name = source.relative_to(ROOT)
        pages[f"source/{name}.md"] = f"# {name}\n\n{listing(source)}"
        return f"source/{name}.md"

    def relinked(text: str, folder: Path) -> str:
        return LINK.sub(lambda link: place_of((folder / link[0]).resolve()), text)

    for source in [*DOCS.glob("*.md"), *MOVED]:
        text = api_reference.full_page() if source == api_reference.PAGE else source.read_text()
        pages[place_of(source)] = relinked(text, source.parent)
    kept = [file for file in files if file.src_uri not in pages]
    return Files(kept + [File.generated(config, name, content=pages[name]) for name in pages])
