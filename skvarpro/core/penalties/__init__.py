"""Penalties, each with its value, dual norm and variational form."""

from skvarpro.core.penalties.base import Penalty
from skvarpro.core.penalties.elastic_net import ElasticNetPenalty
from skvarpro.core.penalties.group import GroupPenalty

__all__ = ["ElasticNetPenalty", "GroupPenalty", "Penalty"]
