def test_every_operation_lists_the_errors_that_its_shape_allows(lite):
    schema = lite.http.get("/openapi.json").json()
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            names = {parameter["name"].lower() for parameter in operation.get("parameters", ())}
            has_token, has_body = "security" in operation, "requestBody" in operation
            possible = {
                "401": has_token,
                "403": has_token and {} not in operation["security"],
                "404": any(name.endswith("_id") for name in names) or path.endswith("/two-people") or "/latest" in path,
                "409": has_token and (method != "get" or path.endswith(("/undo", "/merge"))),
                "412": "if-match" in names,
                "413": has_body,
                "422": bool(names) or has_body,
                "429": "format" in names or path.endswith((".csv", "/pack", "/calibration")),
                "503": True,
            }
            listed = {status: set(each["content"]) for status, each in operation["responses"].items() if status >= "4"}
            assert listed == {status: {"application/problem+json"} for status in possible if possible[status]}, path
    assert "HTTPValidationError" not in schema["components"]["schemas"]


def test_an_unknown_parameter_in_a_filter_is_passed_over_as_in_the_first_release(lite):
    assert (lite.get("/matches", nonce=1)["items"], len(lite.get("/audit", nonce=1, limit=1)["items"])) == ([], 1)
