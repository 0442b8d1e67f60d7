"""What a picture leaves in an index's files."""

from gridsearch_core.store.packed_columns import PackedColumn


def first_bytes(snapshot, name, column):
    """Of this picture's rows, as they lie in the segment's file."""
    segment, number = snapshot.locate(snapshot.find(name))
    values, starts = segment.columns[column], segment.starts[column]
    if not isinstance(values, PackedColumn):
        return values[starts[number] : starts[number + 1]].tobytes()[:48]
    firsts = [*values.packing[:, 0], len(values.words) - 1]
    return values.words[firsts[number] : firsts[number + 1]].tobytes()[:48]
