import pytest

import sprat


@pytest.fixture
def load(tmp_path):
    """Loads bytes, or text in which a slash stands for a line end."""

    def run(contents, **options):
        is_text = isinstance(contents, str)
        (tmp_path / "file").write_bytes(
            contents.replace("/", "\n").encode() if is_text else contents
        )
        return sprat.load(tmp_path / "file", **options)

    return run
