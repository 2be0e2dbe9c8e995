"""What every request passes through: keys, limits, errors and the scope of an answer."""
