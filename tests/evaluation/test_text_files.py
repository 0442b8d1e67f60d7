import pytest

from gridsearch_core import InputError
from gridsearch_core.evaluation.text_files import parse_box


def test_a_point_beside_a_decimal_comma_is_not_guessed_at():
    assert parse_box("here", ["0", "20", "1100", "120,5"]) == (0, 20, 1100, 120.5)
    with pytest.raises(InputError, match="both commas and points"):
        parse_box("here", ["0", "20", "1.100", "120,5"])
