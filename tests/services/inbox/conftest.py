import pytest


@pytest.fixture
def club(api):
    """Anne and Brit of Oslo, which takes reports, and Cato of Bergen, which does not. Each has a login."""
    api.load("name,club\nAnne Li,Oslo\nBrit Moe,Oslo\nCato Vik,Bergen\nDina Rud,Oslo\n")
    api.oslo = api.user("secretary", 1)
    api.bergen = api.user("secretary", 2)
    api.oslo.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    api.anne, api.brit, api.cato = (api.user("player", player_id=player_id) for player_id in (1, 2, 3))
    return api
