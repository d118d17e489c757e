"""The forms that a stage is played in. `verdict` is their interface, and `choosing` says which one a stage has."""
