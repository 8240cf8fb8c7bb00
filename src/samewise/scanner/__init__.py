"""Checks in, results and anomalies out."""

from samewise.scanner.check import Check
from samewise.scanner.evaluation import evaluate, validate
from samewise.scanner.results import CheckResult, ScanResult
from samewise.scanner.shelf import Datastores

__all__ = ["Check", "CheckResult", "Datastores", "ScanResult", "evaluate", "validate"]
