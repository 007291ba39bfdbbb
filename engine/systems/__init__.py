"""Machine recognisers. `registry` lists them; `base` is their interface."""
