"""Refusing entries that would go unread, in one message that ends with a command to paste."""

from collections.abc import Iterator

from lqcert.formats.errors import COMMAND_LINE, InputError
from lqcert.formats.files import is_matrix_file, printable
from lqcert.reference.problems.kinds import Kind, kinds
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.reading import Reading
from lqcert.reference.problems.selection import Selection, command_with


def recognise(merged: Merged, selection: Selection) -> Kind:
    """The kind that suits the entries best. Raise if it would leave one unread that could matter."""
    readings = {kind: Reading(merged, kind) for kind in kinds() if not kind.missing(merged)}
    rivals = [reading for reading in readings.values() if not reading.refused]
    reading = min(rivals or [readings.get(k) or Reading(merged, k) for k in kinds()], key=Reading.misfit)
    if reading.refused:
        sources = dict.fromkeys(entry.source or "the arguments" for entry in reading.refused)
        lines = [*_findings(reading, len(sources) > 1), *_remedies(reading, selection)]
        raise InputError("\n".join(lines), source=", ".join(sources))
    return reading.kind


def _findings(reading: Reading, with_sources: bool) -> Iterator[str]:
    keys = reading.kind.keys
    names = [f"{e.name} ({e.source or 'the arguments'})" if with_sources else e.name for e in reading.refused]
    yield f"{', '.join(names)} would not be read, but could be part of the problem."
    if reading.kind.caveat:
        yield reading.kind.caveat
    for key in reading.missing:
        yield (
            f"{key} is missing ({keys[key].meaning}); put its name in place of NAME, "
            f"or take {key}=NAME out and give its value, as in --set {key}={keys[key].example}."
        )
    for entry in reading.doubtful:
        if isinstance(entry.value, str) and is_matrix_file(entry.value):
            yield f"{entry.name} names a file; to read that, add --set KEY={printable(entry.value)}."
    for key, entry in reading.read.items():
        if rivals := [rival.name for rival in reading.stand_ins(key, reading.read)]:
            yield f"{key} is taken from {entry.name}, and not from {' or '.join(rivals)}."
    if absent := [
        f"{k.name} ({k.default})" for k in keys.values() if k.default and k.name not in reading.read
    ]:
        yield f"These keep their defaults, unless read as KEY=NAME: {', '.join(absent)}."


def _remedies(reading: Reading, selection: Selection) -> Iterator[str]:
    """Commands to paste. One that leaves out a possible gain comes after one that reads it."""
    pairs = [(str(e.key), f"{e.key}={e.name}" if e.renamed else e.name) for e in reading.kept]
    pairs += [(key, f"{key}={entry.name}") for key, entry in reading.guessed.items()]
    pairs += [(key, f"{key}=NAME") for key in reading.missing]
    doubtful = list(dict.fromkeys(entry.name for entry in reading.doubtful))
    gains = (
        reading.named_gains() if reading.has_policy else list(filter(reading.may_be_gain, reading.doubtful))
    )
    lead = "To"
    if gains:
        if len(gains) == 1 and reading.fits_gain(gains[0]):
            name = gains[0].name
            yield f"If {name} is the gain to judge:"
        else:
            name = "NAME"
            yield f"If one of {', '.join(e.name for e in gains)} is the gain, with its name for NAME:"
        policy = {key.name for key in reading.kind.keys.values() if key.of_policy}
        yield _using([*(word for key, word in pairs if key not in policy), f"{reading.kind.gain}={name}"])
        lead = "Otherwise, to" if reading.has_policy else "Otherwise, with no policy to judge, to"
    steps = [f"read {entry.name} as {key}" for key, entry in reading.guessed.items()]
    steps += [f"judge the problem without {', '.join(doubtful)}"] * bool(doubtful)
    yield f"{lead} {', and '.join(steps)}:"
    if reading.guessed or reading.missing or selection.use:
        yield _using([word for _, word in pairs])
    else:
        yield _ignoring(doubtful, selection)


def _using(words: list[str]) -> str:
    chosen, arguments = ",".join(dict.fromkeys(words)), COMMAND_LINE.get()
    return f"    use={chosen!r}" if arguments is None else command_with(arguments, ["--use", chosen])


def _ignoring(names: list[str], selection: Selection) -> str:
    if (arguments := COMMAND_LINE.get()) is None:
        return f"    ignore={[*selection.ignore, *names]!r}"
    if all(name == name.strip() and "," not in name for name in names):
        names = [",".join(names)]
    return command_with(arguments, [word for name in names for word in ("--ignore", name)])
