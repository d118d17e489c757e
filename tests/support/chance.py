"""Makes the service's draws the same in every run, so that a test that fails can be run again."""

from random import Random

from app.services.tournaments import CHANCE


def seed_the_draws(seed=0):
    """Let a seed decide the draws that this process makes from now on."""
    CHANCE.shuffle = Random(seed).shuffle
