import shutil
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from toys import dotted

from gridsearch_core import Index, InputError, PluginError, QueryEncoder, QueryError, StoreError
from gridsearch_core.demo.scenes import draw_scene
from gridsearch_core.evaluation import Answer, load_set, score
from gridsearch_core.plugin import Points
from gridsearch_core.search.packets import Packet, parse_packet

BOX = (100, 60, 520, 420)


@pytest.fixture(scope="module")
def scenes():
    return [draw_scene(seed, ("volpek",) * (seed == 1)).image for seed in range(4)]


@pytest.fixture(scope="module")
def index(scenes, tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("packets"), "hash-bits", threads=1) as index:
        for number, scene in enumerate(scenes[:3]):
            index.add_image(str(number), scene)
        yield index


@pytest.fixture(scope="module")
def packet(index, scenes):
    return QueryEncoder.load(index.query_encoder().to_bytes()).encode(scenes[1], BOX)


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


def test_a_packet_gets_a_verdict_on_given_pictures(index, packet):
    assert [(hit.id, hit.match) for hit in index.search(packet, ids=["0", "1"])] == [("1", True), ("0", False)]


def test_a_packet_alone_finds_the_object_and_its_box(index, packet, tmp_path):
    assert 1010 < len(packet) <= 1024
    (tmp_path / "query").write_bytes(packet)
    hits = index.search(packet)
    assert [hit.id for hit in hits if hit.match] == ["1"]
    np.testing.assert_allclose(hits[0].box, BOX, atol=8)
    np.testing.assert_allclose(hits[0].pairs[:, :2], hits[0].pairs[:, 2:], atol=40)
    assert index.search(tmp_path / "query") == hits


def test_packets_mix_with_pictures_and_can_be_negatives(index, packet, scenes):
    assert {hit.id: hit.example for hit in index.search([scenes[0], packet]) if hit.match} == {"0": 0, "1": 1}
    assert index.search(packet, negatives=packet)[0].score < index.search(packet)[0].score / 2


def test_an_absent_object_is_no_match(index):
    blobs = Image.fromarray(np.random.default_rng(0).integers(256, size=(60, 80), dtype="u1")).resize((640, 480))
    for query in (blobs, index.query_encoder().encode(blobs)):
        assert not any(hit.match for hit in index.search(query))


def test_points_survive_within_half_a_step():
    random = np.random.default_rng(0)
    xy, scale, angle = (
        random.uniform(0, (640, 300), (200, 2)),
        2 ** random.uniform(0, 7, 200),
        random.uniform(-7, 7, 200),
    )
    points, codes = Points(xy, scale, angle, random.random(200) < 0.5), random.integers(256, size=(200, 10), dtype="u1")
    content = Packet(b"12345678", (640, 300), (0.5, -3, -4), points, codes).to_bytes()
    found = parse_packet(content, "it")
    assert (len(content), content[:16]) == (40 + 200 * 14, b"GSQP\x01\x0a\xc8\x0012345678")
    assert (found.size, found.placement) == ((640, 300), (0.5, -3, -4))
    assert (abs(found.points.xy - xy) <= np.array([640, 300]) / 1023).all()
    assert abs(np.log2(found.points.scale / scale)).max() < 0.072
    assert abs(np.angle(np.exp(1j * (found.points.angle - angle)))).max() < 0.025
    np.testing.assert_array_equal(found.points.polarity, points.polarity)
    np.testing.assert_array_equal(found.codes, codes)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda p: p[:20], "is cut short"),
        (lambda p: p[:-1], "its header calls for"),
        (lambda p: p + b"\0", "its header calls for"),
        (lambda p: p[:4] + b"\2" + p[5:], "has version 2"),
        (lambda p: p[:500] + bytes([p[500] ^ 1]) + p[501:], "is damaged"),
        (lambda p: sealed(p[:6] + b"\0\0" + p[8:36]), "has 0 features"),
        (lambda p: sealed(p[:16] + struct.pack("<f", np.nan) + p[20:-4]), "impossible size"),
        (lambda p: sealed(p[:16] + struct.pack("<f", 1e9) + p[20:-4]), "impossible size"),
        (lambda p: sealed(p[:24] + struct.pack("<f", 0) + p[28:-4]), "impossible size"),
        (lambda p: sealed(p[:5] + b"\3\1\0" + p[8:43]), "made for another index"),
    ],
)
def test_a_malformed_packet_is_refused(index, packet, change, problem):
    with pytest.raises(QueryError, match=problem):
        index.search(change(packet))


@given(st.integers(36, 900), st.binary(min_size=1, max_size=100))
def test_any_points_and_codes_with_a_right_checksum_are_searched(index, packet, at, noise):
    hits = index.search(sealed(packet[:at] + noise + packet[at + len(noise) : -4]))
    assert hits[0].id == "1"  # most of the packet is still good
    assert all(np.isfinite([hit.score, *hit.box]).all() for hit in hits)


@given(st.integers(0, 4), st.floats(width=32) | st.floats(0.25, 4000, width=32))
def test_any_size_or_position_is_searched_unless_it_is_impossible(index, packet, field, value):
    at = 16 + 4 * field
    try:
        hits = index.search(sealed(packet[:at] + struct.pack("<f", value) + packet[at + 4 : -4]))
    except QueryError as error:
        assert "impossible size or position" in str(error) and not 0.25 <= value <= 4000
    else:
        assert hits and np.isfinite(value) and all(np.isfinite([hit.score, *hit.box]).all() for hit in hits)


@given(st.integers(4, 15), st.integers(1, 255))
def test_any_change_to_the_counts_or_the_fingerprint_is_refused(index, packet, at, flipped):
    with pytest.raises(QueryError, match="the packet"):
        index.search(sealed(packet[:at] + bytes([packet[at] ^ flipped]) + packet[at + 1 : -4]))


def test_relearning_outdates_packets(index, packet, scenes, tmp_path):
    with Index.open(shutil.copytree(index.path, tmp_path / "copy"), threads=1) as other:
        other.add_image("3", scenes[3])
        other.retrain()
        with pytest.raises(QueryError, match="export the encoder again"):
            other.search(packet)
        assert other.search(other.query_encoder().encode(scenes[3]))[0].id == "3"


def test_what_a_packet_cannot_do_is_refused(index, packet, scenes, toy_index, tmp_path):
    for options in ({"box": BOX}, {"mirror": True}):
        with pytest.raises(QueryError, match="holds no pixels"):
            index.search(packet, **options)
    with pytest.raises(InputError, match="takes 54 bytes"):
        index.query_encoder().encode(scenes[0], max_bytes=53)
    with pytest.raises(QueryError, match="no features"):
        index.query_encoder().encode(np.zeros((99, 99, 3), np.uint8))
    toys = toy_index({"a": dotted(0)})
    for call in (toys.query_encoder, lambda: toys.search(packet)):
        with pytest.raises(QueryError, match="takes no packets"):
            call()
    with Index.create(tmp_path / "empty", "hash-bits") as empty, pytest.raises(StoreError, match="add pictures first"):
        empty.query_encoder()


def test_a_damaged_encoder_is_refused(index):
    content = index.query_encoder().to_bytes()
    assert len(content) < 60_000
    for damaged in (b"", content[:-9], content[:9000] + content[9000:9100][::-1] + content[9100:]):
        with pytest.raises(InputError, match="is damaged"):
            QueryEncoder.load(damaged)
    with pytest.raises(PluginError, match="other versions"):
        QueryEncoder.load(content.replace(b"'hash_bits'\":", b"'hash_bits'\":9"))


def test_covers_are_found_from_photos_and_from_packets(data, tmp_path):
    covers = load_set(data / "covers")
    names = {str(path.resolve()): image for path, image in zip(covers.paths, covers.images, strict=True)}
    with Index.create(tmp_path / "covers", "hash-bits") as index:
        index.add(covers.paths)
        for prepare, least in ((str, 0.95), (index.query_encoder().encode, 0.90)):
            found = {query.name: index.search(prepare(covers.folder / query.image)) for query in covers.queries}
            answers = {name: [Answer(names[h.id], h.box, h.match) for h in hits] for name, hits in found.items()}
            figures = score(covers, answers)
            assert figures["top1"] >= least
            assert figures["false_alarms"] <= 0.04
