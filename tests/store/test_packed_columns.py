import numpy as np
import pytest

from gridsearch_core.base.arrays import ranges, starts_of
from gridsearch_core.store.packed_columns import PackedColumn


def everything(packed, order=slice(None)):
    lengths = np.diff(packed.starts)
    number, row = np.arange(len(lengths)).repeat(lengths), ranges(0 * lengths, lengths)
    return packed.addresses(number[order].astype(np.int32), row[order].astype(np.int32))


@pytest.mark.parametrize(("dtype", "shape"), [(np.uint16, ()), (np.uint32, ()), (np.uint16, (3,))])
@pytest.mark.parametrize("seed", range(8))
def test_rows_come_back_whatever_bits_each_picture_uses(dtype, shape, seed):
    random, top = np.random.default_rng(seed), np.iinfo(dtype).max

    def picture(rows):
        mask = random.integers(0, top, shape, dtype, endpoint=True) & top >> 3
        return random.integers(0, top, (rows, *shape), dtype, endpoint=True) & mask * bool(rows % 5)

    lengths = [0, *random.integers(0, 400, 9), 0, 1, 64, 0]
    column = np.concatenate([picture(rows) for rows in lengths])
    packed, order = PackedColumn.of(column, starts_of(lengths)), random.permutation(len(column))
    np.testing.assert_array_equal(packed.take(everything(packed, order)), column[order], strict=True)
    np.testing.assert_array_equal(packed.take(everything(packed, order[:0])), column[:0], strict=True)
    assert len(packed) == len(column)


def test_a_row_rests_only_on_the_words_that_are_named_for_it():
    column = np.random.default_rng(0).integers(0, 1 << 19, 100, np.uint32)
    packed = PackedColumn.of(column, starts_of([37, 63]))
    for address, wanted in zip(everything(packed)[:, None], column, strict=True):
        (start,), (stop,) = packed.words_at(address)
        words = ~packed.words
        words[start:stop] = packed.words[start:stop]
        assert stop <= len(words)
        assert PackedColumn(words, packed.masks, packed.packing, packed.starts).take(address) == wanted


def test_a_picture_that_needs_more_bits_costs_the_others_nothing():
    column = np.random.default_rng(0).integers(0, 1 << 10, 640, np.uint32)
    column[:64] |= (1 << 20) - (1 << 10)
    assert len(PackedColumn.of(column, starts_of([64] * 10)).words) == 20 + 9 * 10 + 1


def test_a_column_that_would_not_shrink_stays_as_it_is():
    for column in (np.full(999, 65535, np.uint16), np.ones(999, np.uint8), np.ones(999, np.int32), np.ones(0, "u2")):
        assert PackedColumn.of(column, starts_of([len(column)])) is None


@pytest.mark.parametrize(("number", "row"), [(-1, 0), (2, 0), (0, -1), (0, 50), (1, 70)])
def test_a_row_that_is_not_there_is_refused(number, row):
    packed = PackedColumn.of(np.ones(120, np.uint16), starts_of([50, 70]))
    with pytest.raises(IndexError):
        packed.addresses(np.array([number], np.int32), np.array([row], np.int32))
