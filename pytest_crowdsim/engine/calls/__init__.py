"""A Python callable as the target. The usual generator runs in this process, with calls in place of connections."""
