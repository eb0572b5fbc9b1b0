import io
import json
import zipfile
from unittest import mock

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainsort.data import cells, limits, sheet
from grainsort.data.load import load_for_model, load_labelled
from grainsort.data.table import read_table
from grainsort.data.table_format import TableFormat
from grainsort.errors import InputError

RNG = np.random.default_rng(0)
NAMES = ("Area", "length", "shape index")
FEATURES = np.column_stack(
    [RNG.integers(2000, 9000, 30), RNG.uniform(4, 7, 30).round(3), RNG.random(30).round(4)]
)
LABELS = ["Kama", "Rosé", "Hard amber"] * 10
HEADER = [*NAMES, "variety"]
ROWS = [[int(a), b, c, label] for (a, b, c), label in zip(FEATURES.tolist(), LABELS, strict=True)]


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def with_column(name, values, at=0):
    rows = zip([HEADER, *ROWS], [name, *values], strict=True)
    return [[*row[:at], value, *row[at:]] for row, value in rows]


def with_cell(row, column, value):
    rows = [list(cells) for cells in [HEADER, *ROWS]]
    rows[row - 1][column] = value
    return rows


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


CLEAN = text([HEADER, *ROWS])
QUOTED = [[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]]
ARFF = (
    "% notes\n@RELATION r\n@attribute Area integer\n@attribute length real\n"
    "@attribute 'shape index' real\n@attribute variety {a,b}\n@DATA\n% more\n"
)
SAME_TABLE = {
    "clean": CLEAN,
    "tabs": text([HEADER, *ROWS], "\t"),
    "doubled tabs": text([HEADER, *ROWS[:5]], "\t")
    + text(ROWS[5:6], "\t\t")
    + text(ROWS[6:], "\t"),
    "numbers within names": text(with_column("plate", ["plate 1", "plate 2"] * 15), "\t"),
    "tabs and blanks": text(QUOTED[:9], "\t")
    + text(ROWS[8:], "\t").replace("\t", " ", 1).replace("Hard amber", '"Hard amber"'),
    "decimal commas between blanks": text(QUOTED, " ")
    .replace(".", ",")
    .replace('"', "")
    .replace("shape index", '"shape index"')
    .replace("Hard amber", '"Hard amber"'),
    "semicolons in a note": text(with_column("note", [f"dry;bag k{i}" for i in range(30)], at=4)),
    "split of one kind": text(with_column("set", ["train"] * 30)),
    "blanks": text(QUOTED, "   "),
    "decimal commas": text([HEADER, *ROWS], ";").replace(".", ",").encode("cp1252"),
    "quoted decimal commas": text(QUOTED).replace(".", ","),
    "utf-16": text([HEADER, *ROWS], "\t").encode("utf-16"),
    "mark and old line ends": CLEAN.replace("\n", "\r").encode("utf-8-sig"),
    "titles": "sep=,\nHarvest 2024\nOperator,Ann\n,,,\n" + CLEAN + "\n,,,\nEnd of export\n",
    "details": "Operator,Ann\nScale,300\n" + CLEAN,
    "units": text([HEADER, ["px", "mm", "-", ""], *ROWS]),
    "totals": CLEAN + "150000,160.2,14.1,Total\n",
    "joined files": text([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "empty column": text(with_column("", [""] * 30, at=1)),
    "label first": text([row[-1:] + row[:-1] for row in [HEADER, *ROWS]]),
    "label unnamed": CLEAN.replace("variety", "what"),
    "label spelled loosely": text(with_cell(8, 3, " kAMA ")).replace(
        "Hard amber", "hard  Amber", 1
    ),
    "row numbers": text(with_column("n", range(1, 31))),
    "row numbers by class": text(with_column("k", [*range(1, 11)] * 3)),
    "shuffled ids": text(with_column("SampleID", RNG.permutation(9000)[:30], at=2)),
    "text ids": text(with_column("name", [f"k{i}_2" for i in range(30)])),
    "pandas index": text(with_column("", RNG.permutation(500)[:30])),
    "R row names": text([HEADER]) + text(with_column("", range(1, 31))[1:]),
    "plate numbers": text(with_column("plate", [4, 5] * 15)),
    "class codes": text(with_column("coded", [1, 2, 3] * 10)),
    "arff": ARFF + text([[*row[:3], f"'{row[3]}'"] for row in ROWS]),
    "xlsx": workbook([["Notes"], ["Version", 2]], [[], ["Title"], HEADER, *ROWS]),
}


@pytest.mark.parametrize("block", [sheet.BLOCK, 100], ids=["cell by cell", "in blocks"])
@pytest.mark.parametrize("spelling", SAME_TABLE)
def test_every_spelling_gives_the_same_rows(saved, spelling, block, monkeypatch):
    monkeypatch.setattr(sheet, "BLOCK", block)
    monkeypatch.setattr(cells, "BLOCK", 8 * block)
    path = saved(SAME_TABLE[spelling])
    samples = load_labelled(path)
    assert (samples.names, samples.labels.tolist()) == (NAMES, LABELS)
    np.testing.assert_array_equal(samples.features, FEATURES)
    reordered = load_for_model([path], ["SHAPE_INDEX", "area"], None)
    np.testing.assert_array_equal(reordered.features, FEATURES[:, [2, 0]])


def test_every_seeds_file_holds_the_same_kernels(data):
    reference = load_labelled(data / "seeds-uci/seeds_dataset.txt")
    assert reference.features.shape == (210, 7)
    for path in (data / "seeds-uci/spellings").iterdir():
        samples = load_labelled(path)
        np.testing.assert_array_equal(np.sort(samples.features), np.sort(reference.features))
        assert len(set(zip(samples.labels, reference.labels, strict=True))) == 3
        assert not samples.warnings


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Rice_Cammeo_Osmancik.arff", (3810, 7)),
        ("Raisin_Dataset.xlsx", (900, 7)),
        ("Dry_Bean_decimal_commas.csv", (10833, 16)),
    ],
)
def test_sorting_tables_keep_their_whole_number_area(data, name, shape):
    samples = load_labelled(data / "sorting-tables" / name)
    assert (samples.features.shape, samples.names[0], samples.warnings) == (shape, "Area", ())


BAD = {
    "": "is empty",
    text([HEADER]): "no rows",
    text([HEADER, *ROWS[::3]]): "only one class, 'Kama'",
    text(with_cell(2, 1, "5.1x")): "row 2, column 'length': '5.1x' is not a number",
    text(with_cell(31, 0, "")): "row 31, column 'Area': the cell is empty",
    text(with_cell(9, 2, "NaN")): "row 9, column 'shape index': 'NaN'",
    text(with_cell(9, 2, "1e300")): "row 9.*too large",
    text(with_cell(9, 1, '"5,123"')): "row 9.*decimal or a thousands mark",
    text(with_cell(9, 1, "5,1")): "row 9 has 5 cells",
    text(with_cell(9, 3, "")): "no class in row 9",
    text(with_cell(9, 3, '"Kama')): "row 9: a quotation mark",
    text(with_cell(2, 1, "oops")[1:]): "row 1, column 2: 'oops'",
    text(row[:3] for row in with_cell(5, 1, "oops")): "row 5, column 'length': 'oops'",
    text(row[:3] for row in [HEADER, *ROWS]): "no column looks like the class",
    text(with_column("grade", "AB" * 15)): "column 'grade', column 'variety'.*--label",
    text(with_column("length", RNG.random(30))): "several columns are named 'length'",
    CLEAN.replace(".", ","): "header in row 1 has 4 names",
    CLEAN[: CLEAN.rindex(",") - 9]: "row 31",
    text(with_column("width", [f"3.{i} mm" for i in range(30)])): "'3.0 mm' is not a number",
    text(with_cell(9, 3, "Subtotal")): "row 9 holds totals",
    ARFF[:60]: "no @data",
    workbook([HEADER, *ROWS])[:-200]: "not a whole XLSX",
    b"\xd0\xcf\x11\xe0" + bytes(99): "old or locked Excel",
}


@pytest.mark.parametrize(("content", "message"), BAD.items(), ids=BAD.values())
def test_bad_tables_name_the_cause(saved, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        load_labelled(saved(content))


@given(st.lists(st.sampled_from([*',;\t \n\n\n"', "1", "2.5", "1,234", "a", "class", "id", "\0"])))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces))
    try:
        assert np.isfinite(load_labelled(path).features).all()
    except InputError as error:
        assert "any.csv" in str(error)


@pytest.mark.parametrize("choice", ["GRADE", "1", 1])
def test_the_label_can_be_chosen(saved, choice):
    samples = load_labelled(saved(text(with_column("grade", "AB" * 15))), label=choice)
    assert set(samples.labels) == {"A", "B"}
    assert "left out column 'variety'" in samples.warnings[0]


def test_counts_and_sorted_whole_numbers_are_measurements(saved):
    for name, values in ("spots", [0, 1, 1, 4, 2] * 6), ("hull", sorted(FEATURES[:, 0])):
        assert name in load_labelled(saved(text(with_column(name, values)))).names


def test_columns_may_be_named_by_numbers(saved):
    samples = load_labelled(saved(text([[450, 550, 650, "class"], *ROWS])))
    assert (samples.names, len(samples)) == (("450", "550", "650"), 30)


def test_lost_decimal_points_are_reported_with_their_rows(saved):
    (warning,) = load_labelled(saved(text(with_cell(12, 1, 5763)))).warnings
    assert "column 'length'" in warning and "row 12;" in warning
    around_zero = text(with_column("tilt", [1e-7, *RNG.normal(size=29)]))
    assert not load_labelled(saved(around_zero)).warnings


def test_columns_are_matched_by_position_without_a_header(saved):
    numbered = load_labelled(saved(text(ROWS))).names
    coded = [[i, *row[:3], i % 3] for i, row in enumerate(ROWS)]
    for rows, names in (ROWS, NAMES), (coded, NAMES), ([HEADER, *ROWS], numbered):
        samples = load_for_model([saved(text(rows))], names, None)
        np.testing.assert_array_equal(samples.features, FEATURES)
    one_row = load_for_model([saved("5000,5.1,0.4\n")], NAMES, None)
    assert one_row.features.tolist() == [[5000, 5.1, 0.4]]
    with pytest.raises(InputError, match="2 columns of measurements where the model takes 3"):
        load_for_model([saved(text(row[1:] for row in ROWS))], NAMES, None)


def test_a_model_needs_its_columns_and_cannot_see_pictures(saved, tmp_path):
    with pytest.raises(InputError, match="no column 'width'"):
        load_for_model([saved(CLEAN)], ["length", "width"], None)
    with pytest.raises(InputError, match="trained on a table"):
        load_for_model([tmp_path], NAMES, None)


def test_groups_come_from_a_column_a_list_or_ids(saved):
    plates = [f"plate {i // 10}" for i in range(30)]
    ids = [f"k{i}" for i in range(30)]
    by_id = text([("file", "group"), *list(zip(ids, plates, strict=True))[::-1]], "\t")
    for rows, groups in (
        (with_column("where", plates), "where"),
        ([HEADER, *ROWS], saved("\n".join(plates), "list.txt")),
        (with_column("name", ids), saved(by_id, "ids.tsv")),
    ):
        assert load_labelled(saved(text(rows)), groups=groups).groups.tolist() == plates
    with pytest.raises(InputError, match="each of the 30 rows"):
        load_labelled(saved(CLEAN), groups=saved("a\nb\n", "short.txt"))


def test_tables_past_the_limits_are_refused(saved):
    with pytest.raises(InputError, match="2,000,000 rows"):
        load_labelled(saved("1,a\n" * (limits.MAX_ROWS + 2)))
    with pytest.raises(InputError, match="4,096 columns"):
        load_labelled(saved("1," * 5000))
    with pytest.raises(InputError, match="characters in a line"):
        load_labelled(saved("1," * 500_000))
    with (path := saved("")).open("wb") as file:
        file.truncate(limits.MAX_MEGABYTES * 10**6 + 1)
    with pytest.raises(InputError, match="500 MB"):
        load_labelled(path)


def test_a_workbook_that_unpacks_to_far_more_is_refused(saved):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<row/>" * 2_000_000)
    with pytest.raises(InputError, match="times its packed size"):
        load_labelled(saved(content.getvalue()))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_an_accent_far_down_a_long_file_is_kept(saved, encoding):
    plain = f"0.{'1' * 99},Kama\n" * 12_000
    labels = load_labelled(saved(f"{plain}0.2,Blé dur\n{plain}".encode(encoding))).labels
    assert set(labels) == {"Kama", "Blé dur"}


ODD_CELLS = [
    "1",
    "2.5",
    "2,5",
    "1.234",
    "1,234",
    "",
    " 7 ",
    "nan",
    "1_0",
    "a b",
    '"a;b"',
    "x.y",
    "Area",
]


@given(
    st.sampled_from([(";", ","), (";", "."), ("\t", "."), (",", "."), (" ", ".")]),
    st.lists(st.tuples(st.integers(8, 29), st.integers(0, 3), st.sampled_from(ODD_CELLS))),
)
def test_numpy_reads_a_block_as_the_cell_by_cell_reader_does(tmp_path_factory, marks, changes):
    rows = [[str(cell).replace(".", marks[1]).replace(" ", "-") for cell in row] for row in ROWS]
    for row, column, cell in changes:
        rows[row][column] = cell
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text(text([["Area", "b", "c", "Area"], *rows], marks[0]))

    def read():
        try:
            table = read_table(path)
        except InputError as error:
            return str(error)
        return table.lines.tolist(), [(str(c.values.tolist()), c.others) for c in table.columns]

    with mock.patch.multiple(sheet, BLOCK=40, HEAD_ROWS=8), mock.patch.object(cells, "BLOCK", 40):
        quickly = read()
        with mock.patch.object(cells.Cells, "_plain", return_value=None):
            assert quickly == read()


@pytest.mark.parametrize("spelling", ["clean", "tabs", "decimal commas", "blanks", "arff"])
def test_plain_rows_go_through_numpy(saved, spelling, monkeypatch):
    monkeypatch.setattr(sheet, "BLOCK", 100)
    monkeypatch.setattr(cells, "BLOCK", 100)
    with mock.patch.object(
        cells.Cells, "_split", autospec=True, side_effect=cells.Cells._split
    ) as slow:
        assert len(read_table(saved(SAME_TABLE[spelling]))) == 30
    assert slow.call_count == 1  # the last rows, which may hold totals


def of_classes(classes, separator=","):
    rows = [[f"{5 + i / 100:.3f}", classes[i % len(classes)]] for i in range(30)]
    return text([["length", "class"], *rows], separator)


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize(
    "classes",
    [
        ("1_12", "11_2"),
        ("1 12", "11 2"),
        ("Line 1 12", "Line 11 2"),
        ("AB_C", "A_BC"),
        ("1.1", "1.10", "1.0"),
        ("12345678901234567", "12345678901234568"),
        ("007", "07", "7"),
        ("1e3", "1000"),
        ("grade 1", "grade 2"),
        ("AA", "Aa", "aa"),
    ],
    ids=" | ".join,
)
def test_classes_keep_their_spelling(saved, classes, separator):
    path = saved(of_classes(classes, separator).replace("5.000", "5.0"))
    samples = load_labelled(path)
    assert samples.labels.tolist() == list(classes) * (30 // len(classes))
    assert samples.features[:2].tolist() == [[5], [5.01]] and not samples.warnings


@pytest.mark.parametrize("codes", [("1.0", "2.0"), ("1.000000e+00", "2.000000e+00"), (1, 2, "1.0")])
def test_codes_saved_as_floats_are_whole(saved, codes):
    assert set(load_labelled(saved(of_classes(codes))).labels) == {"1", "2"}


def test_spellings_that_were_merged_are_named(saved):
    samples = load_labelled(saved(of_classes(["Hard amber", "HardAmber", "Hard amber", "soft"])))
    assert set(samples.labels) == {"Hard amber", "soft"}
    assert "read 'HardAmber' as 'Hard amber'" in samples.warnings[0]


@pytest.mark.parametrize("pattern", ["{}_{}", "{}.{}", "Plot {} {}", "100000000000000{:02}{:02}"])
def test_every_plot_is_a_group(saved, pattern):
    plots = [
        pattern.format(row, column) for row in (1, 11, 12) for column in (1, *range(10, 18), 2)
    ]
    ids = [pattern.format(1, i) for i in range(30)]
    by_id = text(list(zip(ids, plots, strict=True))[::-1], "\t")
    assert (
        load_labelled(saved(text(with_column("plot", plots))), groups="plot").groups.tolist()
        == plots
    )
    if "." not in pattern:
        path = saved(text(with_column("id", ids)))
        assert load_labelled(path, groups=saved(by_id, "g.tsv")).groups.tolist() == plots


@pytest.mark.parametrize("separator", "\t,; ")
@pytest.mark.parametrize("header", [[], [["id", "group"]], [["Nr", "Platte"]]])
@pytest.mark.parametrize("table", [with_column("id", range(1, 31)), [HEADER, *ROWS]])
def test_a_blank_within_a_group_does_not_split_it(saved, separator, header, table):
    plates = [f"plate {i // 10}" for i in range(30)]
    listing = text([*header, *list(enumerate(plates, start=1))[::-1]], separator)
    assert load_labelled(saved(text(table)), groups=saved(listing, "g")).groups.tolist() == plates


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ([(i, "plate") for i in range(1, 31)], "every kernel in one group"),
        ([(i + 2, f"p{i % 3}") for i in range(1, 31)], "does not give a group for each"),
        ([(i, f"p{i % 3}", "x") for i in range(1, 31)], "name one of them 'group'"),
        ([[f"p{i % 3}"] for i in range(31)], "does not give a group for each"),
    ],
)
def test_groups_that_do_not_fit_are_refused(saved, listing, message):
    with pytest.raises(InputError, match=message):
        load_labelled(
            saved(text(with_column("id", range(1, 31)))), groups=saved(text(listing), "g")
        )


@pytest.mark.parametrize(
    ("cell", "thousands", "decimal"), [("52,348", ".", ","), ("52.348", ",", ".")]
)
@pytest.mark.parametrize("others", ["48120", "same"])
def test_a_mark_that_nothing_explains_needs_decimal(saved, cell, thousands, decimal, others):
    rows = [
        [cell if others == "same" else others, 900 + i % 7 * 9, "ab"[i % 2]] for i in range(400)
    ]
    rows[350][0] = cell
    path = saved(text([["area", "perimeter", "class"], *rows], ";"))
    with pytest.raises(InputError, match=f"'area': '{cell}' could hold.*--decimal"):
        load_labelled(path)
    for mark, value in (thousands, 52348), (decimal, 52.348):
        assert load_labelled(path, table_format=TableFormat(decimal=mark)).features[350, 0] == value


@pytest.mark.parametrize("separator", ",\t")
def test_one_number_with_a_point_among_large_whole_ones_is_in_doubt(saved, separator):
    with pytest.raises(InputError, match=r"row 9.*'5.348' could hold"):
        load_labelled(saved(text(with_cell(9, 0, "5.348"), separator)))


def test_the_separator_can_be_given(saved):
    path = saved(of_classes(["a;1", "b;2"], ":"))
    assert set(load_labelled(path, table_format=TableFormat(":")).labels) == {"a;1", "b;2"}


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("cp1251", ["Кама", "Роза"]),
        ("cp1251", ["Б", "В"]),
        ("cp1254", ["Osmancık", "Cammeo"]),
        ("cp1250", ["Jęczmień", "Owies"]),
        ("cp1252", ["feijão", "arroz"]),
        ("gbk", ["小麦", "玉米"]),
        ("shift_jis", ["コシヒカリ", "あきたこまち"]),
    ],
)
def test_names_in_a_code_page_are_right_or_refused(saved, encoding, classes):
    path = saved(of_classes(classes).encode(encoding))
    with pytest.raises(InputError, match=r"not in UTF-8.*give --encoding"):
        load_labelled(path)
    samples = load_labelled(path, table_format=TableFormat(encoding=encoding))
    assert samples.labels[:2].tolist() == classes
    assert len(load_for_model([path], ["length"], None)) == 30  # which needs no names
    with pytest.raises(InputError, match="is not utf-8 text"):
        load_labelled(path, table_format=TableFormat(encoding="utf-8"))


@pytest.mark.parametrize("wrong", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "hex"}])
def test_a_format_that_cannot_be_is_refused(wrong):
    with pytest.raises(InputError, match=f"--{next(iter(wrong))}"):
        TableFormat(**wrong)


@pytest.mark.parametrize("name", ["seed number", "Kernel No.", "grain_num", "seed count"])
def test_a_count_named_like_an_id_is_a_measurement(saved, name):
    assert name in load_labelled(saved(text(with_column(name, [31, 44, 28, 35, 52] * 6)))).names


@pytest.mark.parametrize("name", ["seed number", "plate", "year", "id"])
def test_no_column_is_left_out_without_a_word(saved, name):
    samples = load_labelled(saved(text(with_column(name, range(1, 31)))))
    assert samples.names == NAMES and samples.unused == (f"column {name!r}",)
    assert name == "id" or f"left out column {name!r}" in samples.warnings[0]


def test_every_command_that_reads_a_table_takes_its_format(cli, saved, tmp_path):
    rows = [[i, f"{50 + i % 2 * 9}.{i:03}", ["Кама", "Роза"][i % 2]] for i in range(30)]
    table = saved(text([["id", "площадь", "class"], *rows], ":").encode("cp1251"))
    groups = saved(text([(i, f"чашка {i % 5}") for i in range(30)], ":").encode("cp1251"), "g.txt")
    form = "--separator", ":", "--decimal", "comma", "--encoding", "cp1251", "--json"
    model = tmp_path / "m.json"
    trained = json.loads(cli("train", table, "--groups", groups, "-o", model, *form).stdout)
    assert (trained["classes"], trained["features"]) == (["Кама", "Роза"], ["площадь"])
    assert trained["grouped"] and trained["left_out"] == ["column 'id'"]
    assert json.loads(cli("evaluate", model, table, *form).stdout)["accuracy"] == 1
    assert json.loads(cli("classify", model, table, *form).stdout)["counts"]["Роза"] == 15
    for command in "compare", "import", "verify":
        assert "--encoding" in cli(command, "--help").stdout


def test_a_grade_named_like_a_summary_is_no_footer(saved):
    samples = load_labelled(saved(of_classes(["AA"] * 20 + ["STD"] * 10)))
    assert samples.labels.tolist().count("STD") == 10


def test_a_sheet_named_test_is_not_trained_on(saved):
    book = openpyxl.load_workbook(saved(workbook([HEADER, *ROWS], [HEADER, *ROWS[:9]]), "a.xlsx"))
    book.worksheets[1].title, book.worksheets[2].title = "Test", "Train"
    book.save(path := saved("", "b.xlsx"))
    assert len(load_labelled(path)) == 9
