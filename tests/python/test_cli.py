import importlib.util
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sprat
from sprat.cli import main

MATRIX = [[0, 2, 3], [0, 0, 0], [4, 0, 0]]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with a.csv and x.npy, and gives its output or its complaint."""
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("source,target,weight\n0,1,2\n0,2,3\n2,0,4\n")
    np.save("x.npy", [[1.0], [5.0], [2.0]])

    def command(line, status=0):
        try:
            assert main(line.split()) == status
        except SystemExit as error:
            assert error.code == status  # noqa: PT017
        out, err = capsys.readouterr()
        return err if status else out + err

    return command


def test_info(run):
    facts = json.loads(run("info a.csv --json"))
    assert (facts["shape"], facts["entries"], facts["density"]) == ([3, 3], 3, 1 / 3)
    assert facts["row_lengths"] == {
        "min": 0,
        "mean": 1,
        "max": 2,
        "histogram": [{"from": a, "to": b, "rows": 1} for a, b in [(0, 0), (1, 1), (2, 3)]],
    }
    text = run("info a.csv")
    assert all(part in text for part in ("3 x 3", "33.3%", "from 0 to 2", "\n│⠌⠁│\n"))


@pytest.mark.parametrize(
    ("matrix", "symmetry"),
    [
        ([[1, 2], [2, np.nan]], "symmetric"),
        ([[True, True], [True, False]], "symmetric"),
        ([[0, 2], [-2, 0]], "skew-symmetric"),
        ([[1, 2j], [-2j, 0]], "hermitian"),
        (np.uint8([[0, 1], [255, 0]]), "structural"),
        (np.array([[0, 1], [2, 0]], "bfloat16"), "structural"),
        ([[0, 1], [0, 0]], "general"),
        ([[1, 1]], "general"),
    ],
)
def test_info_finds_the_symmetry(run, matrix, symmetry):
    sprat.save("a.npz", sprat.sparse(matrix))
    assert json.loads(run("info a.npz --json"))["symmetry"] == symmetry


@pytest.mark.parametrize(
    "a",
    [
        sprat.coo([[0], [2**40]], [1.0], (2**50, 2**50)),
        sprat.zeros((0, 0)),
        sprat.zeros((2, 3)),
        sprat.coo([[1]], [1.0]),
        sprat.stack([sprat.eye(2)]).to("bsr", 2),
    ],
    ids=repr,
)
def test_info_on_an_odd_shape(run, a):
    sprat.save("a.npz", a)
    assert f"\nentries      {a.values.size}" in run("info a.npz")


def test_convert(run):
    for step in ("a.csv b.mtx.gz", "b.mtx.gz c.npy", "c.npy d.npz", "d.npz e.npz --layout csc"):
        run(f"convert {step}")
    last = sprat.load("e.npz", layout=None)
    assert (last.layout, last.to_dense().tolist()) == ("csc", MATRIX)
    Path("names.txt").write_text("bo al\nal cy\n")
    run("convert names.txt b.mtx --ids ids.txt --undirected --symmetry symmetric --pattern")
    assert Path("b.mtx").read_text().endswith("3 3 2\n2 1\n3 2\n")
    assert Path("ids.txt").read_text() == "bo\nal\ncy\n"


def test_two_sides_a_shape_and_adjacency_lists(run):
    Path("ratings.csv").write_text("userId,movieId,rating\n1,2,4.5\n2,700,5\n")
    assert "needs --column-ids" in run("convert ratings.csv b.npz --ids users.txt", 1)
    run("convert ratings.csv b.npz --ids users.txt --column-ids films.txt")
    assert sprat.load("b.npz").to_dense().tolist() == [[4.5, 0], [0, 5]]
    assert [Path(name).read_text() for name in ("users.txt", "films.txt")] == ["1\n2\n", "2\n700\n"]
    assert "set --no-bipartite," in run("info ratings.csv --undirected", 1)

    Path("lists.txt").write_text("0 4 7 9\n1 2\n")
    assert "set --adjacency" in run("info lists.txt", 1)
    for flags, shape in [("", [10, 10]), ("--bipartite", [2, 10]), ("--shape 3 20", [3, 20])]:
        facts = json.loads(run(f"info lists.txt --adjacency {flags} --json"))
        assert (facts["shape"], facts["entries"]) == (shape, 4)


def test_matmul(run):
    run("matmul a.csv x.npy --reduce mean -o y.mtx")
    assert sprat.load("y.mtx").tolist() == [[8], [0], [4]]
    run("matmul a.csv a.csv -o y.npz")
    np.testing.assert_array_equal(sprat.load("y.npz").to_dense(), np.dot(MATRIX, MATRIX))


def test_spy(run, monkeypatch):
    run("spy a.csv -o plot.svg")
    assert "3 entries" in Path("plot.svg").read_text()
    run("spy a.csv -o plot.png")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    run("spy a.csv -o bare.png")
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("plot.png", "bare.png"))
    assert "must be a .png" in run("spy a.csv -o plot.pdf", 1)


def test_bench(run):
    results = json.loads(run("bench a.csv --widths 1 4 --json"))["results"]
    assert [len(result["seconds"]) >= 3 for result in results] == [True, True, False, False]
    assert not any(result["other_results"] for result in results)
    assert "max, width 4" in run("bench a.csv --widths 4")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("info missing.mtx", 1, "missing.mtx: No such file"),
        ("info .", 1, "Is a directory"),
        ("info names.txt", 1, "set --renumber, and if the line is a title, set --skip-rows"),
        ("info a.csv --dtype banana", 1, "banana"),
        ("info a.csv --threads 0", 1, "from 1 to"),
        ("convert a.csv b.xyz", 1, "names no format"),
        ("convert a.csv no/b.mtx", 1, "no/b.mtx: No such file"),
        ("matmul x.npy a.csv -o y.npy", 1, "must match the 1 columns"),
        ("spy a.csv -o plot.xyz", 1, "xyz"),
        ("matmul a.csv x.npy", 2, "-o"),
        ("frobnicate", 2, "invalid choice"),
    ],
)
def test_a_mistake_gives_one_line(run, line, status, message):
    Path("names.txt").write_text("bo al\n")
    (complaint,) = run(line, status).splitlines()
    assert complaint.startswith("sprat")
    assert message in complaint
    assert len(os.listdir()) == 3


def test_a_warning_is_a_note(run):
    Path("b.txt").write_text("1 2\n")
    assert "set --one-based to say" in run("convert b.txt b.mtx")
    assert run("convert b.txt b.mtx --no-one-based") == ""


def test_a_terminal_gets_progress(run):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "sprat", "info", "a.csv", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True
    )
    assert b"Reading a.csv" in os.read(ours, 1 << 16)
    assert json.loads(done.stdout)["entries"] == 3
    os.close(ours)
    os.close(theirs)


SCRIPT = """
import sys, scipy.sparse, torch, neighbour
scipy.sparse.eye_array(10**5, format="csr").sum(1)
a = torch.eye(2).to_sparse_csc()
print(__name__, sys.argv[1:], neighbour.WORD, (a + a.clone()).values().tolist())
sys.exit(3)
"""


def test_a_script_is_run_accelerated_as_python_would_run_it(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text("WORD = 'beside'")
    line = ["run", "--report", tmp_path / "script.py", "--report", "x"]
    done = subprocess.run(
        [sys.executable, "-m", "sprat", *line], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (3, "__main__ ['--report', 'x'] beside [2.0, 2.0]\n")
    assert "1  add.Tensor: on sprat" in done.stderr
    assert "1  csr sum: on sprat" in done.stderr


@pytest.mark.parametrize(("given", "seen"), [({}, "16"), ({"OPENBLAS_THREAD_TIMEOUT": "20"}, "20")])
def test_a_script_starts_with_a_blas_that_spins_briefly(tmp_path, monkeypatch, given, seen):
    monkeypatch.delenv("OPENBLAS_THREAD_TIMEOUT", raising=False)
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    script = "import os, sys; print(os.environ['OPENBLAS_THREAD_TIMEOUT'], sys.flags.utf8_mode)"
    (tmp_path / "script.py").write_text(script)
    line = [sys.executable, "-X", "utf8", "-m", "sprat", "run", tmp_path / "script.py"]
    assert subprocess.check_output(line, text=True) == f"{seen} 1\n"


def test_a_script_that_is_not_there(run):
    assert run("run missing.py", 1) == "sprat: missing.py: no such script\n"
