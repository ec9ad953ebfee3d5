"""Finding the few interactions that a linear fit would otherwise take for noise."""
