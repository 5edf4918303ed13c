"""Whether a certificate is about the given files. Their content decides, and never a stored name or hash."""

from collections.abc import Mapping
from typing import Any

from lqcert.certify.format_1 import unrecorded_keys
from lqcert.certify.rechecks import Rechecks, fault
from lqcert.formats.certificate import CertificateData
from lqcert.reference.problems import Problem


def differences(stored: CertificateData, held: Problem, given: Problem) -> list[str]:
    """The keys in which the problem that the certificate holds is not the given one."""
    ours, theirs = _parts(held), _parts(given)
    keys = [key for key in ours | theirs if key not in unrecorded_keys(stored, given)]
    return [key for key in keys if ours.get(key) != theirs.get(key)]


def _parts(problem: Problem) -> dict[str, Any]:
    """Each entry, in a form that is equal exactly when the numbers are."""
    entries = problem.system.entries() | (problem.policy.entries() if problem.policy else {})
    exact = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in entries.items()}
    return exact | {"dt": problem.system.dt} | problem.beside()


def recheck_files(stored: CertificateData, fresh: CertificateData, *, run_unseen: bool) -> Rechecks:
    """What the certificate says of its files. `fresh` was made from files that hold the same problem."""
    named, given = stored["provenance"]["files"], fresh["provenance"]["files"]
    strange = [name for name, digest in named.items() if digest not in given.values()]
    if len(strange) > run_unseen:
        reason = (
            f"No given file has the hash stored for {', '.join(strange)}, although the numbers agree. "
            "Give the very files that were certified, or certify these."
        )
        yield "hashes", fault("unconfirmed", reason)
        return
    read_alike = stored["format"] > 1 and named and stored.get("reading") == fresh.get("reading")
    if read_alike and _notes(stored, named) != _notes(fresh, given):
        yield "notes", fault("unconfirmed", "They are not the notes that these files give.")


def _notes(data: CertificateData, files: Mapping[str, str]) -> set[str]:
    """The notes, whatever the files are called."""
    notes = set(data["notes"])
    for name in sorted(files, key=len, reverse=True):
        notes = {note.replace(name, files[name]) for note in notes}
    return notes


def described(given: Problem) -> str:
    """A recorded choice can hide an entry of the files, so the headline gives it."""
    used = [key if key == name else f"{key}={name}" for key, name in given.reading.get("use", {}).items()]
    choices = {"using only": used, "ignoring": given.reading.get("ignore")}
    how = "".join(f", {words} {', '.join(names)}" for words, names in choices.items() if names)
    return f"It is about {', '.join(given.files) or 'the given problem'}{how}."
