"""Penalties, each with its value, dual norm and variational form."""

from skvarpro.core.penalties.base import Penalty
from skvarpro.core.penalties.elastic_net import ElasticNetPenalty

__all__ = ["ElasticNetPenalty", "Penalty"]
