"""Models whose solution lies on the path of penalised least squares, or at its end."""
