import csv
import io

import pandas as pd

from gridsearch_core import BatchReport, Finding, Hit, SearchResult
from gridsearch_core.report.export import to_csv

HITS = [
    Hit("=a", 2.0, (1, 2, 3, 4), True, 0.9, (9, 9), {"id": 7, "score": "high", "metadata.id": "x", "tags": ["p", "q"]}),
    Hit("b", 1.0, (5, 6, 7, 8), False, 0.1, (9, 9)),
]


def test_records_have_the_columns_of_the_csv():
    header = next(csv.reader(io.StringIO(to_csv({"fox": HITS}).removeprefix("\ufeff"))))
    assert [list(record) for record in SearchResult(HITS, {}).to_records()] == [header, header]


def test_metadata_that_is_named_like_a_column_loses_nothing():
    first, second = SearchResult(HITS, {}).to_records("fox")
    assert (first["query"], first["id"], first["score"], first["x1"]) == ("fox", "=a", 2.0, 3)
    assert {key: first[f"metadata.{key}"] for key in HITS[0].metadata} == HITS[0].metadata
    assert second["metadata.id"] is None


def test_a_batch_is_one_data_frame():
    report = BatchReport({"fox": Finding([], HITS, True), "owl": Finding([], HITS[1:], True)}, [])
    table = pd.DataFrame(report.to_records())
    assert table[["query", "rank"]].to_numpy().tolist() == [["fox", 1], ["fox", 2], ["owl", 1]]
    assert table[table["match"]]["id"].tolist() == ["=a"]
