import pytest
from detection.collages import toy_detector
from toys import with_words


@pytest.fixture(scope="module")
def words():
    return toy_detector({"one": with_words(1), "two": with_words(2)})
