"""The components that the report and the web UI share: `components.html` and `samewise.css`."""

from samewise.reports.html.environment import environment, stylesheet

__all__ = ["environment", "stylesheet"]
