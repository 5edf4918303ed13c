import json
from collections import ChainMap
from importlib.resources import files
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict
from xml.etree import ElementTree

import pytest
import sample_records

from lqcert.cli.main import run
from lqcert.formats import batch, certificate, conformance, exhibits, legend, records, reproduction, summary

jsonschema = pytest.importorskip("jsonschema")

SCHEMA = json.loads(files("lqcert.formats").joinpath("results.schema.json").read_text("utf-8"))
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
EXAMPLES = Path(__file__).parents[2] / "examples"
TYPES = ChainMap(
    *map(vars, (batch, certificate, conformance, exhibits, legend, records, reproduction, summary))
)
# The schema keeps its published names where a type has another.
RENAMED = {"CheckResult": "check"}
TYPES = TYPES.new_child({name.capitalize(): TYPES[typed] for typed, name in RENAMED.items()})


def written(kind):
    return json.loads(kind(plots=True).to_json())


def test_the_schema_is_a_schema():
    VALIDATOR.check_schema(SCHEMA)


JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def describes(schema, annotation):
    """Whether a part of the schema says what the annotation does. It may say more of a plain string."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if is_typeddict(annotation):
        name = RENAMED.get(annotation.__name__, annotation.__name__.lower())
        return schema.get("$ref") == ("#" if name.endswith("data") else f"#/$defs/{name}")
    if "$ref" in schema:
        return describes(SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]], annotation)
    if origin is Literal:
        return set(schema.get("enum") or [schema.get("const")]) == set(arguments)
    if origin in (Union, UnionType):
        if "oneOf" in schema:
            return all(describes(*pair) for pair in zip(schema["oneOf"], arguments, strict=True))
        # JSON's numbers include its integers, and so does Python's int its booleans.
        return set(schema["type"]) - {"boolean"} == {JSON_TYPES[each] for each in arguments} - {"integer"}
    if origin is list:
        return schema["type"] == "array" and describes(schema["items"], arguments[0])
    if origin is dict:
        return schema["type"] == "object" and describes(schema.get("additionalProperties", {}), arguments[1])
    if "enum" in schema:
        return all(isinstance(value, annotation) for value in schema["enum"])
    return annotation is Any or schema.get("type") == JSON_TYPES[annotation]


def test_a_schema_that_differs_from_the_type_is_seen():
    assert not describes({"type": "array", "items": {"type": "string"}}, list[int])
    assert not describes({"$ref": "#/$defs/verdict"}, Literal["proved", "refuted"])
    assert not describes({"$ref": "#/$defs/claim"}, certificate.Enclosure)


@pytest.mark.parametrize("name", [name for name, part in SCHEMA["$defs"].items() if "properties" in part])
def test_the_schema_has_the_keys_and_types_of_the_record_types(name):
    is_kind = name in SCHEMA["properties"]["kind"]["enum"]
    typed = TYPES[name.capitalize() + "Data" * is_kind]
    parts = [SCHEMA["$defs"][name], *[SCHEMA] * is_kind]
    assert {key for part in parts for key in part["properties"]} == set(typed.__annotations__)
    assert {key for part in parts for key in part["required"]} == typed.__required_keys__
    hints = get_type_hints(typed)
    assert [
        key for part in parts for key, each in part["properties"].items() if not describes(each, hints[key])
    ] == []


def test_the_schema_has_every_kind_of_record():
    kinds = {kind.__name__.lower() for kind in records.Record.__subclasses__()}
    assert kinds == set(SCHEMA["properties"]["kind"]["enum"])


@pytest.mark.parametrize("kind", sample_records.KINDS)
def test_each_kind_is_valid_and_needs_all_of_its_keys(kind):
    data = written(kind)
    VALIDATOR.validate(data)
    for key in data:
        assert not VALIDATOR.is_valid({name: value for name, value in data.items() if name != key}), key


@pytest.mark.parametrize("bound", [0.5, "nan", "1/3", [["1", 2]]])
def test_a_bound_must_be_a_decimal_string(bound):
    data = written(sample_records.certificate)
    data["values"]["loss"]["lower"] = bound
    assert not VALIDATOR.is_valid(data)


@pytest.mark.parametrize(
    "lines",
    [
        ["certify {examples}/example_3_2.json", "verify result0.json"],
        ["certify {examples}/tracker.toml {examples}/tracker_gain.json --decimals 3"],
        ["solve {examples}/shift_system.toml --output K.json", "certify {examples}/shift_system.toml K.json"],
        ["certify-each {examples}/example_3_2.json {examples}/heat_rod.toml"],
        ["check transposed.py --profile quick --seed 1"],
    ],
    ids=lambda lines: lines[0].replace("{examples}/", ""),
)
def test_what_the_commands_write_is_valid(tmp_path, monkeypatch, lines):
    monkeypatch.chdir(tmp_path)
    Path("transposed.py").write_text(
        "from scipy.linalg import solve_continuous_lyapunov as solve\n"
        "def lyapunov(A, W): return solve(A.T, -W)\n"
    )
    for number, line in enumerate(lines):
        outputs = f"--json result{number}.json --report r.html --report r.md --junit r.xml"
        status = run([word.format(examples=EXAMPLES) for word in f"{line} {outputs}".split()])
        assert status in (0, 1)
        VALIDATOR.validate(json.loads((tmp_path / f"result{number}.json").read_text()))
        assert bool(status) == (ElementTree.parse("r.xml").getroot().get("failures") != "0")
