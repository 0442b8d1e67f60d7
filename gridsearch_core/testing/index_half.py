"""The contract tests of the three kinds that describe a picture."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from ..pipeline.features import extract
from ..pipeline.promises import promised_features, promised_rows
from ..pipeline.stages import is_for_query
from ..plugin import Array, Codes, Extractor, Features, Field, Grid, Quantizer, RegionalFeature
from .promises import check_decoding, check_distances, check_frames, check_pairs, check_tiles, check_vectors
from .trial import BLANK, SLIVER, Setting, Trial, fingerprint, scenes


def check_extractor(
    component: type[Extractor], options: Mapping[str, Any] | None = None, **setting: Unpack[Setting]
) -> None:
    """It finds features inside the picture, describes queries as it does stored pictures, and keeps its promises."""
    trial = Trial("extractor", component, options, **setting)
    contract, forms = trial.contract, set()
    for picture in (scenes()[0], BLANK, SLIVER):
        mask = np.zeros((picture.height, picture.width), bool)
        mask[picture.height // 4 :, picture.width // 4 :] = True
        for given, is_query in ((None, False), (mask, False), (mask, True)):
            found = promised_features(trial.stage, trial.call("extract", np.array(picture), given, is_query), is_query)
            forms.add(f"{found.vectors.shape[1]} {found.vectors.dtype}")
            inside = is_query or found.points.inside((-1, -1, picture.width + 1, picture.height + 1)).all()
            contract.expect(inside, "points inside the picture, as x and then y", "one outside")
    contract.expect(len(forms) == 1, "vectors of one length and type", " and ".join(sorted(forms)))
    _check_query_options(trial, "extract", pixels := np.array(scenes()[0]), None, False)
    identity = trial.call("identity")
    contract.expect(isinstance(identity, str | None), "a string or None from 'identity'", type(identity).__name__)
    check_vectors(trial, found := trial.call("extract", pixels, None, False))
    check_frames(trial, found)
    if trial.stage.component.tiles:
        check_tiles(trial, pixels, found)
    with trial.searches():
        pass


def check_quantizer(
    component: type[Quantizer], options: Mapping[str, Any] | None = None, **setting: Unpack[Setting]
) -> None:
    """It learns from any sample, a query's vector finds its stored self, and what it provides works."""
    trial = Trial("quantizer", component, options, **setting)
    contract = trial.contract
    (features,) = extract(trial.pipeline, np.array(scenes()[0]), None, is_query=False).values()
    vectors = np.random.default_rng(0).permutation(features.vectors)
    for sample in (vectors[:1], vectors):
        contract.count(trial.call("sample_size", len(sample)), "sample_size")
        model = contract.model(trial.call("train", sample, len(sample), map))
        for batch in (vectors[:1], vectors):
            stored, asked = (contract.codes(trial.call("encode", batch, model, q), len(batch)) for q in (False, True))
    _check_query_options(trial, "train", vectors, len(vectors), map)
    _check_query_options(trial, "encode", vectors, model, False)
    found = len(np.unique(np.intersect1d(_keys(stored), _keys(asked)) >> 32))
    contract.expect(
        2 * found > len(vectors),
        "a term in common, as query and as stored, for most vectors",
        f"one for {found} of {len(vectors)}",
    )
    with trial.searches() as calls:
        (field,) = calls[0].context.collection.fields.values()
        _check_promises(trial, field, features, vectors)
    check_pairs(trial, features, vectors)


def _keys(codes: Codes) -> Array:
    return np.asarray(codes.features().astype(np.int64) << 32 | codes.term.astype(np.int64))


def _check_promises(trial: Trial, field: Field, features: Features, vectors: Array) -> None:
    contract, provided = trial.contract, trial.stage.words("provides")
    stored = trial.call("encode", vectors, field.model, False)
    if "distances" in provided:
        asked = trial.call("encode", vectors[:50], field.model, True)
        for lists in field.lists(asked.term):
            distances = trial.call("distances", asked.payload, lists, field.model)
            contract.array(distances, "distances", (int((lists.stops - lists.starts).sum()),))
            contract.expect((distances >= 0).all(), "distances of zero or more", "a negative one")
        check_distances(trial, field, stored, asked)
    if "decoding" in provided:
        row = np.arange(field.row_counts.max())
        codes = field.codes(np.full(len(row), field.row_counts.argmax()), row)
        contract.array(trial.call("decode", codes, field.model), "decode", (len(row), vectors.shape[1]))
        check_decoding(trial, field, stored, vectors)
    if width := contract.count(trial.call("compact_bytes"), "compact_bytes"):
        compact = trial.call("compress", vectors, field.model)
        contract.array(compact, "compress", (len(vectors), width), "integers", 256)
        contract.expect(
            compact.dtype == np.uint8 and width < 256, "up to 255 uint8 a feature", f"{width} {compact.dtype}"
        )
        order = trial.call("worth_sending", features, (0, 0, *scenes()[0].size))
        contract.array(order, "the features worth sending", (None,), "integers", len(features))
        for sent in (compact, np.random.default_rng(0).integers(0, 256, compact.shape, np.uint8)):
            contract.codes(trial.call("expand", sent, field.model), len(sent))


def _check_query_options(trial: Trial, method: str, *arguments: object) -> None:
    """What is stored must be the same with the `query_` options that the test was given and with their defaults."""
    component = trial.stage.component
    defaults = {
        name: option.get_default(call_default_factory=True)
        for name, option in type(component).model_fields.items()
        if is_for_query(name) and not option.is_required()
    }
    if (plain := component.model_copy(update=defaults)) != component:
        same = fingerprint(trial.call(method, *arguments)) == fingerprint(trial.call(method, *arguments, on=plain))
        trial.contract.expect(same, "the same for a stored picture whatever its 'query_' options", "another result")


def check_regional_feature(
    component: type[RegionalFeature], options: Mapping[str, Any] | None = None, **setting: Unpack[Setting]
) -> None:
    """It gives rows for a scene, and valid ones for any picture, of the form that it provides."""
    trial = Trial("regional_feature", component, options, **setting)
    regional = trial.stage.component
    with trial.searches() as calls:
        (field,) = calls[0].context.collection.fields.values()
        for picture in (scenes()[0], BLANK, SLIVER):
            pixels, points, codes = np.array(picture), None, None
            if field.quantizer is not None:
                found = extract(trial.pipeline, pixels, None, is_query=False)[field.features]
                if not len(found):
                    continue
                points, codes = found.points, field.quantizer.encode(found.vectors, field.model, False)
            grid = Grid(*picture.size, field.cell)
            rows = trial.call("bundle", pixels if regional.uses_pixels else None, points, codes, grid)
            promised_rows(trial.stage, trial.contract.rows(rows, points, grid), codes)
            if codes is not None and len(rows.term) and "points" in trial.stage.words("provides"):
                is_kept = _whole_rows(rows) <= _whole_rows(codes)
                trial.contract.expect(is_kept, "the quantizer's terms and payloads, since it provides points", "others")


def _whole_rows(codes: Codes) -> set[tuple[int, bytes]]:
    payloads = [b""] * len(codes.term) if codes.payload is None else [row.tobytes() for row in codes.payload]
    return set(zip(_keys(codes).tolist(), payloads, strict=True))
