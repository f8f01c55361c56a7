"""Penalised logistic regression, by Newton steps that are each a least-squares problem."""
