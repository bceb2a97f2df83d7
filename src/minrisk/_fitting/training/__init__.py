"""From a raw table to a policy that reads raw rows."""
