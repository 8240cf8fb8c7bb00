"""The team server: an HTTP API and pages over one set of services, and the workers behind them."""
