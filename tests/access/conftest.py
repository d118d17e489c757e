from tests.support.every_request import federation  # noqa: F401  A fixture.
