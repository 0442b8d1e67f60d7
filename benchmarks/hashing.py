"""Each hash function's bucket balance, and its recall against the number of candidates.

It learns from the first half of a set's pictures and is tested on the second. The truth for a query feature is its
exact nearest neighbour in another picture, or its partner in a pair that verification found.
"""

import time
from collections.abc import Iterator

import numpy as np
from common import FEATURES, Row, parser_for, report
from descriptors import raw_records
from gridsearch_plugins.lib.clustering.projections import product
from gridsearch_plugins.lib.clustering.verified_pairs import verified_pairs
from gridsearch_plugins.quantizers.hash_bits import HashBits
from gridsearch_plugins.quantizers.semi_supervised_hash import SemiSupervisedHash
from gridsearch_plugins.quantizers.sequential_hash import SequentialHash
from gridsearch_plugins.quantizers.spica import Spica

from gridsearch_core.indexing.vocabulary import _pictures
from gridsearch_core.plugin import Array, Model

STORED, QUERIES, QUERY_PICTURES, SAMPLE = 200_000, 500, 20, 20_000
METHODS = {
    "hash_bits": (HashBits, False),
    "spica": (Spica, False),
    "semi_supervised_hash, no pairs": (SemiSupervisedHash, False),
    "semi_supervised_hash": (SemiSupervisedHash, True),
    "sequential_hash": (SequentialHash, True),
}
Truth = tuple[Array, Array]
"""Query vectors, and the vector that each should find."""


def nearest(queries: Array, stored: Array) -> Array:
    lengths, columns = np.square(stored, dtype=np.float32).sum(axis=1), np.ascontiguousarray(stored.T, np.float32)
    found = [(lengths - 2 * product(part, columns)).argmin(axis=1) for part in np.array_split(queries, 10)]
    return stored[np.concatenate(found)]


def ranks(quantizer: HashBits, model: Model, stored: Array, truth: Truth) -> Array:
    """How many stored codes come before the right one by Hamming distance, with half of its ties."""
    codes, asked, right = (quantizer.compress(each, model).view(np.uint16) for each in (stored, *truth))
    columns, limits = np.ascontiguousarray(codes.T), np.bitwise_count(asked ^ right).sum(axis=1)
    distances = (np.bitwise_count(columns ^ code[:, None]).sum(axis=0, dtype=np.uint8) for code in asked)
    return np.array([((d < k).sum() + (d <= k).sum()) / 2 for d, k in zip(distances, limits.tolist(), strict=True)])


def lookups(quantizer: HashBits, model: Model, stored: Array, truth: Truth) -> Iterator[tuple[str, object]]:
    sizes = np.bincount(quantizer.encode(stored, model, False).term, minlength=quantizer.tables << quantizer.table_bits)
    shares = sizes[sizes > 0] / len(stored)
    yield "largest bucket, times even", float(shares.max() * 2**quantizer.table_bits)
    yield "entropy of a table", float(-(shares * np.log2(shares)).sum() / quantizer.tables)
    right = quantizer.encode(truth[1], model, False).term.reshape(len(truth[1]), -1)
    for radius in range(3):
        probed = quantizer.model_copy(update={"query_radius": radius}).encode(truth[0], model, True).term
        probed = probed.reshape(len(right), -1)
        yield f"radius {radius}: postings", round(sizes[probed].sum(axis=1).mean())
        yield f"radius {radius}: recall", float((probed[:, :, None] == right[:, None]).any(axis=(1, 2)).mean())


def main() -> None:
    parser = parser_for(__doc__, queries=False)
    parser.set_defaults(set="objects", preset="default")
    args, random = parser.parse_args(), np.random.default_rng(0)
    pictures = list(_pictures(raw_records(args, args.set), FEATURES, 800))
    learned, tested = pictures[: len(pictures) // 2], pictures[len(pictures) // 2 :]
    sample, queries, stored = (
        random.permutation(np.concatenate([picture.vectors for picture in part]))[:count]
        for part, count in ((learned, SAMPLE), (tested[:QUERY_PICTURES], QUERIES), (tested[QUERY_PICTURES:], STORED))
    )
    pairs, unseen = verified_pairs(learned, 0), verified_pairs(tested[:QUERY_PICTURES], 0)
    assert pairs is not None and unseen is not None, "The set must show objects more than once."
    print(f"{pairs.same.sum()} verified pairs to learn from, and {len(stored)} stored features.")
    truths = {
        "nearest": (queries, nearest(queries, stored)),
        "verified": (unseen.first[unseen.same][:QUERIES], unseen.second[unseen.same][:QUERIES]),
    }
    ranking: list[Row] = []
    tables: list[Row] = []
    for bits in (32, 80):
        for name, (method, supervised) in METHODS.items():
            quantizer, start = method(bits=bits, tables=bits // 13, table_bits=12), time.process_time()
            model = quantizer.train_on_pairs(sample, pairs, map) if supervised else quantizer.train(sample, SAMPLE, map)
            ranking.append({"method": name, "bits": bits, "seconds to learn": time.process_time() - start})
            for kind, truth in truths.items():
                before = ranks(quantizer, model, stored, truth)
                ranking[-1] |= {f"{kind} in {count}": float((before < count).mean()) for count in (10, 100, 1000)}
            if bits == 80:
                tables.append({"method": name, **dict(lookups(quantizer, model, stored, truths["verified"]))})
    report(args.work, f"hashing-ranks-{args.set}", ranking)
    report(args.work, f"hashing-tables-{args.set}", tables)


if __name__ == "__main__":
    main()
