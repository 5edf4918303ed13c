import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from lqcert.formats.errors import InputError
from lqcert.formats.files import read_entries
from lqcert.formats.numbers import Unreadable, exact_array
from lqcert.reference.loading import as_problem

MATRIX = [[-1.5, 0.1, 1200], [2, 0, 3e-5]]
PLANT = {"A": [[-1.0, 0.5], [0, -2]], "C": [[1.0, 0]], "W1": np.eye(2), "W2": [[0.1]], "L": [[1.0], [2]]}
SAMPLES = Path(scipy.io.matlab.__file__).parent / "tests" / "data"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("options", [{"do_compression": True}, {"format": "4"}])
def test_each_version_that_scipy_reads(options):
    variables = {"A": np.array(MATRIX), "S": scipy.sparse.csc_array(MATRIX), "N": np.int16([[-3, 4]])}
    scipy.io.savemat("p.mat", variables | {"T": "inf", "other": np.ones((3, 5))}, **options)
    entries, _ = read_entries("p.mat", {"a", "s", "n"})
    assert exact_array(entries["A"]).tolist() == exact_array(entries["S"]).tolist() == MATRIX
    assert (exact_array(entries["N"]).tolist(), entries["T"]) == ([[-3, 4]], "inf")
    assert isinstance(entries["other"], Unreadable)
    assert entries["other"].shape == (3, 5)


@pytest.mark.skipif(not shutil.which("octave"), reason="needs Octave")
def test_a_cluttered_workspace_from_octave():
    script = """sys.A = sparse([-1 .5; 0 -2]); sys.C = [1 0]; W1 = eye(2); W2 = .1; gains.mine = [1; 2];
        column = ['a'; 'b']; mask = sparse(rand(50) > .9); c = {1, 'x'}; t = (1:500)'; big = zeros(2100);
        save -v7 p.mat"""
    subprocess.run(["octave", "-qf", "--eval", script], check=True, capture_output=True)
    with pytest.raises(InputError, match=r"^p\.mat: (c, )?gains\.mine would not be read"):
        as_problem("p.mat")
    assert as_problem("p.mat", use="sys,W1,W2,L=gains.mine") == as_problem(PLANT)


def element(kind, payload):
    return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)


def test_an_object_does_not_hide_the_variables_after_it():
    scipy.io.savemat("ids.mat", {"x": np.uint32([[1]])})
    names = b"".join(element(1, text) for text in (b"model", b"MCOS", b"ss"))
    opaque = element(14, element(6, struct.pack("<II", 17, 0)) + names + Path("ids.mat").read_bytes()[128:])
    scipy.io.savemat("p.mat", PLANT)
    content = Path("p.mat").read_bytes()
    Path("p.mat").write_bytes(content[:128] + opaque + content[128:])
    problem = as_problem("p.mat")
    assert (problem, problem.notes) == (as_problem(PLANT), ("Unused keys in p.mat: model.",))


def test_version_7_3():
    def put(group, name, values, kind="double"):
        group[name] = np.transpose(values)
        group[name].attrs["MATLAB_class"] = np.bytes_(kind)

    with h5py.File("p.mat", "w", userblock_size=512) as root:
        system, W1 = root.create_group("sys"), root.create_group("W1")
        system.attrs["MATLAB_class"] = np.bytes_("struct")
        for key in ("A", "C", "W2", "L"):
            put(system, key, PLANT[key])
        W1.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=2)
        W1.update(data=[1.0, 1.0], ir=np.uint64([0, 1]), jc=np.uint64([0, 1, 2]))
        put(root, "G", np.uint16([[ord("I")]]), "char")
        root.create_dataset("log", (3, 10**10), float, chunks=True).attrs["MATLAB_class"] = np.bytes_(
            "double"
        )
    with Path("p.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert as_problem("p.mat") == as_problem(PLANT)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="SciPy is installed without its sample files")
def test_a_file_in_hdf5_from_matlab_equals_its_twin():
    ours = read_entries(SAMPLES / "testhdf5_7.4_GLNX86.mat")[0]["testdouble"]
    assert ours.tolist() == scipy.io.loadmat(SAMPLES / "testdouble_7.4_GLNX86.mat")["testdouble"].tolist()


def test_damage_is_an_input_error():
    scipy.io.savemat("p.mat", {"t": np.ones(500)} | PLANT)
    good = Path("p.mat").read_bytes()
    packed = zlib.compress(struct.pack("<II", 14, 2**31))
    for content in (good[:1000], good[:128] + struct.pack("<II", 15, len(packed)) + packed):
        Path("p.mat").write_bytes(content)
        with pytest.raises(InputError, match=r"^p\.mat: is damaged"):
            read_entries("p.mat")
    Path("p.mat").write_text("# Created by Octave 7")
    with pytest.raises(InputError, match=r"Octave.*'-v7'"):
        read_entries("p.mat")


def test_a_type_code_that_can_crash_scipy_is_an_input_error():
    scipy.io.savemat("p.mat", PLANT)
    content = Path("p.mat").read_bytes()
    Path("p.mat").write_bytes(content.replace(struct.pack("<II", 9, 32), struct.pack("<II", 0x7F09, 32), 1))
    with pytest.raises(InputError, match="is damaged"):
        as_problem("p.mat")
