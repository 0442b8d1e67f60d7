"""The kernels of signatures against their equations."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from gridsearch_plugins.lib.clustering import signature_distances, signatures

from gridsearch_core.plugin import PostingLists
from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.trained import models_of

# As in descriptors, a few directions hold most of the variance.
OFFSETS = (np.random.default_rng(0).normal(size=(4200, 128)) * 40 * 0.975 ** np.arange(128)).astype(np.float32)
SAMPLE, STORED = OFFSETS[:4000], OFFSETS[4000:]
ORIGIN = np.zeros((1, 128), np.float32)


@cache
def model_of(bits):
    if bits == 128:
        model = models_of(Snapshot.latest(Path(__file__).parents[2] / "fixtures" / "format-1"))["sift"]
        return {**model, "projected_centres": np.zeros((1, 128), np.int16)}
    return signatures.fit(SAMPLE, ORIGIN, ORIGIN, bits)


def signs_of(payload):
    return np.unpackbits(payload[:, :-1], axis=1, bitorder="little") * 2.0 - 1


def explained(vectors, read):
    return np.sum(vectors * read) ** 2 / np.sum(vectors**2) / np.sum(read**2)


def test_80_chosen_signs_tell_as_much_as_120_of_random_projections():
    directions = np.linalg.qr(np.random.default_rng(1).normal(size=(128, 120)))[0]
    reader = np.linalg.lstsq(np.sign(SAMPLE @ directions), SAMPLE)[0]
    read = signatures.read_back(signatures.sign(STORED, ORIGIN, model_of(88), 88), ORIGIN, model_of(88))
    assert explained(STORED, read) > explained(STORED, np.sign(STORED @ directions) @ reader) > 0.6
    assert np.std(np.linalg.norm(read, axis=1) / np.linalg.norm(STORED, axis=1)) < 0.04


def test_hardly_any_single_flip_would_bring_the_signs_closer():
    model, units = model_of(88), STORED / np.linalg.norm(STORED, axis=1, keepdims=True)
    signs, overlaps = signs_of(signatures.sign(STORED, ORIGIN, model, 88)), model["overlaps"][:80, :80]
    pulls = units @ model["query_directions"][:, :80] - signs @ overlaps
    assert (signs * pulls + overlaps.diagonal() < -1e-6).mean() < 0.002


def test_a_model_of_format_1_signs_as_it_did():
    payload, model = signatures.sign(STORED, ORIGIN, model_of(128), 128), model_of(128)
    projected = STORED.astype(float) @ model["directions"][:, :120]
    assert (signs_of(payload) * projected > -1e-3).all()
    assert abs(payload[:, -1] - np.linalg.norm(STORED, axis=1) / model["steps"][1]).max() < 0.501


@pytest.mark.parametrize("bits", [88, 128])
def test_distances_follow_the_equation(bits):
    model, queries = model_of(bits), SAMPLE[:5]
    payload, squared = signatures.sign(STORED, ORIGIN, model, bits), np.sum(queries**2, axis=1, keepdims=True)
    asked = signature_distances.query_payload(queries, np.zeros((5, 1), np.int32), squared, model, bits)
    starts, stops = np.array([0, 190, 7, 199, 3]), np.array([200, 200, 7, 200, 40])
    found = signature_distances.distances(asked, PostingLists(starts, stops, None, payload, 0), model)

    projected = queries.astype(float) @ model["query_directions"][:, : bits - 8]
    sizes = 2 * np.minimum(3, abs(projected) // (0.73 * abs(projected).mean(axis=1, keepdims=True))) + 1
    rounded = np.sign(projected) * sizes * (abs(projected).sum(axis=1) / sizes.sum(axis=1))[:, None]
    last = payload[:, -1].astype(float)
    level, gain_step = (last % 4, model["gain_step"]) if bits == 88 else (0, 0)
    length, gain = (last - level) * model["steps"][1], 1 + (level - 1.5) * gain_step
    wanted = (squared + length**2 - 2 * length * gain * (rounded @ signs_of(payload).T)).clip(0)
    wanted = np.concatenate([row[start:stop] for row, start, stop in zip(wanted, starts, stops, strict=True)])
    np.testing.assert_allclose(found, wanted, atol=1e-4 * wanted.mean())
