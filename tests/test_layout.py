"""Imports run one way, between the top folders and among the subfolders of each."""

import ast
import graphlib
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "formats": set(),
    "examples": {"formats"},
    "reports": {"formats"},
    "reference": {"formats", "reports"},
    "certify": {"formats", "reports", "reference"},
    "properties": {"formats", "reference", "certify"},
    "conformance": {"formats", "reports", "reference", "certify", "properties"},
    "studies": {"examples", "formats", "reference", "certify"},
}
MAY_IMPORT["cli"] = set(MAY_IMPORT)
# The files in which a subject is looked up by its name. Only the look-up is exempt, and no other import.
SEAM = {"certify/subjects", "reference/problems/kinds"}


def modules_under(root):
    """Each source file, by its dotted name below lqcert."""
    return {
        path: path.relative_to(root).with_suffix("").parts
        for folder in MAY_IMPORT
        for path in sorted((root / folder).rglob("*.py*"))
        if path.suffix in (".py", ".pyi")
    }


def imports(path, module, known):
    """What the file imports, anywhere in it. A name built at run time stands for all that fit."""
    package = ".".join(["lqcert", *module[:-1]])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(source, names, level):
                source = resolve_name("." * level + (source or ""), package)
                yield from (f"{source}.{alias.name}" for alias in names)
            case ast.Call(ast.Name("import_module") | ast.Attribute(attr="import_module"), [name, *_]):
                match name:
                    case ast.Constant(text):
                        yield resolve_name(text, package)
                    case ast.JoinedStr([ast.Constant(start), *_]) if "/".join(module) not in SEAM:
                        yield from (other for other in known if other.startswith(start))


def graphs(root):
    """For each folder, which of its files and subfolders import which, with a file that does so."""
    files = modules_under(root)
    parts = {module[:depth] for module in files.values() for depth in range(1, len(module) + 1)}
    known = {".".join(["lqcert", *module]) for module in files.values() if module[-1] != "__init__"}
    found = defaultdict(lambda: defaultdict(dict))
    for path, module in files.items():
        for name in imports(path, module, known):
            top, *target = name.split(".")
            if top != "lqcert" or (target and (target[0],) not in parts):
                continue
            depth = 0
            while depth < min(len(module) - 1, len(target)) and module[depth] == target[depth]:
                depth += 1
            # A name that is no file or folder comes from the package's own `__init__`.
            used = (
                target[depth] if depth < len(target) and tuple(target[: depth + 1]) in parts else "__init__"
            )
            if used != module[depth]:
                found[module[:depth]][module[depth]][used] = str(path.relative_to(root))
    return found


def cycles(root, found):
    """The cycles that pass through a folder, each as the files that make it."""
    for folder, graph in found.items():
        for start in [name for name in graph if root.joinpath(*folder, name).is_dir()]:
            ways, queue = {start: []}, [start]
            for node in queue:
                for used, path in graph.get(node, {}).items():
                    way = [*ways[node], f"{path} imports {'/'.join([*folder, used])}"]
                    if used == start:
                        yield way
                    elif used not in ways:
                        ways[used] = way
                        queue.append(used)


@pytest.fixture(scope="module")
def found():
    return graphs(ROOT)


def test_the_top_folders_import_only_those_below_them(found):
    graphlib.TopologicalSorter(MAY_IMPORT).prepare()
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(MAY_IMPORT)
    assert [
        f"{path} imports {used}"
        for folder, uses in found[()].items()
        for used, path in uses.items()
        if used not in MAY_IMPORT[folder] | {"__init__"}
    ] == []


def test_no_folder_is_in_an_import_cycle(found):
    assert list(cycles(ROOT, found)) == []


@pytest.mark.parametrize(
    "way_back",
    [
        "import lqcert.reference.search.solving",
        "from lqcert.reference import search",
        "def late():\n    from lqcert.reference.search.solving import solve",
        "from ..search import solving",
        "from lqcert.reference.loose import solve",
        "import_module('lqcert.reference.search')",
        "importlib.import_module(f'lqcert.reference.{name}')",
    ],
)
def test_a_planted_cycle_is_seen(way_back, tmp_path):
    def write(name, text):
        path = tmp_path / "reference" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return list(cycles(tmp_path, graphs(tmp_path)))

    write("control/model.py", "")
    write("loose.py", "from lqcert.reference.search.solving import solve")
    assert not write("search/solving.py", "from lqcert.reference.control.model import LQRModel")
    assert write("control/model.py", way_back)
