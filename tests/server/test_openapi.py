import json

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)
from server.clients import BEARER, RED, png
from toys import with_words

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
QUERY = png(with_words(1, 2, 3))
# The suite's profile fixes the seed.
few = settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))


def test_generated_requests_get_no_500_and_the_described_answers(writer):
    schema = schemathesis.openapi.from_dict(writer.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == 23

    @few
    @given(st.data())
    def run(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        case.call_and_validate(base_url=str(writer.base_url), headers=BEARER, checks=CHECKS)

    for operation in operations:
        run(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.body or operation.query:
            run(operation, schemathesis.GenerationMode.NEGATIVE)


def test_generated_options_beside_a_sound_picture_get_no_500(writer, index):
    """Random bytes are never a picture, so the run above stops short of the engine."""
    index.add_image("a", RED)
    operation = schemathesis.openapi.from_dict(writer.get("/openapi.json").json())["/api/search"]["POST"]
    numbers = st.integers(-5, 100) | st.integers() | st.floats()
    text = st.text(st.characters(exclude_categories=()), max_size=5)
    values = st.recursive(st.none() | st.booleans() | numbers | text, lambda inner: st.lists(inner, max_size=4))
    boxes = st.lists(numbers, min_size=4, max_size=4)
    options = st.one_of(
        st.tuples(st.just("box"), boxes.map(lambda box: ",".join(map(str, box)))),
        st.tuples(st.just("where"), st.dictionaries(st.just("shop") | text, values, max_size=2).map(json.dumps)),
        st.tuples(
            st.just("stored"), st.fixed_dictionaries({"id": st.just("a") | values, "box": boxes}).map(json.dumps)
        ),
        st.tuples(st.sampled_from(["top", "instances"]), numbers.map(str)),
        st.tuples(st.sampled_from(["mirror", "details"]), st.just("true")),
        st.tuples(st.just("format"), st.sampled_from(["csv", "coco"])),
    )
    statuses = set()

    @settings(few, max_examples=100)
    @given(st.lists(options, max_size=3))
    def run(fields):
        request = writer.build_request("POST", "/api/search", files={"image": QUERY}, data=dict(fields))
        request.read()  # schemathesis looks at what was sent
        response = writer.send(request)
        statuses.add(response.status_code)
        operation.Case().validate_response(response, checks=CHECKS)

    run()
    assert {200, 400} <= statuses <= {200, 400, 404}
