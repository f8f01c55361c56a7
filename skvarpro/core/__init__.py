"""Designs, penalties, problems and linear solves: what the solvers work on."""
