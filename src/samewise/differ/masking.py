"""Applying a mask to one diff. The values themselves are hidden where they leave `Differences`."""

from dataclasses import replace

from samewise.connectors.base import Container
from samewise.differ.mask import Mask
from samewise.differ.options import DiffOptions
from samewise.differ.summary import DiffSummary
from samewise.errors import no_such
from samewise.fields import loose_name


def with_fitted_mask(left: Container, right: Container, options: DiffOptions) -> DiffOptions:
    """A renamed field is masked under both its names. A misspelt name would hide nothing, so it is refused."""
    mask = options.mask
    if not mask:
        return options
    fields = [field.name for field in (*left.fields, *right.fields)]
    for name in mask.names:
        if loose_name(name) not in map(loose_name, fields):
            raise no_such("field", name, f"{left.name} or {right.name} to mask", fields)
    renamed = [name for pair in options.field_map.items() if mask.hides(*pair) for name in pair]
    fitted = Mask((*mask.names, *renamed), mask.everything, (*fields, left.name, right.name))
    return replace(options, mask=fitted)


def with_masked_remarks(summary: DiffSummary, options: DiffOptions) -> DiffSummary:
    """Filters and notices may quote values too."""
    mask = options.mask
    if not mask:
        return summary
    filters = {text: mask.sql(text) for text in (*options.left_where, *options.right_where)}
    said = summary.relaxations
    for text in sorted(filters, key=len, reverse=True):
        said = [line.replace(f"where {text}", f"where {filters[text]}") for line in said]
    masked = (
        "All values are" if mask.everything else f"The values of {', '.join(dict.fromkeys(mask.names))} are"
    )
    notices = [
        *map(mask.message, summary.notices),
        f"{masked} masked. That does not change what is compared.",
    ]
    return replace(summary, relaxations=said, notices=notices)
