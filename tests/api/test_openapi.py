"""The statuses and the errors that the OpenAPI schema promises."""

import pytest


@pytest.mark.parametrize(
    ("operation", "statuses"),
    [
        ("get /healthz", "200 304 503"),
        ("get /api/v1/calculator", "200 304 422 503"),
        ("get /api/v1/ranking", "200 304 404 422 429 503"),
        ("get /api/v1/editions/latest", "200 304 404 422 503"),
        ("get /api/v1/me", "200 304 401 403 422 503"),
        ("get /api/v1/matches/{match_id}/transcript", "200 401 404 422 503"),
        ("get /api/v1/imports/{import_id}/undo", "200 304 401 403 404 409 422 503"),
        ("post /api/v1/matches", "201 401 403 409 413 422 503"),
        ("post /api/v1/imports", "200 201 401 403 404 409 413 422 503"),
        ("post /api/v1/transcripts/check", "200 413 422 503"),
        ("get /api/v1/events/{event_id}/pairings", "200 304 404 422 503"),
        ("put /api/v1/pairings/{pairing_id}/result", "200 401 403 404 409 412 413 422 503"),
        ("post /api/v1/events/{event_id}/draw", "201 401 403 404 409 412 413 422 503"),
        ("patch /api/v1/matches/{match_id}", "200 401 403 404 409 412 413 422 503"),
    ],
)
def test_an_operation_lists_the_statuses_that_its_shape_allows(schema, operation, statuses):
    method, path = operation.split()
    assert sorted(schema["paths"][path][method]["responses"]) == statuses.split()


def test_every_error_is_a_problem(schema):
    operations = (each for methods in schema["paths"].values() for each in methods.values())
    errors = (answer for each in operations for status, answer in each["responses"].items() if status >= "4")
    assert {kind for answer in errors for kind in answer["content"]} == {"application/problem+json"}


def test_what_is_read_again_unchanged_is_not_sent_again(lite):
    lite.players("Kari")
    for path in ("/players", "/players/1"):
        known = {"If-None-Match": lite.send("GET", path).headers["etag"]}
        assert lite.send("GET", path, headers=known).status_code == 304
        lite.patch("/players/1", name=f"Kari {len(path)}")
        assert lite.send("GET", path, headers=known).status_code == 200


@pytest.fixture(scope="module")
def schema():
    from app.main import app

    return app.openapi()
