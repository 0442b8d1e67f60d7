import pytest

from gridsearch_core.base.errors import InputError
from gridsearch_core.input.tables import MAX_TABLE_BYTES, Row, read_table


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "my.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "my.csv", required=["file"])

    return read


@pytest.mark.parametrize(
    "text",
    [
        'file,shop\na.jpg,"Café, Bar"',
        '\ufeff"File", SHOP \r\n a.jpg , "Café, Bar"\r\n',
        "file;shop\ra.jpg;Café, Bar\r",
        "file\tshop\na.jpg\tCafé, Bar\n",
        "\ufeffsep=|\r\nfile|shop\r\na.jpg|Café, Bar\r\n",
        "\n;;;\nfile;shop;;\n\n ; \na.jpg;Café, Bar;;;\n;;;\n",
        'Our shops\nfile,shop\na.jpg,"Café, Bar"',
        "Shops, north, south, and east;;\n;;\n# see b.jpg\nfile;shop\na.jpg;Café, Bar",
        '"Best" shops\n"open quote\nfile\tshop\na.jpg\tCafé, Bar',
        '"A note\nfile,of,two lines"\nsep=|\nfile|shop\na.jpg|Café, Bar',
        "File\n\nfile;shop\na.jpg;Café, Bar",
        'File,shops.xlsx\nfile,shop\na.jpg,"Café, Bar"',
        'file,shop\na.jpg,"Café, Bar"\nfile,shop\n',
        ',file,shop\n0,a.jpg,"Café, Bar"\n',
    ],
)
def test_tables_as_people_save_them(read, text):
    assert [row.cells for row in read(text)] == [{"file": "a.jpg", "shop": "Café, Bar"}]


def test_rows_know_their_line_and_short_ones_are_filled(read):
    assert read('sep=,\nfile,note\n\na,"x\ny"\nb\n') == [
        Row(4, {"file": "a", "note": "x\ny"}),
        Row(6, {"file": "b", "note": ""}),
    ]


def test_a_row_of_data_is_not_taken_for_the_header(read):
    assert [row.cells["file"] for row in read("file;kind\na.mp4;file\nb.mp4;x,file,y\nfile;z")] == [
        "a.mp4",
        "b.mp4",
        "file",
    ]
    assert read("Title\n\nfile,kind\na,b") == [Row(4, {"file": "a", "kind": "b"})]


def test_required_columns_decide_the_delimiter(read):
    assert read("file;w, h, d\na;1,2,3")[0].cells == {"file": "a", "w, h, d": "1,2,3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "line 1: the table is empty"),
        ("\nfiel,shop\n", "line 2: the header has no column 'file'; it has 'fiel', 'shop'"),
        ("Title\nfiel,shop\na.jpg,file\n", "line 2: the header has no column 'file'"),
        ("file,shop,Shop\n", "line 1: the header repeats the column 'shop'"),
        ("file,shop,\na,b\nc,d,e\n", "line 3: the row has 3 cells but the header has 2"),
        ('file,shop\na,"b\nc,d\n', "line 2: .*quotes"),
    ],
)
def test_refusal_names_the_file_the_line_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=rf"my\.csv, {message}"):
        read(text)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1)])
def test_other_encodings_are_refused(read, encoding, line):
    with pytest.raises(InputError, match=f"line {line}: the text is not UTF-8"):
        read("file\na\né\n", encoding)


def test_size_limit(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.csv is too large: the limit is 250 MB"):
        read_table(tmp_path / "huge.csv", required=[])
