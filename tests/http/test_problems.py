"""The status that an error is answered with."""

import pytest

from app import faults
from app.http.problems import problem_response


@pytest.mark.parametrize(
    ("parent", "status"),
    [(faults.NotFoundError, 404), (faults.ConflictError, 409), (faults.InvalidError, 422), (faults.RefusalError, 422)],
)
def test_a_subclass_of_a_refusal_has_its_parents_status(parent, status):
    class OwnError(parent):
        pass

    assert problem_response(OwnError(faults.fault("own", "No."))).status_code == status
