"""From any source to a screened `Dataset`."""
