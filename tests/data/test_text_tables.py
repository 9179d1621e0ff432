import bz2
import gzip
import pickle

import numpy as np
import pytest
from data_samples import (
    LABELS,
    MANY_LABELS,
    MANY_PIXELS,
    NAMES,
    PIXELS,
    assert_holds,
    read_pictures,
    rows,
    text,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.errors import DataError

TABLE = rows()
HEADER, *BODY = TABLE
CLEAN = text(TABLE)


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: read_pictures(write(tmp_path / "t.csv", content), **options)


def under(names):
    return text([["label", *names], *BODY])


def spelled(spell):
    return [HEADER] + [[row[0], *(spell(int(cell)) for cell in row[1:])] for row in BODY]


def with_cell(row, column, value, table=TABLE):
    changed = [list(cells) for cells in table]
    changed[row][column] = value
    return text(changed)


SAME = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + text(TABLE, end="\r\n"),
    "CR": text(TABLE, end="\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": text(TABLE, end="\n \n,,,\n"),
    "title": "Digits, as of May\n\nsep=,\n" + CLEAN,
    "title padded by a spreadsheet": "Digits" + "," * 784 + "\n" + CLEAN,
    "in a code fence": f"```csv\n{CLEAN}```",
    "two frames joined": text([["0", *map(str, range(784))], *BODY]),
    "floats for names": text([[f"{i:.1f}" for i in range(785)], *BODY]),
    "title and no header": "Digits\n" + text(BODY),
    "commented header": "# " + text(TABLE, " "),
    "not ASCII, label last": text([[*row[1:], "\u00a0" + row[0]] for row in TABLE]),
    "aligned": text([[cell.rjust(4) for cell in row] for row in BODY], " "),
    "space after comma": text(TABLE, ", "),
    "separator after rows only": text([HEADER]) + text(BODY, end=",\n"),
    "empty columns at both ends": text([["", *row, ""] for row in BODY]),
    "quoted": text([[f'"{cell}"' for cell in row] for row in TABLE]),
    "notes": text([[*HEADER, "note"]] + [[*row, '"thin, ""odd"""'] for row in BODY]),
    "label in the middle": text([[*row[1:400], row[0], *row[400:]] for row in TABLE]),
    "columns sorted as text": text(np.array(TABLE)[:, np.argsort(HEADER)].tolist()),
    "upper case": CLEAN.upper(),
    "from pixel1": under(f"Pixel {i + 1}" for i in range(784)),
    "1x1": under(f"{i // 28 + 1}x{i % 28 + 1}" for i in range(784)),
    "numbers for names": text([list(map(str, range(785))), *BODY]),
    "R's names": text([[f"V{i + 1}" for i in range(785)], *BODY]),
    "a picture that pandas made names of": text([["5", "0", *(f"0.{i}" for i in range(1, 784))]])
    + text(BODY),
    "floats": text([[f"{int(cell):.18e}" for cell in row] for row in BODY]),
    "0 to 1": text(spelled(lambda value: f"{value / 255:.4f}")),
    "quoted decimal comma": text(spelled(lambda value: f'"{value / 255:.4f}"'.replace(".", ","))),
    "dark on light": text(spelled(lambda value: str(255 - value))),
    "rows on both scales": text(TABLE[:5] + spelled(lambda value: f"{value / 255:.4f}")[5:]),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + text(TABLE, "\t")).encode("utf-16-be"),
    "cp1252": ("Chiffres écrits\n" + CLEAN).encode("cp1252"),
    "a line break in a note": text([[*HEADER, "note"]] + [[*row, '"a\n\nb, c"'] for row in BODY]),
    "an inch mark in the title": 'Scans of 1" boxes\n' + CLEAN,
    "a long paragraph above": "Some words about it " * 30 + "\n" + CLEAN,
    "one-hot labels": text(
        [[*NAMES, *(f"label_{digit}" for digit in range(10))]]
        + [[*row[1:], *(str(str(digit) == row[0]) for digit in range(10))] for row in BODY]
    ),
    "bz2": bz2.compress(CLEAN.encode()),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_pictures(read, form):
    pictures = read(SAME[form])
    assert_holds(pictures)
    assert pictures.ids.tolist() == [str(i) for i in range(1, 13)]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    start=st.integers(0, 280),
    separator=st.sampled_from(",;\t |"),
    header=st.booleans(),
    label=st.sampled_from(["first", "last", None]),
    id_name=st.sampled_from(["id", "ImageId", "", None]),
    scale=st.sampled_from(["255", "1.0", "1,0"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_the_ways_combine(tmp_path_factory, start, separator, header, label, id_name, scale, end):
    pixels, labels = MANY_PIXELS[start : start + 12], MANY_LABELS[start : start + 12]
    table = [NAMES, *pixels.reshape(-1, 784).astype(str).tolist()]
    if scale != "255":
        point = "." if separator == "," else scale[1]
        levels = {str(i): f"{i / 255:.5f}".replace(".", point) for i in range(256)}
        table[1:] = [[levels[cell] for cell in row] for row in table[1:]]
    if label:
        column = ["label", *map(str, labels)]
        pairs = zip(column, table, strict=True)
        table = [[cell, *row] if label == "first" else [*row, cell] for cell, row in pairs]
    if id_name is not None:
        table = [
            [cell, *row] for cell, row in zip([id_name, *map(str, range(12))], table, strict=True)
        ]
    path = tmp_path_factory.getbasetemp() / "combined.csv"
    pictures = read_pictures(write(path, text(table[not header :], separator, end)))
    assert_holds(pictures, pixels, labels if label else None)
    assert pictures.ids[0] == ("1" if id_name is None else "0")


def test_a_header_of_column_numbers_is_no_picture(read):
    table = [list(map(str, range(784)))] + [row[1:] for row in BODY]
    assert_holds(read(text(table)), labels=None)


def test_ids_are_kept_as_typed_and_never_taken_for_labels(read):
    table = [["id", *NAMES]] + [[f"00{i % 3}", *row[1:]] for i, row in enumerate(BODY)]
    pictures = read(text(table))
    assert_holds(pictures, labels=None)
    assert pictures.ids[:3].tolist() == ["000", "001", "002"]


def test_a_few_large_labels_are_not_taken_for_ids(read):
    table = [[label, *row[1:]] for label, row in zip(["45", "36", "43"], BODY, strict=False)]
    assert_holds(read(text(table)), PIXELS[:3], [45, 36, 43])


def test_classes_may_have_names(read):
    names = ["T-shirt, top", "na", "é"] * 4
    table = [[f'"{name}"', *row[1:]] for name, row in zip(names, BODY, strict=True)]
    assert_holds(read(text([HEADER, *table])), labels=names)
    assert_holds(read(text(table)), labels=names)
    assert_holds(read(text(table).encode("cp1252")), labels=names)


def test_a_label_column_left_blank_means_unlabelled(read):
    assert_holds(read(text([HEADER] + [["?", *row[1:]] for row in BODY])), labels=None)


def test_lines_are_counted_across_blocks_and_blank_rows(read):
    table = rows(MANY_PIXELS, MANY_LABELS)
    assert_holds(read(text(table)), MANY_PIXELS, MANY_LABELS)
    with pytest.raises(DataError, match=r"t\.csv, line 293: pixel4 is 256"):
        read("Title\n\n" + with_cell(290, 5, "256", table))


UNIT = spelled(lambda value: f"{value / 255:.4f}")
REFUSED = [
    (CLEAN[:-800], r"line 13: \d+ values, but the header has 785\. .* cut short"),
    (text(BODY)[:-800], r"line 12: \d+ values, but line 1 has 785"),
    (gzip.compress(CLEAN.encode())[:-4], "damaged or was cut short"),
    (with_cell(3, 9, "0,0"), "line 4: 786 values"),
    (with_cell(3, 9, ""), "line 4: pixel8 is missing"),
    (with_cell(3, 9, "1 2"), "line 4: pixel8 is missing or not a number"),
    (with_cell(3, 9, "é"), "line 4: pixel8 is missing or not a number"),
    (with_cell(3, 9, "-1"), "line 4: pixel8 is -1, outside 0 to 255"),
    (with_cell(3, 9, "1000"), "line 4: pixel8 is 1000"),
    (with_cell(3, 9, "7", UNIT), "line 4: pixel8 is 7, outside 0 to 1"),
    (with_cell(3, 0, "NA"), "line 4: the label is missing"),
    (with_cell(3, 0, "#VALUE!"), "line 4: the label is missing"),
    (with_cell(3, 0, "0.5"), "line 4: the label '0.5'"),
    (with_cell(3, 0, "about 7"), "line 4: the label 'about 7'"),
    (with_cell(0, 9, "pixel7"), "pixel column is missing or repeated"),
    (text([row[:-1] for row in TABLE]), "783 columns could be pixels"),
    (text([row[:-1] for row in BODY]), "first column looks like a label"),
    (text([[*row, row[0]] for row in TABLE]), "2 columns could be the label"),
    (text([["0", *row[1:]] for row in BODY]), "whether the label comes first or last"),
    (text([[str(i), *BODY[i][1:]] for i in range(10)]), "labels or row numbers"),
    (text([HEADER]), "holds no pictures"),
    ("", "is empty"),
    ("ImageId,Label\n1,0\n", "at most 2 values"),
    ("version https://git-lfs.github.com/spec/v1\noid sha256:19b6\n", "is a Git LFS pointer"),
    (pickle.dumps(PIXELS), "is a pickle"),
    (b"Rar!\x1a\x07\x01\x00\xf3", "is a RAR archive"),
    (b"\x28\xb5\x2f\xfd\x04\x58", "is a Zstandard file"),
    ("\n<!DOCTYPE html>\n<html>", "is a web page"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_what_is_broken_or_ambiguous_is_named(read, content, cause):
    with pytest.raises(DataError, match=r"t\.csv.*" + cause):
        read(content)


def test_a_lenient_reading_lists_and_mends_flaws(read):
    table = [list(row) for row in TABLE]
    table[1][1], table[2][0], table[3][2] = "", "", "300"
    pictures = read(text(table), strict=False)
    assert pictures.flaws[["row", "column", "kind"]].to_numpy().tolist() == [
        [0, "pixel0", "missing"],
        [1, "label", "missing"],
        [2, "pixel1", "out of range"],
    ]
    mended = PIXELS.copy()
    mended[2, 0, 1] = 255
    assert_holds(pictures, mended, [LABELS[0], "(missing)", *LABELS[2:]])
