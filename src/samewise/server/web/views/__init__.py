"""One module for each group of pages. A view reads its form, calls a service, and renders or redirects."""
