"""The trace norm of the coefficients of several tasks, through a thin factor."""
