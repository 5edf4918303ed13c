"""One matrix in a text table, as NumPy, MATLAB, pandas or a spreadsheet saves it."""

import csv
import re

from lqcert.formats.limits import MAX_FILE_VALUES, check_limit
from lqcert.formats.literals import cell
from lqcert.formats.numbers import Data, exact_entries


def parse_table(text: str) -> Data:
    check_limit(sum(map(text.count, ",;\t\n")), MAX_FILE_VALUES, "values")
    lines = [line for line in text.splitlines() if line.strip() and not re.match(r"\s*[#%]", line)]
    delimiter = next((mark for mark in ";\t," if mark in text), None)
    rows = csv.reader(lines, delimiter=delimiter) if delimiter else (line.split() for line in lines)
    table = [[cell(word) for word in row] for row in rows]
    return exact_entries(table).squeeze()
