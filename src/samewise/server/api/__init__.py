"""The HTTP API. Each route only hands its arguments to a service."""
