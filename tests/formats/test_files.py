import hashlib
import io
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from lqcert.formats.errors import InputError
from lqcert.formats.files import read_entries, read_json, read_matrix
from lqcert.formats.limits import MAX_FILE_BYTES, MAX_FILE_VALUES
from lqcert.formats.numbers import exact_array

MATRIX = [[-1.5, 0.1, 1200], [2, 0, 3e-5]]


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "-1.5,0.1,1200\n2,0,3e-5",
        "\ufeff-1.5, 0.1, 1200,\r\n\r\n2, 0, 3E-05,\r\n,,,\r\n",
        "# saved by NumPy\n  -1.5   0.1 1200\r 2 0 3.0D-05\r",
        "−1.5\t0.1\t1200\n+2\t0\t3e-5\n",
        "sep=;\n-1,5;0,1;1200\n2;0;3e-5\n",
        '"-1,5","0,1","1200"\n"2","0","3e-5"\n',
        "Gains; run of Tuesday\n\nx1,x2,x3\n-1.5,0.1,1200\n2,0,3e-5\n",
        ",0,1,2\n0,-1.5,0.1,1200.0\n1,2.0,0.0,3e-05\n",
        '"","V1","V2","V3"\n"1",-1.5,0.1,1200\n"2",2,0,3e-05\n',
        "state,a,b,c\nspeed,-1.5,0.1,1200\ncurrent,2,0,3e-5\n",
        "[-1.5 0.1 1200;\n 2 0 3e-5]\n",
    ],
)
def test_tables_as_people_save_them(saved, text):
    assert read_matrix(saved("G.CSV", text))[0].tolist() == MATRIX


def test_a_square_table_may_begin_like_numbered_columns(saved):
    assert read_matrix(saved("A.csv", "0,1\n1.5,2.0\n"))[0].tolist() == [[0, 1], [1.5, 2]]


def test_what_a_table_skips_is_remarked_on(saved):
    assert read_matrix(saved("G.csv", "a,b\n1,2\n"))[2] == ["line 1 is read as a heading"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,,3\n4,5,6", "line 1 has an empty cell"),
        ("1,2\n3", "line 2 has width 1"),
        ("NaN,NaN\n1,2", "not finite"),
        ("#DIV/0!,1\n1,2", "not a number"),
        ("#N/A\n1", "not a number"),
        ("1,200;2\n3;4", "ambiguous"),
        ("1,5;2.5\n3;4", "ambiguous"),
        ("1,2;3,4", "ambiguous"),
        ("1,2;\n3,4;", "ambiguous"),
        ("0,1\n1.5,2.0\n3.0,4.0\n", "header=False"),
        ("a,b\n", "no numbers"),
        ("1,2".encode("utf-16"), "UTF-8"),
    ],
)
def test_doubtful_tables_are_refused(saved, text, words):
    with pytest.raises(InputError, match=words):
        read_matrix(saved("G.csv", text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", '{"A": 1}'.encode("utf-16")),
        ("p.JSON", '\ufeff{"A": 1}\r\n'),
        ("p.toml", "\ufeffA = 1\r\n"),
    ],
)
def test_files_saved_on_windows(saved, name, text):
    path = saved(name, text)
    assert read_entries(path) == ({"A": 1}, hashlib.sha256(path.read_bytes()).hexdigest())


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("p.json", "", "is empty"),
        ("p.json", '{"A": 1,\n}', "line [12].*remove the comma"),
        ("p.json", '{"A": 1 // one\n}', "remove the comment"),
        ("p.json", "{'A': 1}", "double quotes"),
        ("p.json", '{"A": [1', "ends too early"),
        ("p.json", '{"A": 1, "A": 2}', "A: is given twice"),
        ("p.json", "[[1]]", "no named entries"),
        ("p.toml", "A = [1 2]", "line 1"),
        ("p.csv", "1,2", "--set NAME="),
        ("p.pkl", "x", "no known type"),
        ("p.npz", "PK", "damaged"),
    ],
)
def test_bad_files_are_named_with_the_remedy(saved, name, content, words):
    with pytest.raises(InputError, match=f"{name}: .*{words}"):
        read_entries(saved(name, content))


@pytest.mark.parametrize("text", ["[NaN]", '{"a": [-Infinity]}', "1e999", "[" * 70 + "]" * 70, "9" * 5000])
def test_strict_json(saved, text):
    with pytest.raises(InputError, match=r"c\.json: "):
        read_json(saved("c.json", text))


def test_a_pickle_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.savez(tmp_path / "p.npz", A=np.array([Trap()]), C=np.eye(1))
    entries, _ = read_entries(tmp_path / "p.npz")
    with pytest.raises(InputError, match="pickled"):
        exact_array(entries["A"])
    assert entries["C"].tolist() == [[1]]
    assert not (tmp_path / "sprung").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_files_past_the_limits_are_refused_in_little_memory(saved):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**10,)})
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as npz:
        npz.writestr("A.npy", header.getvalue())
        npz.getinfo("A.npy").file_size = 2**31 - 1
    files = [
        saved("values.json", "[" + "[]," * (MAX_FILE_VALUES // 3)),
        saved("deep.json", "[" * 10**6),
        saved("deep.toml", "a." * 10**5 + "a = 1"),
        saved("identity.toml", 'A = "eye(900000)"\nC = 1\nW1 = 1\nW2 = 1'),
        saved("declared.npz", archive.getvalue()),
        saved("large.json", ""),
    ]
    with files[-1].open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    script = """if True:
        import resource, sys
        from lqcert.reference.loading import as_problem
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**26,) * 2)
        for path in sys.argv[1:]:
            try:
                as_problem(path)
            except ValueError as error:
                print(type(error).__name__, error)
    """
    lines = subprocess.check_output([sys.executable, "-c", script, *files], text=True).splitlines()
    assert [line.startswith("InputError") and "than the limit of" in line for line in lines] == [True] * len(
        files
    )


def test_damaged_files_give_only_input_errors():
    fuzz = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "fuzz_files.py"))["fuzz"]
    outcomes = fuzz(600, seed=1, mat_files=False)
    assert min(outcomes["read"], outcomes["refused"]) > 60
