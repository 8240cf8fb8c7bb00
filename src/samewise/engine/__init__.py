"""The SQL engine that holds intermediate tables and judges rows."""

from samewise.engine.base import Engine
from samewise.engine.choice import start_engine
from samewise.engine.primitives import Primitives

__all__ = ["Engine", "Primitives", "start_engine"]
