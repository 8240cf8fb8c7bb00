"""All that users can do. Only these modules check permissions, and all but the workers go through them."""
